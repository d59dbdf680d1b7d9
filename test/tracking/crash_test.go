package tracking_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

const gangSize = 2

// A controller leaves its mark only through writes, so to kill it on both sides of
// each write is to kill it at every point that can be told apart.
func TestAControllerKilledAtAnyWriteLeavesNoFinalizerOrGate(t *testing.T) {
	t.Parallel()
	user := prepare(t)
	// The flows mostly wait, so they run together whatever -parallel says.
	var wg sync.WaitGroup
	defer wg.Wait()
	for name, flow := range map[string]struct {
		play      func(*site, *crash)
		minWrites int
	}{
		"run":             {runToSuccess, 3*gangSize + 3},
		"abort":           {abort, 2*gangSize + 2},
		"replace":         {replace, 5},
		"tracking off":    {turnTrackingOff, gangSize},
		"record deleted":  {deleteRecord, gangSize},
		"deleted at once": {deleteRecordWhileDown, 2*gangSize + 2},
	} {
		for side, lands := range map[string]bool{"before": false, "after": true} {
			wg.Go(func() {
				t.Run(name+" "+side, func(t *testing.T) {
					kills := 0
					for ; !t.Failed(); kills++ {
						c := &crash{write: kills + 1, lands: lands}
						t.Run(fmt.Sprint("write ", c.write), func(t *testing.T) { flow.play(newSite(t, user), c) })
						if !c.happened.Load() {
							break // the flow has fewer writes
						}
					}
					t.Log(kills, "kills")
					assert.GreaterOrEqual(t, kills, flow.minWrites)
				})
			})
		}
	}
}

func runToSuccess(s *site, c *crash) {
	s.finish.Store(true)
	c.armed.Store(true)
	s.startAndRestart(c)
	status := s.await(s.submit("job", gang(gangSize, template())), lifecycle.Succeeded)
	assert.Zero(s.t, status.Retries, "a crash costs no retry")
	for _, pod := range s.pods() {
		assert.True(s.t, isFree(&pod), "at the outcome: %s", describe(&pod))
	}
	assert.Equal(s.t, gangSize, s.checkStarts(gangSize))
}

func abort(s *site, c *crash) {
	s.startAndRestart(c)
	job := s.submit("job", gang(gangSize, template()))
	s.await(job, lifecycle.Running)
	c.armed.Store(true)
	s.edit(job, func(spec *podsteward.Spec) { spec.Abort = true })
	s.await(job, lifecycle.Aborted)
	assert.Empty(s.t, s.pods())
	assert.Equal(s.t, gangSize, s.checkStarts(gangSize))
}

func replace(s *site, c *crash) {
	s.startAndRestart(c)
	spec := gang(gangSize, template())
	spec.OnIssue = func(podsteward.Member, issues.Issue) podsteward.Response { return podsteward.ReplacePod }
	spec.MaxRetries = &lifecycle.Retries{Infrastructure: 1} // so that a second charge fails the job
	job := s.submit("job", spec)
	s.await(job, lifecycle.Running)
	lost := s.awaitPods(gangSize, isRunning)[1]
	c.armed.Store(true)
	require.NoError(s.t, s.podClient.Delete(s.t.Context(), lost.Name, metav1.DeleteOptions{}))
	s.awaitPods(gangSize, func(pod *corev1.Pod) bool { return isRunning(pod) && pod.UID != lost.UID })
	s.awaitStatus(job, func(status lifecycle.Status) bool { return status.GateLifted.Len() == gangSize })
	c.armed.Store(false)

	s.finish.Store(true)
	assert.EqualValues(s.t, 1, s.await(job, lifecycle.Succeeded).Attempt)
	s.awaitPods(gangSize, isFree)
	assert.Equal(s.t, gangSize+1, s.checkStarts(gangSize))
}

func turnTrackingOff(s *site, c *crash) {
	s.startAndRestart(c)
	job := s.submit("job", gang(gangSize, template()))
	s.await(job, lifecycle.Running)
	c.armed.Store(true)
	s.edit(job, func(spec *podsteward.Spec) { spec.TrackPods = false })
	s.awaitPods(gangSize, func(pod *corev1.Pod) bool { return isFree(pod) && isRunning(pod) })
	assert.Equal(s.t, gangSize, s.checkStarts(gangSize))
}

// deleteRecord kills the controller while it releases the pods of a job that is gone.
func deleteRecord(s *site, c *crash) {
	stop := s.start(nil)
	job := s.submit("job", gang(gangSize, template()))
	s.await(job, lifecycle.Running)
	stop()
	s.drop(job)
	c.armed.Store(true)
	s.startAndRestart(c)
	s.awaitPods(gangSize, isFree)
}

// deleteRecordWhileDown kills the controller as it starts a job, which is gone before
// the next controller comes.
func deleteRecordWhileDown(s *site, c *crash) {
	c.armed.Store(true)
	stop := s.start(intercept(c.roundTrip))
	job := s.submit("job", gang(gangSize, template()))
	s.awaitStatus(job, func(status lifecycle.Status) bool { return c.happened.Load() || status.GateLifted.Len() == gangSize })
	stop()
	s.drop(job)
	lifted := slices.DeleteFunc(s.pods(), func(pod corev1.Pod) bool { return len(pod.Spec.SchedulingGates) > 0 })
	s.start(nil)
	s.awaitPods(len(lifted), isFree)
	s.checkStarts(gangSize)
}

// crash cuts a controller off for good at one of its writes, before it has the answer.
type crash struct {
	// write counts from 1, once armed is set. lands says whether it reaches the server.
	write           int
	lands           bool
	armed, happened atomic.Bool

	mu sync.Mutex // Writes pass one at a time, so no other is in flight.
}

var errKilled = errors.New("the controller was killed")

func (c *crash) roundTrip(request *http.Request, next http.RoundTripper) (*http.Response, error) {
	writes := request.Method != http.MethodGet
	if writes {
		c.mu.Lock()
		defer c.mu.Unlock()
	}
	if c.happened.Load() {
		return nil, errKilled
	}
	if !writes || !c.armed.Load() {
		return next.RoundTrip(request)
	}
	if c.write--; c.write > 0 {
		return next.RoundTrip(request)
	}
	defer c.happened.Store(true)
	if c.lands {
		response, err := next.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		_ = response.Body.Close()
	}
	return nil, errKilled
}

// startAndRestart runs a controller until the crash, and then a new one.
func (s *site) startAndRestart(c *crash) {
	ctx, cancel := context.WithCancel(s.t.Context())
	s.background(cancel, func() {
		life, kill := context.WithCancel(ctx)
		defer kill()
		err := s.control(life, intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			response, err := c.roundTrip(request, next)
			if errors.Is(err, errKilled) {
				kill()
			}
			return response, err
		}))
		if err == nil && ctx.Err() == nil {
			err = s.control(ctx, nil)
		}
		assert.NoError(s.t, err)
	})
}
