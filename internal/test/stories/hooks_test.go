package stories

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// trouble is what a hook does before it returns.
type trouble func(ctx context.Context, w *world) error

var everyTrouble = map[string]trouble{
	"hangs":               func(ctx context.Context, _ *world) error { <-ctx.Done(); return ctx.Err() },
	"ignores its context": func(_ context.Context, w *world) error { <-w.t.Context().Done(); return nil },
	"is slow":             func(ctx context.Context, _ *world) error { return pause(ctx, 8*time.Second) },
	"fails":               func(context.Context, *world) error { return errors.New("the bucket is full") },
	"panics":              func(context.Context, *world) error { panic("a bug") },
}

// everyHook has a way to make each hook call a function.
var everyHook = map[string]func(*podsteward.Hooks, func(context.Context) error){
	"Events": func(h *podsteward.Hooks, fn func(context.Context) error) {
		h.Events = func(ctx context.Context, _ *corev1.Pod) ([]corev1.Event, error) { return nil, fn(ctx) }
	},
	"Recover": func(h *podsteward.Hooks, fn func(context.Context) error) {
		h.Recover = func(ctx context.Context, _ podsteward.Incident) (bool, error) { return false, fn(ctx) }
	},
	"Evidence": func(h *podsteward.Hooks, fn func(context.Context) error) {
		h.Evidence = func(ctx context.Context, _ podsteward.Incident) error { return fn(ctx) }
	},
	"Issue": func(h *podsteward.Hooks, fn func(context.Context) error) {
		h.Issue = func(ctx context.Context, _ podsteward.Incident) { _ = fn(ctx) }
	},
	"Transition": func(h *podsteward.Hooks, fn func(context.Context) error) {
		h.Transition = func(ctx context.Context, _ grouping.Job, _, _ lifecycle.Status) { _ = fn(ctx) }
	},
	"Outcome": func(h *podsteward.Hooks, fn func(context.Context) error) {
		h.Outcome = func(ctx context.Context, _ grouping.Job, _ lifecycle.Status) error { return fn(ctx) }
	},
}

// forEachHookTrouble tells the story for each hook in each kind of trouble. The story must
// call the hook. Its trouble lasts until heal is called.
func forEachHookTrouble(t *testing.T, members int, story func(t *testing.T, w *world, hook string, heal func())) {
	t.Helper()
	for hook, set := range everyHook {
		t.Run(hook, func(t *testing.T) {
			forEachCase(t, members, everyTrouble, func(t *testing.T, w *world, misbehave trouble) {
				var called, healed atomic.Bool
				set(&w.opts.Hooks, func(ctx context.Context) error {
					if called.Store(true); healed.Load() {
						return nil
					}
					return misbehave(ctx, w)
				})
				story(t, w, hook, func() { healed.Store(true) })
				assert.True(t, called.Load(), "the hook was never called")
			})
		})
	}
}

func TestNoHookHoldsAnAbortBack(t *testing.T) {
	forEachHookTrouble(t, 20, func(t *testing.T, w *world, _ string, _ func()) {
		w.opts.Parallelism, w.batchSize, w.opts.Hold = 1, 8, time.Hour
		w.script = always(podtest.Script{Fate: podtest.Unschedulable})
		w.opts.Classifier, w.opts.Backoff = classifierOf(t, issues.Options{Grace: issues.Grace{Scheduling: time.Minute}}), time.Hour
		w.start()
		w.after(100 * time.Second)
		w.abort()
		w.endsAs(lifecycle.Aborted, 1, 70*time.Second)
		assert.Empty(t, w.pods())
		w.after(time.Minute)
		assert.LessOrEqual(t, w.takeLongestStep(), 65*time.Second)
	})
}

func TestOnlyEvidenceThatIsNotSavedHoldsADecisionBack(t *testing.T) {
	forEachHookTrouble(t, 40, func(t *testing.T, w *world, hook string, heal func()) {
		w.opts.Parallelism, w.batchSize = 2, 16
		w.script = always(badImage)
		w.start()
		if status := w.after(4 * time.Minute); hook == "Evidence" && !status.State.Terminal() {
			assert.Contains(t, status.Blocked, "save the evidence")
			assert.Zero(t, w.count("delete pods"))
			heal()
			w.after(time.Minute)
		}
		assert.Equal(t, lifecycle.Failed, w.after(0).State)
		heal()
		assert.False(t, w.after(time.Minute).OutcomeUndelivered)
	})
}

// One pod is preempted, and its peers fail one by one, a little faster than a hook returns.
func TestAStreamOfFailuresDoesNotPutTheDecisionOff(t *testing.T) {
	forEachCase(t, 60, everyHook, func(t *testing.T, w *world, set func(*podsteward.Hooks, func(context.Context) error)) {
		set(&w.opts.Hooks, func(ctx context.Context) error { return pause(ctx, 6*time.Second) })
		w.script = atFirst(func(member int) podtest.Script {
			if member == 0 {
				return preempted
			}
			return podtest.Script{After: preempted.After + time.Duration(member)*5*time.Second - 4500*time.Millisecond, ExitCode: 1}
		})
		w.start()
		status := w.within(90*time.Second, job, func(s lifecycle.Status) bool { return s.Retries != lifecycle.Retries{} })
		assert.Equal(t, lifecycle.Retries{Infrastructure: 1}, status.Retries)
	})
}

func TestJobsWhoseHookHangsDoNotStarveAnother(t *testing.T) {
	assertNoStarvation(t, func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() })
}

// As with a client whose own timeout is shorter than the hook's.
func TestJobsWhoseHookFailsSlowlyDoNotStarveAnother(t *testing.T) {
	assertNoStarvation(t, func(ctx context.Context) error {
		return errors.Join(pause(ctx, 20*time.Second), errors.New("i/o timeout"))
	})
}

func assertNoStarvation(t *testing.T, hook func(context.Context) error) {
	t.Helper()
	forEachCase(t, 1, everyHook, func(_ *testing.T, w *world, set func(*podsteward.Hooks, func(context.Context) error)) {
		var hooks podsteward.Hooks
		set(&hooks, hook)
		w.opts.Hooks, w.workers = sparing(hooks, "small"), 3
		w.start()
		for i := range 9 {
			w.submit(fmt.Sprint("stuck-", i), 2, []podtest.Script{badImage, {Fate: podtest.Unschedulable}}[i%2])
		}
		w.after(5 * time.Minute)
		for i := range 3 {
			w.within(5*time.Second, w.submit(fmt.Sprint("small-", i), 2, podtest.Script{After: time.Second}), hasEnded)
			w.after(time.Minute)
		}
	})
}

// sparing keeps jobs with that prefix from the hooks that even a healthy job calls.
func sparing(hooks podsteward.Hooks, prefix string) podsteward.Hooks {
	if hook := hooks.Transition; hook != nil {
		hooks.Transition = func(ctx context.Context, job grouping.Job, from, to lifecycle.Status) {
			if !strings.HasPrefix(job.Name, prefix) {
				hook(ctx, job, from, to)
			}
		}
	}
	if hook := hooks.Outcome; hook != nil {
		hooks.Outcome = func(ctx context.Context, job grouping.Job, status lifecycle.Status) error {
			if strings.HasPrefix(job.Name, prefix) {
				return nil
			}
			return hook(ctx, job, status)
		}
	}
	return hooks
}

func TestASlowSpecStartsItsJobInShortSteps(t *testing.T) {
	forEachCase(t, 60, map[string]func(*podsteward.Spec){
		"Pod": func(spec *podsteward.Spec) {
			spec.Pod = func(ctx context.Context, _ podsteward.Member) (*corev1.Pod, error) {
				return template, pause(ctx, 500*time.Millisecond)
			}
		},
		"Prepare": func(spec *podsteward.Spec) {
			spec.Prepare = func(ctx context.Context, _ grouping.Submission) error { return pause(ctx, 4*time.Second) }
		},
	}, func(t *testing.T, w *world, slow func(*podsteward.Spec)) {
		slow(&w.spec)
		w.throttle(100)
		w.start()
		w.within(45*time.Second, job, hasAllItsPods)
		assert.Less(t, w.takeLongestStep(), 10*time.Second)
		w.assertCreatedOnce(60)
	})
}

func TestAnAbortDuringASlowSpecCreatesNoPod(t *testing.T) {
	inWorld(t, 4, func(_ *testing.T, w *world) {
		w.spec.Prepare = func(ctx context.Context, _ grouping.Submission) error { return pause(ctx, 5*time.Minute) }
		w.start()
		w.after(time.Minute)
		w.abort()
		w.endsAs(lifecycle.Aborted, 1, 5*time.Minute)
		w.assertCreatedOnce(0)
	})
}
