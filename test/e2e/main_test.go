// Package e2e_test runs the jobrunner and triage binaries against a real API
// server, and judges them by their output and by what the server saw.
package e2e_test

import (
	"flag"
	"log"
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

var jobrunnerBinary, triageBinary string

func TestMain(m *testing.M) { os.Exit(runTests(m)) }

func runTests(m *testing.M) int {
	dir, err := os.MkdirTemp("", "e2e-")
	defer func() { _ = os.RemoveAll(dir) }()
	if err == nil {
		jobrunnerBinary, err = process.Build("examples/jobrunner", dir)
	}
	if err == nil {
		triageBinary, err = process.Build("examples/triage", dir)
	}
	if err == nil {
		// These tests mostly wait, so one per CPU is too few. The command line still decides.
		err = flag.Set("test.parallel", "8")
	}
	if err != nil {
		log.Print(err)
		return 1
	}
	// Where etcd is new enough for streaming lists, an informer needs no right to list.
	return realcluster.Main(m, realcluster.Options{Audit: true, APIServerFlags: []string{"--feature-gates=WatchList=false"}})
}
