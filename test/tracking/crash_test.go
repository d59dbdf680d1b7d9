package tracking_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/test/internal/crash"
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
		play      func(*site, *crash.Point)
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
						c := &crash.Point{Write: kills + 1, Lands: lands}
						t.Run(fmt.Sprint("write ", c.Write), func(t *testing.T) { flow.play(newSite(t, user), c) })
						if !c.Happened.Load() {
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

func runToSuccess(s *site, c *crash.Point) {
	s.finish.Store(true)
	c.Armed.Store(true)
	s.startAndRestart(c)
	status := s.await(s.submit("job", gang(gangSize, template())), lifecycle.Succeeded)
	assert.Zero(s.t, status.Retries, "a crash costs no retry")
	for _, pod := range s.pods() {
		assert.True(s.t, isFree(&pod), "at the outcome: %s", describe(&pod))
	}
	assert.Equal(s.t, gangSize, s.checkStarts(gangSize))
}

func abort(s *site, c *crash.Point) {
	s.startAndRestart(c)
	job := s.submit("job", gang(gangSize, template()))
	s.await(job, lifecycle.Running)
	c.Armed.Store(true)
	s.edit(job, func(spec *podsteward.Spec) { spec.Abort = true })
	s.await(job, lifecycle.Aborted)
	assert.Empty(s.t, s.pods())
	assert.Equal(s.t, gangSize, s.checkStarts(gangSize))
}

func replace(s *site, c *crash.Point) {
	s.startAndRestart(c)
	spec := gang(gangSize, template())
	spec.OnIssue = func(podsteward.Member, issues.Issue) podsteward.Response { return podsteward.ReplacePod }
	spec.MaxRetries = &lifecycle.Retries{Infrastructure: 1} // so that a second charge fails the job
	job := s.submit("job", spec)
	s.await(job, lifecycle.Running)
	lost := s.awaitPods(gangSize, isRunning)[1]
	c.Armed.Store(true)
	require.NoError(s.t, s.podClient.Delete(s.t.Context(), lost.Name, metav1.DeleteOptions{}))
	s.awaitPods(gangSize, func(pod *corev1.Pod) bool { return isRunning(pod) && pod.UID != lost.UID })
	s.awaitStatus(job, func(status lifecycle.Status) bool { return status.GateLifted.Len() == gangSize })
	c.Armed.Store(false)

	s.finish.Store(true)
	assert.EqualValues(s.t, 1, s.await(job, lifecycle.Succeeded).Attempt)
	s.awaitPods(gangSize, isFree)
	assert.Equal(s.t, gangSize+1, s.checkStarts(gangSize))
}

func turnTrackingOff(s *site, c *crash.Point) {
	s.startAndRestart(c)
	job := s.submit("job", gang(gangSize, template()))
	s.await(job, lifecycle.Running)
	c.Armed.Store(true)
	s.edit(job, func(spec *podsteward.Spec) { spec.TrackPods = false })
	s.awaitPods(gangSize, func(pod *corev1.Pod) bool { return isFree(pod) && isRunning(pod) })
	assert.Equal(s.t, gangSize, s.checkStarts(gangSize))
}

// deleteRecord kills the controller while it releases the pods of a job that is gone.
func deleteRecord(s *site, c *crash.Point) {
	stop := s.start(nil)
	job := s.submit("job", gang(gangSize, template()))
	s.await(job, lifecycle.Running)
	stop()
	s.drop(job)
	c.Armed.Store(true)
	s.startAndRestart(c)
	s.awaitPods(gangSize, isFree)
}

// deleteRecordWhileDown kills the controller as it starts a job, which is gone before
// the next controller comes.
func deleteRecordWhileDown(s *site, c *crash.Point) {
	c.Armed.Store(true)
	stop := s.start(c.Wrap(func() {}))
	job := s.submit("job", gang(gangSize, template()))
	s.awaitStatus(job, func(status lifecycle.Status) bool { return c.Happened.Load() || status.GateLifted.Len() == gangSize })
	stop()
	s.drop(job)
	lifted := slices.DeleteFunc(s.pods(), func(pod corev1.Pod) bool { return len(pod.Spec.SchedulingGates) > 0 })
	s.start(nil)
	s.awaitPods(len(lifted), isFree)
	s.checkStarts(gangSize)
}

// startAndRestart runs a controller until the crash, and then a new one.
func (s *site) startAndRestart(c *crash.Point) {
	ctx, cancel := context.WithCancel(s.t.Context())
	s.background(cancel, func() {
		life, kill := context.WithCancel(ctx)
		defer kill()
		err := s.control(life, c.Wrap(kill))
		if err == nil && ctx.Err() == nil {
			err = s.control(ctx, nil)
		}
		assert.NoError(s.t, err)
	})
}
