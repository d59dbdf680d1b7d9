package stories

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// everyBadEdit has ways to spoil the spec of a running job of four.
var everyBadEdit = map[string]func(*podsteward.Spec){
	"a decider out of range":    func(s *podsteward.Spec) { s.Members, s.Revision, s.Deciders = 2, 1, []int{3} },
	"more members, no revision": func(s *podsteward.Spec) { s.Members = 5 },
	"no members":                func(s *podsteward.Spec) { s.Members, s.Revision = 0, 1 },
	"no Pod":                    func(s *podsteward.Spec) { s.Pod = nil },
	"a negative budget":         func(s *podsteward.Spec) { s.MaxRetries = &lifecycle.Retries{User: -1} },
}

func TestASpecThatCannotBeFollowedShowsInTheStatusUntilItIsMended(t *testing.T) {
	forEachCase(t, 4, everyBadEdit, func(t *testing.T, w *world, spoil func(*podsteward.Spec)) {
		w.script = always(podtest.Script{After: time.Minute})
		w.start()
		w.after(10 * time.Second)
		w.edit(func() { spoil(&w.spec) })
		assert.Contains(t, w.after(5*time.Minute).Blocked, "The spec cannot be followed")
		require.ErrorIs(t, w.lastError(), podsteward.ErrInvalid)
		w.edit(func() { w.spec = specOf(4) })
		assert.Empty(t, w.endsAs(lifecycle.Succeeded, 1, time.Minute).Blocked)
	})
}

func TestAJobCanBeStoppedWhateverItsSpec(t *testing.T) {
	for name, c := range map[string]struct {
		stop func(*world)
		want lifecycle.State
	}{
		"Abort":               {(*world).abort, lifecycle.Aborted},
		"Abort and a restart": {func(w *world) { w.stop(); w.abort(); w.start() }, lifecycle.Aborted},
		"Spec.Abort":          {func(w *world) { w.edit(func() { w.spec.Abort = true }) }, lifecycle.Aborted},
		"Report": {func(w *world) {
			_, err := w.Report(w.t.Context(), grouping.Submission{Job: job, ID: w.after(0).Submission}, lifecycle.Failed, lifecycle.Cause{})
			require.NoError(w.t, err)
		}, lifecycle.Failed},
		"Spec.Suspend": {func(w *world) { w.edit(func() { w.spec.Suspend = true }) }, lifecycle.Restarting},
	} {
		t.Run(name, func(t *testing.T) {
			forEachCase(t, 4, everyBadEdit, func(t *testing.T, w *world, spoil func(*podsteward.Spec)) {
				w.start()
				w.after(10 * time.Second)
				w.edit(func() { spoil(&w.spec) })
				c.stop(w)
				// A spec that is wrong only for the running submission is good for the next.
				assert.Contains(t, []lifecycle.State{c.want, lifecycle.Suspended}, w.after(time.Minute).State)
				assert.Empty(t, w.pods())
			})
		})
	}
}

func TestSuspendingAnEndedJobKeepsItsOutcome(t *testing.T) {
	forEachCase(t, 3, everyEnding, func(t *testing.T, w *world, e ending) {
		w.script, w.spec.Rerun = e.script, true
		w.start()
		w.playOut(e, 2*time.Minute)
		w.edit(func() { w.spec.Revision, w.spec.Suspend = 1, true })
		w.after(time.Minute)
		w.endsAs(e.state, e.attempts, time.Second)
		assert.Len(t, w.pods(), e.kept)
	})
}
