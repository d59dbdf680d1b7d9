package stories

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// This file has races that the simulation found, each in its shortest form.

func TestARepeatedFinalizeCostsOneReadAndLeavesAPeersWaitAlone(t *testing.T) {
	inWorld(t, 16, func(t *testing.T, w *world) {
		w.start()
		w.after(time.Minute)
		w.edit(func() { w.finalize = true })
		status := w.after(time.Minute)
		require.True(t, w.lastResult().Finalized)

		peer, err := lifecycle.NewGuard(w.truth, lifecycle.GuardOptions{})
		require.NoError(t, err)
		_, err = peer.Apply(t.Context(), job, lifecycle.Block{Submission: status.Submission, State: status.State, Message: "A peer's wait."})
		require.NoError(t, err)
		calls, _ := w.callsDuring(func() { w.edit(func() {}) })
		assert.Equal(t, map[string]int{"get configmaps": 1}, calls)
		assert.True(t, w.lastResult().Finalized)

		w.plant(status.Submission, 3)
		w.after(time.Minute)
		assert.Empty(t, w.pods(), "a late create is still removed")
		assert.True(t, w.lastResult().Finalized)
	})
}

func TestARepeatedFinalizeIsNotMisledByASilentInformer(t *testing.T) {
	inWorld(t, 16, func(t *testing.T, w *world) {
		w.start()
		w.after(time.Minute)
		w.client.DropWatches(podtest.Silenced)
		w.edit(func() { w.finalize = true })
		w.after(time.Minute)
		require.True(t, w.lastResult().Finalized)
		calls, _ := w.callsDuring(func() { w.edit(func() {}) })
		assert.Equal(t, map[string]int{"get configmaps": 1}, calls)
	})
}

func TestTheEventsOfAFinalizedExternalJobsPodsCostNoList(t *testing.T) {
	inWorld(t, 3, func(t *testing.T, w *world) {
		w.external()
		w.start()
		_, err := w.Report(t.Context(), grouping.Submission{Job: job, ID: w.after(time.Minute).Submission}, lifecycle.Succeeded, lifecycle.Cause{})
		require.NoError(t, err)
		w.edit(func() { w.finalize = true })
		w.after(time.Minute)
		calls, _ := w.callsDuring(func() {
			require.NoError(t, w.cluster.Play(job.Namespace, "pod-1", podtest.Script{Fate: podtest.CrashLoops, After: time.Minute}))
			w.after(time.Hour)
		})
		assert.Zero(t, calls["list pods"])
		assert.True(t, w.lastResult().Finalized)
	})
}

func TestASlowWriteTakesNoTimeFromTheLaunch(t *testing.T) {
	for name, slowWrites := range map[string]int64{"once": 1, "always": 100} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 1, func(t *testing.T, w *world) {
				var writes atomic.Int64
				w.client.Intercept(func(ctx context.Context, r podtest.Request, next func() error) error {
					if r.Verb == "patch" && r.Resource == "configmaps" && writes.Add(1) <= slowWrites {
						return errors.Join(pause(ctx, 90*time.Second), next())
					}
					return next()
				})
				w.script = always(podtest.Script{After: time.Minute})
				launched := w.launchWith(func(ctx context.Context, n int, s grouping.Submission) error {
					if err := pause(ctx, 50*time.Second); err != nil {
						return err
					}
					return w.createsMembers(1)(ctx, n, s)
				})
				w.start()
				assert.Zero(t, w.endsAs(lifecycle.Succeeded, 1, time.Hour).Retries)
				assert.Len(t, launched(), 1)
			})
		})
	}
}

func TestALateCreateDoesNotStandInForAPodThatTrackingGaveUpOn(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.spec.GatedStart, w.spec.TrackPods, w.spec.OnIssue = true, true, respond(podsteward.ReplacePod)
		var hookIsUp atomic.Bool
		w.opts.Hooks.Evidence = func(context.Context, podsteward.Incident) error {
			if hookIsUp.Load() {
				return nil
			}
			return errors.New("the archive is down")
		}
		admitTheLast := w.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
			if r.Verb == "create" && r.Resource == "pods" && r.Object.GetLabels()["podsteward.dev/member"] == "1" {
				return apierrors.NewTooManyRequests("later", 1)
			}
			return next()
		})
		w.start()
		w.after(time.Minute)
		first := w.pods()[0]
		w.remove(0)
		w.after(2 * time.Minute)
		require.Empty(t, w.pods(), "tracking has given up")

		late := &corev1.Pod{Spec: first.Spec, ObjectMeta: metav1.ObjectMeta{Name: first.Name, Labels: first.Labels, Finalizers: first.Finalizers}}
		_, err := w.cluster.CoreV1().Pods(job.Namespace).Create(t.Context(), late, metav1.CreateOptions{})
		require.NoError(t, err)
		admitTheLast()
		w.after(time.Minute)
		assert.Zero(t, w.bound())

		hookIsUp.Store(true)
		w.after(time.Minute)
		assert.Equal(t, 2, w.bound())
		assert.NotContains(t, w.podNames(), late.Name)
	})
}

func TestAPodThatFinishesWhileItsDeleteWaitsItsTurnIsKept(t *testing.T) {
	for name, setUp := range map[string]func(*world){
		"created":  func(*world) {},
		"tracked":  func(w *world) { w.spec.TrackPods = true },
		"external": (*world).external,
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 3, func(t *testing.T, w *world) {
				w.script = func(_, member int) podtest.Script { return []podtest.Script{badImage, runs, runs}[member] }
				w.spec.MaxRetries = &lifecycle.Retries{}
				var finished atomic.Int64
				w.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
					if r.Resource == "pods" && !r.DryRun && (r.Verb == "delete" || r.Verb == "patch") {
						finished.Add(1)
						assert.NoError(t, w.cluster.Play(job.Namespace, r.Name, podtest.Script{})) //nolint:testifylint // not on the test's goroutine
					}
					return next()
				})
				setUp(w)
				w.start()
				w.endsAs(lifecycle.Failed, 1, 5*time.Minute)
				assert.Positive(t, finished.Load())
				assert.Equal(t, 3, w.undeleted())
			})
		})
	}
}

func TestALateCreateThatTheInformerShowsIsNotPolled(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.spec.GatedStart = true
		w.start()
		w.after(time.Minute)
		w.stop()
		pods, late := w.cluster.CoreV1().Pods(job.Namespace), template.DeepCopy()
		late.Name, late.Labels, late.Finalizers = w.podName(0), w.pods()[0].Labels, []string{"example.com/hold"}
		late.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "podsteward.dev/start"}}
		require.NoError(t, pods.Delete(t.Context(), late.Name, *metav1.NewDeleteOptions(0)))
		_, err := pods.Create(t.Context(), late, metav1.CreateOptions{})
		require.NoError(t, err)
		w.remove(0)
		w.start()
		w.after(time.Hour)
		_, calls := w.callsDuring(func() { w.after(time.Hour) })
		assert.LessOrEqual(t, calls, 20, "a look every 15 minutes")
	})
}

func TestAReadFromBeforeAPeerRecordedTheResultDoesNotMakeThePodAStray(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.start()
		name := w.podName(0)
		w.after(time.Minute)
		w.stripLabels() // so that no event follows
		var once atomic.Bool
		w.client.Intercept(func(ctx context.Context, r podtest.Request, next func() error) error {
			if r.Resource != "/version" || once.Swap(true) {
				return next()
			}
			playErr := w.cluster.Play(job.Namespace, name, podtest.Script{})
			time.Sleep(time.Second)
			record, err := w.truth.Get(ctx, job)
			finished := record.Status
			finished.Finished = "0"
			_, swapErr := w.truth.Swap(ctx, job, record, finished)
			assert.NoError(t, errors.Join(playErr, err, swapErr))
			return everyFailure["500"]
		})
		w.start()
		assert.True(t, w.after(time.Minute).Finished.Has(0))
		assert.Equal(t, 2, w.undeleted())
	})
}

func TestALastLookThatTakesAWholeStepStarvesNoOtherPod(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.spec.OnIssue, w.spec.MaxRetries, w.batchSize = respond(podsteward.ReplacePod), &lifecycle.Retries{User: 1, Infrastructure: 1}, 1
		w.opts.Hooks.Recover = func(context.Context, podsteward.Incident) (bool, error) { return false, nil }
		w.script = func(_, member int) podtest.Script {
			return []podtest.Script{runs, {Fate: podtest.Unschedulable}}[member]
		}
		w.start()
		w.after(time.Minute)
		w.stop()
		w.play(0, podtest.Script{Fate: podtest.Evicted})
		w.after(time.Hour)
		w.client.Intercept(func(ctx context.Context, _ podtest.Request, next func() error) error {
			if err := pause(ctx, time.Second); err != nil {
				return err
			}
			return next()
		})
		w.start()
		_, calls := w.callsDuring(func() { w.after(5 * time.Minute) })
		w.assertCreatedOnce(4)
		assert.Less(t, calls, 100)
	})
}

func TestAnOwnerThatStaysIsNotDeletedForAPodThatOnlyTheInformerShows(t *testing.T) {
	inWorldWith(t, podtest.Options{Controllers: true}, 1, func(t *testing.T, w *world) {
		w.client.Intercept(forbidden("patch", "pods"))
		w.launchesAJob(false)
		w.start()
		first := w.after(time.Minute)
		w.client.DropWatches(podtest.Silenced)
		w.script = always(podtest.Script{})
		_, err := w.Resubmit(t.Context(), job, first.CurrentRun(), "")
		require.NoError(t, err)
		w.endsAs(lifecycle.Succeeded, 2, 10*time.Minute)
		w.client.DropWatches(podtest.Expired)
		w.after(time.Minute)
		assert.Equal(t, 1, w.undeleted())
	})
}

func TestAPodThatWasSeenToGoMayHaveASuccessorWithoutLabels(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.start()
		w.after(time.Minute)
		pod := w.pods()[0]
		w.edit(func() { w.spec.Deciders = []int{1} }) // a bad spec keeps the loss from being acted on
		require.NoError(t, w.cluster.CoreV1().Pods(job.Namespace).Delete(t.Context(), pod.Name, *metav1.NewDeleteOptions(0)))
		// So a peer would create it again, had it gone before it was recorded.
		again := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, GenerateName: pod.GenerateName}, Spec: *template.Spec.DeepCopy()}
		w.after(time.Minute)
		_, err := w.cluster.CoreV1().Pods(job.Namespace).Create(t.Context(), again, metav1.CreateOptions{})
		require.NoError(t, err)
		w.abort()
		w.endsAs(lifecycle.Aborted, 1, time.Minute)
		assert.Empty(t, w.pods())
	})
}

func TestATrackedExitThatAwaitsItsFinalPhaseIsRecordedBeforeItsRelease(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.spec.TrackPods, w.script = true, firstMember(podtest.Script{After: time.Minute, Lag: time.Hour})
		w.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
			if r.Verb == "patch" && r.Resource == "pods" && !r.DryRun {
				assert.True(t, w.statusOf(job).Finished.Has(0))
			}
			return next()
		})
		w.start()
		w.after(61 * time.Second)
		require.NoError(t, w.cluster.SetNodeDown(w.pods()[0].Spec.NodeName, true))
		w.remove(0)
		assert.True(t, w.after(2*time.Minute).Finished.Has(0))
	})
}

func TestAReplacementWaitsForTheReleaseOfAPodThatHasStopped(t *testing.T) {
	inWorld(t, 1, func(_ *testing.T, w *world) {
		w.spec.TrackPods, w.spec.OnIssue, w.opts.Until = true, respond(podsteward.ReplacePod), deletion.Stopped
		w.start()
		w.after(time.Minute)
		heal := w.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
			if r.Verb == "patch" && r.Resource == "pods" && !r.DryRun {
				return everyFailure["500"]
			}
			return next()
		})
		w.play(0, preempted)
		w.after(5 * time.Minute)
		w.assertCreatedOnce(1)
		heal()
		w.after(time.Minute)
		w.assertCreatedOnce(2)
	})
}

func TestAFailureThatLastsIsNotRewrittenForEachPod(t *testing.T) {
	inWorld(t, 6, func(t *testing.T, w *world) {
		w.useCachedConfigMap()
		w.spec.TrackPods, w.batchSize, w.script = true, 2, always(podtest.Script{After: time.Minute})
		w.startTwo()
		w.after(30 * time.Second)
		w.client.Intercept(forbidden("patch", "pods"))
		assert.Contains(t, w.after(time.Minute).Blocked, "to remove the tracking finalizer")
		var writes atomic.Int64
		w.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
			err := next()
			if r.Verb == "patch" && r.Resource == "configmaps" && err == nil {
				writes.Add(1)
			}
			return err
		})
		w.after(10 * time.Minute)
		const replicas, halfMinutes = 2, 20
		assert.LessOrEqual(t, writes.Load(), int64(replicas*(halfMinutes+1)))
	})
}

func TestAnEarlierPodOfItsNameDoesNotSettleAnUnansweredCreate(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.spec.Prepare = func(ctx context.Context, submission grouping.Submission) error {
			// Another replica's pod comes and goes while this step is under way.
			w.plant(submission.ID, 0)
			name := podsteward.Member{Submission: submission}.PodName()
			deleteErr := w.cluster.CoreV1().Pods(job.Namespace).Delete(ctx, name, *metav1.NewDeleteOptions(0))
			_, err := w.Abort(ctx, job, w.statusOf(job).CurrentRun(), "Stop.")
			time.Sleep(time.Millisecond)
			return errors.Join(deleteErr, err)
		}
		w.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
			if r.Verb != "create" || r.Resource != "pods" {
				return next()
			}
			time.AfterFunc(20*time.Second, func() { assert.NoError(t, next()) })
			return apierrors.NewTimeoutError("no answer", 0)
		})
		w.start()
		assert.Contains(t, w.after(19*time.Second).Blocked, "unanswered")
		assert.Equal(t, 1, w.count("create pods"))
		assert.Equal(t, lifecycle.Aborted, w.after(2*time.Second).State)
		assert.Empty(t, w.pods())
	})
}

func TestSlowListsDoNotKeepAStepGoing(t *testing.T) {
	inWorldWith(t, podtest.Options{Controllers: true}, 2, func(t *testing.T, w *world) {
		w.launchesAJob(false)
		w.start()
		w.after(time.Minute)
		w.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
			if time.Sleep(time.Second); r.Resource == "jobs" {
				return everyFailure["500"]
			}
			return next()
		})
		w.abort()
		w.after(2 * time.Minute)
		assert.Less(t, w.takeLongestStep(), 15*time.Second)
		w.stop()
		time.Sleep(time.Minute)
	})
}
