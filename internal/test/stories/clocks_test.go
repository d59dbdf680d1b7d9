package stories

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// offsetClock is a controller's clock that disagrees with the cluster's.
type offsetClock struct {
	clock.RealClock
	offset time.Duration
}

func (c offsetClock) Now() time.Time                  { return time.Now().Add(c.offset) }
func (c offsetClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

var everyOffset = map[string]time.Duration{
	"6 minutes ahead": 6 * time.Minute, "6 minutes behind": -6 * time.Minute, "2 hours ahead": 2 * time.Hour, "2 hours behind": -2 * time.Hour,
}

func TestAJobEndsAlikeByAnyControllersClock(t *testing.T) {
	for name, e := range everyEnding {
		t.Run(name, func(t *testing.T) {
			forEachCase(t, 3, everyOffset, func(_ *testing.T, w *world, offset time.Duration) {
				w.opts.Clock, w.script = offsetClock{offset: offset}, e.script
				w.start()
				w.playOut(e, 2*time.Minute)
			})
		})
	}
}

func TestAPodsTimersRunByTheAPIServersClock(t *testing.T) {
	forEachCase(t, 1, everyOffset, func(t *testing.T, w *world, offset time.Duration) {
		w.opts.Clock, w.opts.ForceAfter = offsetClock{offset: offset}, ptr.To(time.Minute)
		w.script = atFirst(func(int) podtest.Script { return podtest.Script{Fate: podtest.Unschedulable} })
		w.start()
		assert.Zero(t, w.after(29*time.Minute).Retries)
		w.endsAs(lifecycle.Succeeded, 2, 2*time.Minute)
		w.after(58 * time.Minute)
		assert.Len(t, w.pods(), 1)
		w.after(4 * time.Minute)
		assert.Empty(t, w.pods(), "the retention is over")
	})
}

func TestForceWaitsByTheAPIServersClock(t *testing.T) {
	forEachCase(t, 1, everyOffset, func(t *testing.T, w *world, offset time.Duration) {
		w.opts.Clock, w.opts.ForceAfter = offsetClock{offset: offset}, ptr.To(time.Minute)
		w.script = always(podtest.Script{Fate: podtest.Runs, WillNotStop: true})
		w.start()
		w.abort()
		assert.Equal(t, lifecycle.Aborting, w.after(85*time.Second).State)
		w.endsAs(lifecycle.Aborted, 1, 10*time.Second)
	})
}

// The kubelet gives its stamp of the exit by its own clock, which puts it before the deletion.
func TestAnOrderThatWasSeenOutranksANodesClock(t *testing.T) {
	for _, code := range []int32{0, 1} {
		forEachCase(t, 1, map[string]time.Duration{"a second behind": -time.Second, "5 minutes behind": -5 * time.Minute, "5 minutes ahead": 5 * time.Minute},
			func(t *testing.T, w *world, offset time.Duration) {
				require.NoError(t, w.cluster.SetNodeClock("node-1", offset))
				w.script = atFirst(func(int) podtest.Script {
					return podtest.Script{Fate: podtest.Preempted, After: 10 * time.Minute, StopAfter: 100 * time.Millisecond, StopCode: code}
				})
				w.start()
				w.after(time.Minute)
				// So slow that the pod has gone before a step sees it.
				w.client.Intercept(func(ctx context.Context, _ podtest.Request, next func() error) error {
					return errors.Join(pause(ctx, 1500*time.Millisecond), next())
				})
				assert.Equal(t, lifecycle.Retries{Infrastructure: 1}, w.endsAs(lifecycle.Succeeded, 2, 2*time.Hour).Retries)
			})
	}
}

func TestAControllerThatHasCreatedNoPodGoesByTheAPIServersClockToo(t *testing.T) {
	for name, use := range everyOrigin {
		t.Run(name, func(t *testing.T) {
			forEachCase(t, 1, everyOffset, func(t *testing.T, w *world, offset time.Duration) {
				w.opts.Clock, w.script, w.spec.MaxRetries = offsetClock{offset: offset}, always(silent), &lifecycle.Retries{}
				use(w)
				w.start()
				w.after(10 * time.Second)
				w.start()
				assert.Equal(t, lifecycle.Pending, w.after(280*time.Second).State)
				assert.Equal(t, 1, w.undeleted())
				assert.Equal(t, "FailedAfterAllocation", w.after(20*time.Second).Reason)
				assert.LessOrEqual(t, w.count("get /version"), 2, "once for each controller")
			})
		})
	}
}
