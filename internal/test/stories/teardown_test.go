package stories

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// slowToStop exits 0, ten seconds after it is deleted.
func slowToStop(int, int) podtest.Script {
	return podtest.Script{Fate: podtest.Runs, StopAfter: 10 * time.Second}
}

func TestAnAbortWhilePodsExit0EndsAbortedOnceTheyAreGone(t *testing.T) {
	inWorld(t, 600, func(t *testing.T, w *world) {
		w.script = slowToStop
		w.opts.Hooks.Issue = func(_ context.Context, i podsteward.Incident) { t.Errorf("our own deletion is no issue: %+v", i.Issue) }
		w.start()
		w.after(time.Second)
		w.abort()
		w.abort()

		status := w.after(9 * time.Second)
		assert.Equal(t, lifecycle.Aborting, status.State)
		assert.Equal(t, "0 of 600 pods gone; 600 within the grace period", status.Blocked)
		assert.Equal(t, lifecycle.Aborted, w.after(2*time.Second).State)
		assert.Equal(t, []string{"1 Pending", "1 Running", "1 Aborting", "1 Aborted"}, w.history())
		assert.Zero(t, w.podsAtEnd)
		assert.Equal(t, 600, w.count("delete pods"))
	})
}

func TestAnAbortBeforeTheStartCreatesNothing(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		other, err := podsteward.New(w.cluster.CoreV1(), w.store, podsteward.Options{})
		require.NoError(t, err)
		_, err = other.Abort(t.Context(), job, lifecycle.RunRef{}, "")
		require.NoError(t, err)
		w.start()
		assert.Equal(t, lifecycle.Aborted, w.after(0).State)
		assert.Zero(t, w.count("create pods"))
	})
}

func TestALostStatusWriteDeletesNothing(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.start()
		w.client.Intercept(podtest.Fail("patch", "configmaps", 1, apierrors.NewInternalError(errors.New("lost"))))
		_, err := w.Abort(t.Context(), job, lifecycle.RunRef{}, "")
		require.Error(t, err)
		assert.Equal(t, lifecycle.Running, w.after(time.Hour).State)
		assert.Zero(t, w.count("delete pods"))
	})
}

func TestAfterARestartAnAbortsDeletionsDoNotLookLikeEvictions(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.script = slowToStop
		w.start()
		w.abort()
		w.after(time.Second)
		w.stop()
		w.after(time.Minute)
		w.start()
		assert.Equal(t, []string{"1 Pending", "1 Running", "1 Aborting", "1 Aborted"}, w.history())
	})
}

func TestAFailedDeleteShowsInTheStatusAndIsNeverGone(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.start()
		allow := w.client.Intercept(podtest.Fail("delete", "pods", -1, apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New("no right"))))
		w.abort()
		status := w.after(time.Hour)
		assert.Equal(t, lifecycle.Aborting, status.State)
		assert.Contains(t, status.Blocked, "delete pods")
		assert.True(t, apierrors.IsForbidden(w.lastError()))
		allow()
		assert.Equal(t, lifecycle.Aborted, w.after(time.Minute).State)
	})
}

func TestAPodWithoutItsLabelsIsDeletedBesideAStuckOneAndWaitedFor(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.start()
		w.patch(0, `{"metadata":{"finalizers":["example.com/a"]}}`)
		w.patch(1, `{"metadata":{"labels":null,"finalizers":["example.com/b"]}}`)
		w.abort()
		w.after(0)
		assert.Equal(t, 2, w.count("delete pods"))

		w.patch(0, `{"metadata":{"finalizers":null}}`)
		assert.Equal(t, "1 of 2 pods gone; 1 held by finalizer example.com/b", w.after(time.Hour).Blocked)
		w.patch(1, `{"metadata":{"finalizers":null}}`)
		assert.Equal(t, lifecycle.Aborted, w.after(15*time.Minute).State)
	})
}

func TestStoppedIsEnoughByOptIn(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.opts.Until = deletion.Stopped
		w.start()
		w.patch(0, `{"metadata":{"finalizers":["kueue.x-k8s.io/managed"]}}`)
		w.abort()
		assert.Equal(t, lifecycle.Aborted, w.after(time.Second).State)
		assert.Len(t, w.pods(), 1)
	})
}

func TestForceCountsFromTheDeletionDeadline(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		forced := 0
		w.opts.ForceAfter, w.opts.Metrics.Forced = ptr.To(time.Minute), func() { forced++ }
		w.script = func(int, int) podtest.Script { return podtest.Script{Fate: podtest.Runs, WillNotStop: true} }
		w.start()
		w.abort()
		assert.Contains(t, w.after(88*time.Second).Blocked, "overdue")
		assert.Equal(t, lifecycle.Aborted, w.after(3*time.Second).State)
		assert.Equal(t, 1, forced)
	})
}

func TestAnUnansweredCreateHoldsAbortedBack(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
			if r.Verb != "create" || r.Resource != "pods" {
				return next()
			}
			time.AfterFunc(20*time.Second, func() { assert.NoError(t, next()) })
			return apierrors.NewTimeoutError("no answer", 0)
		})
		w.start()
		w.abort()
		assert.Contains(t, w.after(19*time.Second).Blocked, "unanswered")
		assert.Equal(t, lifecycle.Aborted, w.after(2*time.Second).State)
		assert.Empty(t, w.pods())
	})
}

func (w *world) plant(submission string, member int) {
	stray := template.DeepCopy()
	m := podsteward.Member{Submission: grouping.Submission{Job: job, ID: submission}, Index: member}
	stray.Name = m.PodName()
	require.NoError(w.t, grouping.Scheme{}.Stamp(stray, m.Submission, "stray"))
	_, err := w.cluster.CoreV1().Pods(job.Namespace).Create(w.t.Context(), stray, metav1.CreateOptions{})
	require.NoError(w.t, err)
}

func TestAStrayIsDeletedOnSightInEveryStateAndChangesNothing(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		check := func(submission string) {
			before, pods := w.after(2*time.Second), len(w.pods())
			w.plant(submission, 0)
			assert.Equal(t, before, w.after(time.Minute))
			assert.Len(t, w.pods(), pods, before.State)
		}
		w.spec.Suspend = true
		w.start()
		check("earlier")
		w.edit(func() { w.spec.Suspend = false })
		check("earlier")
		w.play(0, succeeds)
		w.after(time.Second)
		w.remove(0)
		check(w.after(0).Submission) // a second pod for a member that has finished
		w.abort()
		check(w.after(0).Submission)
	})
}

func TestARecreatedJobWaitsForItsPredecessorsPodsAndInheritsNothing(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.script = slowToStop
		w.start()
		old := w.after(time.Second)
		configMaps := w.cluster.CoreV1().ConfigMaps(job.Namespace)
		list, err := configMaps.List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		require.NoError(t, configMaps.Delete(t.Context(), list.Items[0].Name, metav1.DeleteOptions{}))
		w.stop()
		for _, pod := range w.pods() { // as the garbage collector does
			require.NoError(t, w.cluster.CoreV1().Pods(job.Namespace).Delete(t.Context(), pod.Name, metav1.DeleteOptions{}))
		}
		w.start()

		assert.Contains(t, w.after(5*time.Second).Blocked, "earlier submission")
		_, err = w.Abort(t.Context(), job, old.CurrentRun(), "")
		require.ErrorIs(t, err, lifecycle.ErrStale)
		status := w.after(10 * time.Second)
		assert.Equal(t, lifecycle.Running, status.State)
		assert.Empty(t, status.Blocked)
	})
}

func TestASlowFinalizeDoesNotAbortTheJobsSuccessor(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		store := &lifecycle.MemoryStore{}
		prompt := attached(t.Context(), t, w.cluster, store, podsteward.Options{}, func(grouping.Job) {})
		slow := attached(t.Context(), t, w.client, store, podsteward.Options{}, func(grouping.Job) {})
		var once sync.Once
		w.client.Intercept(func(ctx context.Context, _ podtest.Request, next func() error) error {
			once.Do(func() {
				deleteErr := store.Delete(ctx, job)
				_, err := prompt.Sync(ctx, job, w.spec)
				assert.NoError(t, errors.Join(deleteErr, err))
			})
			return next()
		})

		result, err := slow.Finalize(t.Context(), job)

		require.ErrorIs(t, err, lifecycle.ErrStale)
		assert.Equal(t, lifecycle.Pending, result.Status.State)
		assert.False(t, result.Finalized)
		assert.Zero(t, w.count("delete pods"))
	})
}

func TestThreeQuickUpdatesEndOnTheLastSpecFreeOfCharge(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.script = func(int, int) podtest.Script {
			return podtest.Script{After: time.Minute, StopAfter: 5 * time.Second, StopCode: 143}
		}
		w.start()
		for range 3 {
			w.edit(func() { w.spec.Revision++; w.spec.Members++ })
		}
		w.edit(func() { w.spec.Revision-- })
		assert.Equal(t, lifecycle.Restarting, w.after(time.Minute).State, "a stale spec opens nothing")
		w.edit(func() { w.spec.Revision++ })
		status := w.after(2 * time.Minute)
		assert.Equal(t, lifecycle.Succeeded, status.State)
		assert.Zero(t, status.Retries)
		assert.Len(t, w.pods(), 5)
	})
}

func TestANewSizeNeedsANewRevision(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.start()
		w.edit(func() { w.spec.Members++ })
		require.ErrorContains(t, w.lastError(), "raise the revision")
		assert.Len(t, w.pods(), 2)
	})
}

func TestSuspendOnAndStraightOffFinishesTheTeardownFirst(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.script = slowToStop
		w.start()
		w.edit(func() { w.spec.Suspend = true })
		w.edit(func() { w.spec.Suspend = false })
		assert.Zero(t, w.after(time.Minute).Retries)
		assert.Equal(t, []string{"1 Pending", "1 Running", "1 Restarting", "2 Pending", "2 Running"}, w.history())
	})
}

func TestAResubmitRemovesKeptPodsAndRunsAgain(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.script = func(int, int) podtest.Script { return podtest.Script{After: time.Second} }
		w.start()
		first := w.after(time.Minute).CurrentRun()
		for range 2 {
			_, err := w.Resubmit(t.Context(), job, first, "")
			require.NoError(t, err)
			assert.Equal(t, lifecycle.Succeeded, w.after(time.Minute).State)
		}
		assert.Equal(t, 4, w.count("create pods"), "the replay changes nothing")
		assert.Len(t, w.pods(), 2)
	})
}

func TestFinalizeRemovesEverythingAndKeepsADecidedOutcome(t *testing.T) {
	for want, script := range map[lifecycle.State]podtest.Script{
		lifecycle.Aborted:   slowToStop(0, 0),
		lifecycle.Succeeded: succeeds,
		lifecycle.Failed:    badImage,
	} {
		inWorld(t, 2, func(t *testing.T, w *world) {
			w.opts.Hold, w.script = time.Hour, func(int, int) podtest.Script { return script }
			w.start()
			w.after(time.Minute)
			require.NotEmpty(t, w.pods())
			w.edit(func() { w.finalize = true })
			assert.Equal(t, len(w.pods()) == 0, w.lastResult().Finalized)
			status := w.after(time.Minute)
			assert.Equal(t, want, status.State)
			assert.Empty(t, status.Blocked)
			assert.True(t, w.lastResult().Finalized)
			assert.Empty(t, w.pods())
		})
	}
}

func TestResourcesGoWithTheirSubmissionOrWithTheOutcome(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		client, services := dynamicfake.NewSimpleDynamicClient(scheme.Scheme), corev1.SchemeGroupVersion.WithResource("services")
		names := func() (names []string) {
			list, err := client.Resource(services).Namespace(job.Namespace).List(t.Context(), metav1.ListOptions{})
			require.NoError(t, err)
			for _, item := range list.Items {
				names = append(names, item.GetName())
			}
			return names
		}
		w.opts.Resources = []deletion.Resource{deletion.Dynamic(client, services)}
		w.start()
		for name, submission := range map[string]grouping.Submission{
			"attempt": {Job: job, ID: w.after(0).Submission},
			"job":     {Job: job},
			"theirs":  {Job: grouping.Job{Namespace: job.Namespace, Project: "other", Name: job.Name}},
		} {
			service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: name}}
			require.NoError(t, grouping.Scheme{}.Stamp(service, submission, ""))
			require.NoError(t, client.Tracker().Add(toUnstructured(t, service)))
		}

		w.edit(func() { w.spec.Revision++ })
		assert.Equal(t, int32(2), w.after(time.Second).Attempt)
		assert.ElementsMatch(t, []string{"job", "theirs"}, names())
		w.abort()
		assert.Equal(t, lifecycle.Aborted, w.after(time.Second).State)
		assert.Equal(t, []string{"theirs"}, names())
	})
}

func toUnstructured(t *testing.T, service *corev1.Service) *unstructured.Unstructured {
	t.Helper()
	out := &unstructured.Unstructured{}
	require.NoError(t, scheme.Scheme.Convert(service, out, nil))
	return out
}
