package stories

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// createTheirs creates a pod as other code would: under a name of its own, with the keys that it is given.
func (w *world) createTheirs(name, submission, member string) {
	pod := template.DeepCopy()
	pod.Name, pod.Spec.RestartPolicy = name, corev1.RestartPolicyNever
	stampErr := grouping.Scheme{}.Stamp(pod, grouping.Submission{Job: w.job, ID: submission}, member)
	if w.shape != nil {
		w.shape(pod)
	}
	_, err := w.cluster.CoreV1().Pods(job.Namespace).Create(w.t.Context(), pod, metav1.CreateOptions{})
	assert.NoError(w.t, errors.Join(stampErr, err))
}

// launchWith makes the job a launched one, and returns the submissions that were launched.
func (w *world) launchWith(launch func(ctx context.Context, n int, s grouping.Submission) error) func() []string {
	var launched []string
	w.spec.Pod, w.spec.Launch = nil, func(ctx context.Context, s grouping.Submission) error {
		var n int
		w.locked(func() { launched = append(launched, s.ID); n = len(launched) })
		return launch(ctx, n, s)
	}
	return func() (ids []string) {
		w.locked(func() { ids = append(ids, launched...) })
		return ids
	}
}

func (w *world) createsMembers(count int) func(context.Context, int, grouping.Submission) error {
	return func(_ context.Context, _ int, s grouping.Submission) error {
		for member := range count {
			w.createTheirs(fmt.Sprint(s.ID, "-", member), s.ID, strconv.Itoa(member))
		}
		return nil
	}
}

func TestALaunchedJobIsDecidedByItsMembersAndItsOtherPodsGoWithIt(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		var announced []string
		w.opts.Hooks.Issue = func(_ context.Context, i podsteward.Incident) {
			w.locked(func() { announced = append(announced, i.PodName) })
		}
		w.script = always(podtest.Script{After: 10 * time.Minute})
		launched := w.launchWith(func(_ context.Context, _ int, s grouping.Submission) error {
			w.createTheirs("driver", s.ID, "0")
			w.createTheirs("exec-1", s.ID, "")
			w.createTheirs("exec-2", s.ID, "")
			return nil
		})
		w.start()
		w.after(time.Minute)
		w.createTheirs("second-driver", launched()[0], "0")
		for _, name := range []string{"exec-1", "second-driver"} {
			require.NoError(t, w.cluster.Play(job.Namespace, name, podtest.Script{ExitCode: 1}))
		}
		running := w.after(time.Minute)
		assert.Equal(t, lifecycle.Running, running.State)
		var seen []string
		for _, pod := range w.Pods(grouping.Submission{Job: job, ID: running.Submission}, w.spec) {
			seen = append(seen, fmt.Sprint(pod.Pod.Name, " ", pod.Member, " ", pod.Issue.Action))
		}
		assert.Equal(t, []string{"driver 0 none", "exec-1 -1 fail", "exec-2 -1 none", "second-driver 0 fail"}, seen)

		w.start()
		status := w.after(10 * time.Minute)
		assert.Equal(t, lifecycle.Succeeded, status.State)
		assert.Len(t, launched(), 1)
		assert.Len(t, w.pods(), 3, "the executor that still ran is deleted")
		assert.Subset(t, announced, []string{"exec-1", "second-driver"})
		assert.Zero(t, w.count("create pods"))
	})
}

func TestALaunchThatGoesWrongEndsByItsDeadlineAndCostsOneRetry(t *testing.T) {
	type launch = func(context.Context, *world, grouping.Submission) error
	for name, c := range map[string]struct {
		launch         launch
		reason, saying string
	}{
		"fails":  {func(context.Context, *world, grouping.Submission) error { return errors.New("exit status 1") }, "LaunchFailed", "exit status 1"},
		"panics": {func(context.Context, *world, grouping.Submission) error { panic("boom") }, "LaunchFailed", "boom"},
		"hangs":  {func(ctx context.Context, _ *world, _ grouping.Submission) error { <-ctx.Done(); return ctx.Err() }, "LaunchTimedOut", "did not return"},
		"ignores its context": {func(_ context.Context, _ *world, _ grouping.Submission) error {
			time.Sleep(5 * time.Minute)
			return nil
		}, "LaunchTimedOut", "did not return"},
		"creates too few": {func(ctx context.Context, w *world, s grouping.Submission) error {
			return w.createsMembers(1)(ctx, 0, s)
		}, "LaunchTimedOut", "1 of 2 members"},
		"creates pods with no submission": {func(_ context.Context, w *world, _ grouping.Submission) error {
			w.createTheirs("a", "", "0")
			return nil
		}, "LaunchTimedOut", "check that they were created, and their labels"},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 2, func(t *testing.T, w *world) {
				w.script = always(podtest.Script{After: 2 * time.Minute})
				var restart lifecycle.Status
				w.opts.Hooks.Transition = func(_ context.Context, _ grouping.Job, _, to lifecycle.Status) {
					if to.State == lifecycle.Restarting {
						w.locked(func() { restart = to })
					}
				}
				launched := w.launchWith(func(ctx context.Context, n int, s grouping.Submission) error {
					if n == 1 {
						return c.launch(ctx, w, s)
					}
					return w.createsMembers(2)(ctx, n, s)
				})
				w.start()
				w.after(61 * time.Second)
				w.locked(func() {
					assert.Equal(t, c.reason, restart.Reason)
					assert.Contains(t, restart.Message, c.saying)
				})
				assert.Equal(t, int32(2), w.after(15*time.Second).Attempt)
				status := w.after(10 * time.Minute)
				assert.Equal(t, lifecycle.Succeeded, status.State)
				assert.Equal(t, lifecycle.Retries{Infrastructure: 1}, status.Retries)
				require.Len(t, launched(), 2)
				assert.NotEqual(t, launched()[0], launched()[1])
			})
		})
	}
}

func TestAnInvalidLaunchFailsTheJob(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.launchWith(func(context.Context, int, grouping.Submission) error {
			return fmt.Errorf("%w: no such jar", podsteward.ErrInvalid)
		})
		w.start()
		status := w.after(time.Second)
		assert.Equal(t, lifecycle.Failed, status.State)
		assert.Contains(t, status.Message, "no such jar")
		assert.False(t, status.Retryable)
	})
}

func TestALaunchWhoseCallerDiedIsNotRepeatedAndHasNotFailedIfItsMembersAppear(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.script = always(podtest.Script{After: 5 * time.Minute})
		launched := w.launchWith(func(ctx context.Context, n int, s grouping.Submission) error {
			time.Sleep(20 * time.Second)
			return w.createsMembers(1)(ctx, n, s)
		})
		w.start()
		w.after(time.Second)
		w.start()
		assert.True(t, w.after(71*time.Second).LaunchDone)
		assert.Equal(t, lifecycle.Succeeded, w.after(10*time.Minute).State)
		assert.Len(t, launched(), 1)
	})
}

func TestALaunchWhoseRecordLandedUnansweredIsMadeOnceAndCostsNothing(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.client.Intercept(podtest.LoseReply("patch", "configmaps", 1))
		launched := w.launchWith(w.createsMembers(1))
		w.start()
		w.after(5 * time.Second)
		assert.Len(t, launched(), 1)
		assert.Equal(t, lifecycle.Running, w.after(10*time.Minute).State)
		assert.Zero(t, w.after(0).Retries)
		assert.Len(t, launched(), 1)
	})
}

func TestALaunchThatAnotherProcessRecordedIsNeverMade(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		mend := w.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
			if w.statusOf(job).LaunchToken != "" {
				return everyFailure["500"]
			}
			if err := next(); err != nil || r.Verb != "patch" {
				return err
			}
			return everyFailure["500"]
		})
		launched := w.launchWith(w.createsMembers(1))
		w.start()
		w.after(time.Second)
		w.stop()
		mend()
		w.start()
		w.after(58 * time.Second)
		assert.Empty(t, launched())
		assert.Equal(t, lifecycle.Retries{Infrastructure: 1}, w.after(time.Minute).Retries)
		assert.Len(t, launched(), 1)
	})
}

func TestAnAbortCancelsALaunchAndWaitsForWhatItStillCreates(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.launchWith(func(ctx context.Context, n int, s grouping.Submission) error {
			<-ctx.Done()
			time.Sleep(20 * time.Second)
			return w.createsMembers(1)(ctx, n, s)
		})
		w.start()
		w.abort()
		assert.Equal(t, "Waiting for the launch to return.", w.after(19*time.Second).Blocked)
		require.NoError(t, w.WaitForLaunches(t.Context()))
		assert.Equal(t, lifecycle.Aborted, w.after(2*time.Second).State)
		assert.Empty(t, w.pods())
	})
}

func TestLaunchesInFlightAreBoundedAndAJobThatWaitsHasNoneRecorded(t *testing.T) {
	inWorld(t, 0, func(t *testing.T, w *world) {
		var woken atomic.Int32
		other := grouping.Job{Namespace: job.Namespace, Project: job.Project, Name: "other"}
		steward := attached(t.Context(), t, w.client, w.store, podsteward.Options{MaxConcurrentLaunches: 1}, func(enqueued grouping.Job) {
			if enqueued == other {
				woken.Add(1)
			}
		})
		launched := w.launchWith(func(context.Context, int, grouping.Submission) error { time.Sleep(10 * time.Second); return nil })
		_, err := steward.Sync(t.Context(), job, w.spec)
		require.NoError(t, err)
		result, err := steward.Sync(t.Context(), other, w.spec)
		require.NoError(t, err)
		assert.Zero(t, result.Status.LaunchDeadline)
		assert.Contains(t, result.Status.Blocked, "launches in flight")

		w.after(10 * time.Second)
		assert.Equal(t, int32(1), woken.Load())
		result, err = steward.Sync(t.Context(), other, w.spec)
		require.NoError(t, err)
		assert.Empty(t, result.Status.Blocked)
		require.NoError(t, steward.WaitForLaunches(t.Context()))
		assert.Len(t, launched(), 2)
	})
}

func TestWithNoMembersOnlyReportsDecide(t *testing.T) {
	inWorld(t, 0, func(t *testing.T, w *world) {
		w.spec.MaxRetries, w.script = &lifecycle.Retries{Infrastructure: 1}, always(podtest.Script{After: time.Second, ExitCode: 1})
		w.launchWith(w.createsMembers(1))
		w.start()
		for _, want := range []lifecycle.State{lifecycle.Running, lifecycle.Failed} {
			status := w.after(time.Hour)
			require.Equal(t, lifecycle.Running, status.State)
			for range 2 {
				_, err := w.ReportRetryable(t.Context(), grouping.Submission{Job: job, ID: status.Submission}, lifecycle.Cause{Reason: "NodeDrained"})
				require.NoError(t, err)
			}
			assert.Equal(t, want, w.after(time.Minute).State)
		}
		status := w.after(0)
		assert.Equal(t, lifecycle.Retries{Infrastructure: 1}, status.Retries)
		assert.Equal(t, "NodeDrained", status.Reason)
		assert.True(t, status.Retryable)
	})
}

func TestTheCallersSubmissionIDIsUsedOrRefusedByName(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		use := func(id string) { w.edit(func() { w.spec.SubmissionID = func(int) string { return id } }) }
		w.script = always(podtest.Script{Fate: podtest.Runs, StopAfter: 20 * time.Second})
		w.createTheirs("old", "run-0", "0")
		synctest.Wait()
		require.NoError(t, w.cluster.CoreV1().Pods(job.Namespace).Delete(t.Context(), "old", metav1.DeleteOptions{}))
		w.spec.SubmissionID = func(int) string { return "a,b" }
		w.start()
		require.ErrorContains(t, w.lastError(), `"a,b" is empty or not a valid label value`)
		use("run-0")
		require.ErrorContains(t, w.lastError(), `"run-0" is that of pod old`)
		assert.Contains(t, w.after(5*time.Second).Blocked, `"run-0" is that of pod old`)

		use("run-1")
		status := w.after(time.Minute)
		assert.Equal(t, "run-1", status.Submission)
		assert.NotEqual(t, "run-1", status.Incarnation)

		w.play(0, preempted)
		assert.Contains(t, w.after(time.Minute).Blocked, `"run-1" is that of the previous attempt`)
		require.ErrorIs(t, w.lastError(), podsteward.ErrInvalid)
		use("run-2")
		assert.Equal(t, lifecycle.Running, w.after(time.Minute).State)
	})
}

func TestARefusedCreateIsAnIssueLikeAnyOther(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		var told, counted []string
		w.opts.Hooks.Issue = func(_ context.Context, i podsteward.Incident) {
			w.locked(func() { told = append(told, fmt.Sprint(i.Issue.Kind, " ", i.Issue.Action, " ", i.PodName)) })
		}
		w.opts.Metrics.Issue = func(kind issues.Kind) { w.locked(func() { counted = append(counted, string(kind)) }) }
		w.cluster.SetQuota(job.Namespace, 1)
		w.start()
		assert.Equal(t, lifecycle.Failed, w.after(31*time.Minute).State)
		assert.Equal(t, []string{"CreateRefused wait " + w.podName(1), "CreateRefused fail " + w.podName(1)}, told)
		assert.Equal(t, []string{"CreateRefused"}, counted)
	})
}

func TestASlowPrepareTakesNoneOfTheLaunchsTime(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.spec.Prepare = func(context.Context, grouping.Submission) error { time.Sleep(2 * time.Minute); return nil }
		w.opts.Hooks.Timeout = 3 * time.Minute
		w.launchWith(w.createsMembers(1))
		w.start()
		status := w.after(3 * time.Minute)
		assert.Equal(t, lifecycle.Running, status.State)
		assert.Zero(t, status.Retries)
	})
}

func TestAReplicaThatLosesTheStartDoesNotRefuseTheWinnersSubmissionID(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.spec.SubmissionID = func(attempt int) string { return fmt.Sprint("run-", attempt) }
		winner := attached(t.Context(), t, w.cluster.NewClient("winner"), w.store, podsteward.Options{}, func(grouping.Job) {})
		slow := w.cluster.NewClient("loser")
		loser := attached(t.Context(), t, slow, w.store, podsteward.Options{}, func(grouping.Job) {})
		slow.Intercept(func(ctx context.Context, r podtest.Request, next func() error) error {
			if r.Verb == "list" {
				_, err := winner.Sync(ctx, job, w.spec)
				require.NoError(t, err)
			}
			return next()
		})
		result, err := loser.Sync(t.Context(), job, w.spec)
		require.NoError(t, err)
		assert.Equal(t, "run-1", result.Status.Submission)
	})
}

func TestAPanicInTheSpecLeavesNothingHalfDoneAndLosesNoLaunch(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		steward := attached(t.Context(), t, w.client, w.store, podsteward.Options{}, func(grouping.Job) {})
		w.launchWith(func(ctx context.Context, n int, s grouping.Submission) error {
			defer time.Sleep(10 * time.Second)
			return w.createsMembers(1)(ctx, n, s)
		})
		_, err := steward.Sync(t.Context(), job, w.spec)
		require.NoError(t, err)
		w.after(time.Second)
		broken := w.spec
		broken.MemberOf = func(*corev1.Pod) (int, bool) { panic("boom") }
		require.Panics(t, func() { _, _ = steward.Sync(t.Context(), job, broken) })

		w.after(10 * time.Second)
		result, err := steward.Sync(t.Context(), job, w.spec)
		require.NoError(t, err)
		assert.Equal(t, lifecycle.Running, result.Status.State)
		assert.True(t, result.Status.LaunchDone)
	})
}
