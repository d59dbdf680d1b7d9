package deletion

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/podtest"
)

func TestWaitEndsAsTheLastPodGoesAndReportsProgress(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create(first, "a")
		w.create(first, "b", held)
		var lines []string
		c := w.start(w.deleter(Options{}), Job(train, nil).WithProgress(func(r Result) { lines = append(lines, r.String()) }))
		time.Sleep(3 * time.Second)
		w.release("a", "b")
		c.requireWaiting()
		w.patch("b", `{"metadata":{"finalizers":null}}`)

		require.Equal(t, 3*time.Second, c.requireDone().Waited)
		require.Equal(t, "0 of 2 pods gone; 2 not yet terminating", lines[0])
		require.Contains(t, lines, "0 of 2 pods gone; 2 within the grace period; 1 held by finalizer example.com/hold")
		require.Equal(t, []string{"1 of 2 pods gone; 1 held by finalizer example.com/hold", "2 of 2 pods gone"}, lines[len(lines)-2:])
		require.Equal(t, map[string]int{"list": 1, "watch": 1, "delete": 2, "get": 1}, w.counts, "only the finalizer leaves doubt")
	})
}

func TestNewPodUnderTheNameEndsTheWaitAndIsUntouched(t *testing.T) {
	eachSource(t, Options{}, func(t *testing.T, w *world, d *Deleter) {
		old := w.create(first, "a")
		c := w.start(d, Pods(old))
		w.release("a")
		w.create(first, "a")
		c.requireDone()

		w.start(d, Pods(old)).requireDone()
		require.Nil(t, w.get("a").DeletionTimestamp)
	})
}

func TestPodThatLosesItsLabelsIsNotGone(t *testing.T) {
	for name, target := range map[string]func([]*corev1.Pod) Target{
		"job":        func([]*corev1.Pod) Target { return Job(train, nil) },
		"submission": func([]*corev1.Pod) Target { return Submission(first, nil) },
		"pods":       func(pods []*corev1.Pod) Target { return Pods(pods...) },
	} {
		t.Run(name, func(t *testing.T) {
			eachSource(t, Options{}, func(_ *testing.T, w *world, d *Deleter) {
				c := w.start(d, target([]*corev1.Pod{w.create(first, "a"), w.create(first, "b"), w.create(first, "c", held)}))
				w.release("a", "c") // c now looks as it would in a true deletion, but for its finalizer
				w.patch("b", dropLabels)
				w.patch("c", dropLabels)
				time.Sleep(5*time.Minute + time.Second)
				c.requireWaiting()
				w.release("b")
				c.requireWaiting()
				w.patch("c", `{"metadata":{"finalizers":null}}`)
				c.requireDone()
			})
		})
	}
}

func TestWaitSurvivesALostWatch(t *testing.T) {
	for name, tc := range map[string]struct {
		drop  podtest.Drop
		delay time.Duration
	}{"closed": {podtest.Closed, 0}, "410": {podtest.Expired, 0}, "silence": {podtest.Silenced, defaultRecheck}} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.create(first, "a")
				c := w.start(w.deleter(Options{}), Job(train, nil))
				w.client.DropWatches(tc.drop)
				c.requireWaiting()
				w.release("a")
				time.Sleep(tc.delay)
				c.requireDone()
				require.Equal(t, 1, w.calls("delete"))
			})
		})
	}
}

func TestDeleteBetweenTheListAndTheWatchIsSeen(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create(first, "a")
		w.client.Intercept(func(ctx context.Context, r podtest.Request, next func() error) error {
			if r.Verb == "watch" {
				return errors.Join(w.admin.Delete(ctx, "a", *metav1.NewDeleteOptions(0)), next())
			}
			return next()
		})
		w.start(w.deleter(Options{}), Job(train, nil)).requireDone()
		require.Equal(t, 1, w.calls("list"))
	})
}

func TestPassingErrorsAreRetriedWithBackoff(t *testing.T) {
	for _, verb := range []string{"list", "watch", "delete", "get"} {
		for _, err := range []error{errServer, apierrors.NewTooManyRequests("slow down", 0), io.ErrUnexpectedEOF} {
			t.Run(verb+"/"+err.Error(), func(t *testing.T) {
				inWorld(t, func(t *testing.T, w *world) {
					w.create(first, "a", held)
					heal := w.client.Intercept(podtest.Fail(verb, "pods", -1, err))
					c := w.start(w.deleter(Options{}), Job(train, nil))
					w.patch("a", `{"metadata":{"annotations":{"unrelated":"change"}}}`)
					if verb == "get" {
						w.patch("a", dropLabels)
					}
					time.Sleep(time.Minute)
					c.requireWaiting()
					require.InDelta(t, 25, w.calls(verb), 15, "a minute of pauses that grow to 5 s")

					heal()
					time.Sleep(2 * maxPause)
					require.NotNil(t, w.get("a").DeletionTimestamp)
					w.release("a")
					w.patch("a", `{"metadata":{"finalizers":null}}`)
					c.requireDone()
				})
			})
		}
	}
}

// requireGaveUpOnADenial allows for jitter. The wait ends at the first pass after two seconds, and
// the pause that spans that moment is at most 2.56 s, plus half.
func requireGaveUpOnADenial(t *testing.T, result Result) {
	t.Helper()
	require.GreaterOrEqual(t, result.Waited, 2*time.Second)
	require.Less(t, result.Waited, 2*time.Second+3840*time.Millisecond)
}

func TestAMissingRightEndsTheWaitWithinSecondsAndNamesVerbAndResource(t *testing.T) {
	for _, verb := range []string{"list", "watch", "delete", "get"} {
		for _, refusal := range []error{errForbidden, apierrors.NewUnauthorized("who are you")} {
			inWorld(t, func(t *testing.T, w *world) {
				pods := w.createMany(2)
				w.patch("p-1", dropLabels)
				w.client.Intercept(podtest.Fail(verb, "pods", -1, refusal))
				result, err := w.deleter(Options{}).Delete(within(t, time.Hour), Pods(pods...))
				require.ErrorIs(t, err, refusal)
				require.ErrorContains(t, err, verb+" pods")
				require.False(t, result.Done())
				requireGaveUpOnADenial(t, result)
			})
		}
	}
}

func TestARestartingServersBrief403DoesNotEndTheWait(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		pod := w.create(first, "a", unbound)
		time.AfterFunc(900*time.Millisecond, w.client.Intercept(podtest.Fail("", "pods", -1, errForbidden)))
		result, err := w.deleter(Options{}).Delete(within(t, time.Hour), Pods(pod))
		require.NoError(t, err)
		require.True(t, result.Done())
	})
}

func TestFailedDeleteIsReportedAndHoldsNoOtherPodBack(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.createMany(3, unbound)
		w.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
			if r.Name == "p-0" {
				return errServer
			}
			return next()
		})
		result, err := w.deleter(Options{Parallelism: 1, Marker: &marks{}}).Delete(within(t, time.Minute), Job(train, nil))
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.ErrorIs(t, err, errServer)
		require.ErrorContains(t, err, "job ns/ml/train")
		require.False(t, result.Done())
		require.Equal(t, "2 of 3 pods gone; 1 could not be deleted", result.String())
	})
}

func TestSecondAbortJoinsTheFirst(t *testing.T) {
	eachSource(t, Options{}, func(t *testing.T, w *world, d *Deleter) {
		w.createMany(2)
		one := w.start(d, Job(train, nil))
		w.patch("p-1", dropLabels)
		two := w.start(d, Job(train, nil))
		w.release("p-0")
		one.requireWaiting()
		two.requireWaiting()
		w.release("p-1")
		one.requireDone()
		two.requireDone()
		require.Equal(t, 2, w.calls("delete"))
		require.Empty(t, d.memory.jobs)
	})
}

func TestGracePeriodIsNotAddedToTheDeadlineAgain(t *testing.T) {
	eachSource(t, Options{ForceAfter: ptr.To(7 * time.Second)}, func(t *testing.T, w *world, d *Deleter) {
		w.create(first, "a")
		c := w.start(d, Job(train, nil))
		time.Sleep(grace + 7*time.Second - time.Millisecond)
		c.requireWaiting()
		time.Sleep(time.Millisecond)
		require.Equal(t, []string{"a"}, c.requireDone().Forced)
	})
}

func TestPodThatFailsOnADeadNodeIsOverdueAndForcedPastTheMark(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		pod, marker := w.create(first, "a"), &marks{}
		var last Result
		c := w.start(w.deleter(Options{Marker: marker, Recheck: time.Hour}), Pods(pod).WithProgress(func(r Result) { last = r }))
		w.patch("a", `{"status":{"phase":"Failed"}}`, "status")
		time.Sleep(grace)
		synctest.Wait()
		require.Equal(t, ReasonOverdue, last.Remaining[0].Reason)
		time.Sleep(24 * time.Hour)
		c.requireWaiting()
		require.Equal(t, 1, w.calls("delete"), "force is opt-in")

		forced := w.start(w.deleter(Options{Marker: marker, ForceAfter: ptr.To(time.Duration(0))}), Pods(pod))
		require.Equal(t, []string{"a"}, forced.requireDone().Forced)
		require.Empty(t, c.requireDone().Forced)
	})
}

func TestForceIsSentOnceAndLeavesFinalizers(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create(first, "a", held)
		result, err := w.deleter(Options{ForceAfter: ptr.To(time.Second)}).Delete(within(t, time.Hour), Job(train, nil))
		require.ErrorContains(t, err, "1 held by finalizer example.com/hold")
		require.Equal(t, ReasonFinalizers, result.Remaining[0].Reason)
		require.Equal(t, []string{"a"}, result.Forced)
		require.Equal(t, 2, w.calls("delete"))
	})
}

func TestStoppedWaitsForTheContainersAndNotForFinalizers(t *testing.T) {
	eachSource(t, Options{Until: Stopped}, func(t *testing.T, w *world, d *Deleter) {
		w.create(first, "running", held)
		w.create(first, "unbound", held, unbound)
		w.create(first, "finished", held)
		w.patch("finished", `{"status":{"phase":"Succeeded"}}`, "status")
		c := w.start(d, Job(train, nil))
		c.requireWaiting()
		require.Equal(t, 3, w.calls("delete"), "a pod that is not deleting is not stopped")
		w.patch("running", `{"status":{"phase":"Failed"}}`, "status")
		require.Equal(t, "3 of 3 pods gone or stopped", c.requireDone().String())
	})
}

func TestPodThatAppearsDuringTheWaitIsDeletedToo(t *testing.T) {
	eachSource(t, Options{}, func(t *testing.T, w *world, d *Deleter) {
		w.create(first, "a")
		c := w.start(d, Job(train, nil))
		w.create(second, "late")
		w.release("a")
		c.requireWaiting()
		require.NotNil(t, w.get("late").DeletionTimestamp)
		w.release("late")
		require.Equal(t, 2, c.requireDone().Total)
	})
}

func TestAnotherGoroutinesNotFoundIsNotAnAnswer(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		pods := w.createMany(3)
		ctx, cancel := context.WithCancelCause(t.Context())
		w.client.Intercept(func(ctx context.Context, _ podtest.Request, _ func() error) error {
			cancel(apierrors.NewNotFound(corev1.Resource("pods"), "elsewhere"))
			return errors.Join(io.EOF, context.Cause(ctx)) // net/http returns the cause
		})
		result, err := w.deleter(Options{Parallelism: 1}).Request(ctx, pods)
		require.ErrorIs(t, err, context.Canceled)
		require.Len(t, result.Remaining, 3)
	})
}
