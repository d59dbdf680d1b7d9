// Package e2e_test runs the jobrunner and triage binaries against a real API
// server, and judges them by their output and by what the server saw.
package e2e_test

import (
	"os"
	"testing"
	"time"

	"github.com/podsteward/podsteward/test/internal/process"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

const (
	// patience bounds every wait. Only a failing test waits that long.
	patience = 90 * time.Second
	tick     = 50 * time.Millisecond
	// moment is how long a test watches for something that must not happen.
	moment = 3 * time.Second
)

// The exit statuses of jobrunner.
const (
	exitSucceeded  = 0
	exitFailed     = 1
	exitError      = 2
	exitAborted    = 3
	exitTerminated = 143
)

var (
	jobrunnerBinary, triageBinary = process.Example("jobrunner"), process.Example("triage")

	waitUntil = realcluster.Poll{Interval: tick, Timeout: patience}.Until
)

func TestMain(m *testing.M) {
	realcluster.SetParallel(8)
	// Where etcd is new enough for streaming lists, an informer needs no right to list.
	os.Exit(realcluster.Main(m, realcluster.Options{Audit: true, APIServerFlags: []string{"--feature-gates=WatchList=false"}}))
}
