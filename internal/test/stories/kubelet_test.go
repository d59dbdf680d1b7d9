package stories

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// These stories are about what the Steward leaves to the kubelet.

func TestTheOutcomeWaitsForAFinalPhaseForAtMostTheGracePeriodAndAMinute(t *testing.T) {
	const exitAfter, grace = 10 * time.Second, 45 * time.Second
	type report struct {
		lag, wait time.Duration
		restart   bool
		offset    time.Duration
	}
	for want, code := range map[lifecycle.State]int32{lifecycle.Succeeded: 0, lifecycle.Failed: 1} {
		t.Run(string(want), func(t *testing.T) {
			forEachCase(t, 1, map[string]report{
				"it comes":                     {lag: 40 * time.Second, wait: 40 * time.Second},
				"it does not":                  {lag: 30 * time.Minute, wait: grace + time.Minute},
				"it does not, with a restart":  {lag: 30 * time.Minute, wait: grace + time.Minute, restart: true},
				"it does not, by a fast clock": {lag: 30 * time.Minute, wait: grace + time.Minute, offset: 6 * time.Minute},
				"it does not, by a slow clock": {lag: 30 * time.Minute, wait: grace + time.Minute, offset: -6 * time.Minute},
			}, func(t *testing.T, w *world, c report) {
				w.opts.Clock = offsetClock{offset: c.offset}
				w.spec.Pod = podsWith(func(pod *corev1.Pod) { pod.Spec.TerminationGracePeriodSeconds = ptr.To(int64(grace.Seconds())) })
				w.script = always(podtest.Script{After: exitAfter, ExitCode: code, Lag: c.lag})
				w.start()
				assert.False(t, w.after(exitAfter+c.wait-3*time.Second).State.Terminal())
				if c.restart {
					w.start()
				}
				w.endsAs(want, 1, 5*time.Second)
				w.after(10 * time.Minute)
				assert.Equal(t, 1, w.undeleted(), "the pod stays, for its logs")
			})
		})
	}
}

func TestAGracePeriodOf0IsNoWayIntoForce(t *testing.T) {
	forEachCase(t, 2, map[string]func(*world){
		"abort":    (*world).abort,
		"suspend":  func(w *world) { w.edit(func() { w.spec.Suspend = true }) },
		"finalize": func(w *world) { w.edit(func() { w.finalize = true }) },
	}, func(t *testing.T, w *world, stop func(*world)) {
		w.spec.Pod = podsWith(func(pod *corev1.Pod) { pod.Spec.TerminationGracePeriodSeconds = ptr.To[int64](0) })
		w.start()
		w.after(time.Minute)
		require.NoError(t, w.cluster.SetNodeDown("node-1", true))
		stop(w)
		atRest := func(s lifecycle.Status) bool { return s.State.Terminal() || s.State == lifecycle.Suspended }
		assert.False(t, atRest(w.after(3*time.Minute)), "a kubelet has not confirmed")
		assert.Len(t, w.pods(), 1)
		assert.Empty(t, w.cluster.StillRunning())
		require.NoError(t, w.cluster.SetNodeDown("node-1", false))
		w.within(10*time.Second, job, atRest)
	})
}
