package stories

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
	"github.com/podsteward/podsteward/podtest"
)

func TestAGangThatWillRestartAnywayDoesSoAtOnceAndTheRightBudgetPays(t *testing.T) {
	for name, tc := range map[string]struct {
		peer   podtest.Script
		want   lifecycle.Retries
		reason string
	}{
		"the exit is its own":    {runs, lifecycle.Retries{User: 1}, "Failed"},
		"a peer's node was lost": {podtest.Script{Fate: podtest.NodeLost}, lifecycle.Retries{Infrastructure: 1}, "NodeLost"},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 3, func(t *testing.T, w *world) {
				w.spec.MaxRetries, w.opts.ForceAfter = &lifecycle.Retries{User: 1, Infrastructure: 1}, ptr.To(2*time.Minute)
				w.start()
				w.after(time.Minute)
				w.play(2, tc.peer)
				w.play(1, podtest.Script{ExitCode: 1})
				assert.Equal(t, lifecycle.Restarting, w.after(time.Second).State)

				w.start()
				status := w.after(5 * time.Minute)
				failures := status.RecentFailures.All()
				assert.Equal(t, lifecycle.Running, status.State)
				assert.Equal(t, tc.want, status.Retries)
				assert.Equal(t, jobstatus.Totals{Failures: 1, Restarts: 1, Retries: tc.want}, status.Totals)
				assert.Equal(t, tc.reason, failures[len(failures)-1].Kind)
			})
		})
	}
}

func TestAbortingASuspendedJobReadsNoMember(t *testing.T) {
	inWorld(t, 200, func(t *testing.T, w *world) {
		w.spec.Suspend = true
		w.start()
		w.abort()
		assert.Equal(t, lifecycle.Aborted, w.after(time.Second).State)
		assert.Zero(t, w.count("get pods"))
	})
}
