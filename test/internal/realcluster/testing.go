package realcluster

import (
	"context"
	"flag"
	"log"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/wait"
)

var shared *Cluster

// Main runs a test binary's tests beside one cluster, and returns its exit status.
func Main(m *testing.M, opts Options) int {
	var err error
	if shared, err = Start(opts); err != nil {
		log.Print("realcluster: ", err)
		return 1
	}
	defer shared.Stop()
	return m.Run()
}

// Shared returns the cluster that [Main] started.
func Shared() *Cluster {
	if shared == nil {
		panic("realcluster: Shared needs a TestMain that calls Main")
	}
	return shared
}

// Own boots a cluster that lasts as long as one test.
func Own(t testing.TB, opts Options) *Cluster {
	t.Helper()
	cluster, err := Start(opts)
	require.NoError(t, err)
	t.Cleanup(cluster.Stop)
	return cluster
}

// SetParallel changes the default of -test.parallel, from TestMain. One test for
// each CPU is too few if they mostly wait.
func SetParallel(tests int) {
	if err := flag.Set("test.parallel", strconv.Itoa(tests)); err != nil {
		log.Fatal(err)
	}
}

// Poll says how often to check a condition, and for how long.
type Poll struct{ Interval, Timeout time.Duration }

// Until fails the test unless done comes true. Unlike require.Eventually it calls
// done in the test's own goroutine, so done may use require.
func (p Poll) Until(t testing.TB, what string, done func() bool) {
	t.Helper()
	// The test's context has already ended in its clean-up functions.
	err := wait.PollUntilContextTimeout(context.Background(), p.Interval, p.Timeout, true,
		func(context.Context) (bool, error) { return done(), nil })
	require.NoError(t, err, "waited %s in vain until %s", p.Timeout, what)
}
