package stories

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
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

func respond(response podsteward.Response) func(podsteward.Member, issues.Issue) podsteward.Response {
	return func(podsteward.Member, issues.Issue) podsteward.Response { return response }
}

func TestOnIssueChoosesWhatAFaultDoes(t *testing.T) {
	crashes := podtest.Script{After: 10 * time.Second, ExitCode: 1}
	for name, c := range map[string]struct {
		script   podtest.Script
		deciders []int
		response podsteward.Response
		want     string
	}{
		"the default for a preemption":   {preempted, nil, 0, "Succeeded 2 {0 1}"},
		"fail on a preemption":           {preempted, nil, podsteward.FailJob, "Failed 1 {0 0}"},
		"a free restart for a crash":     {crashes, nil, podsteward.RestartJobFree, "Succeeded 2 {0 0}"},
		"a restart with no budget":       {crashes, nil, podsteward.RestartJob, "Failed 1 {0 0}"},
		"ignore a crash":                 {crashes, nil, podsteward.IgnoreIssue, "Succeeded 1 {0 0}"},
		"ignore a lost follower":         {preempted, []int{0}, podsteward.IgnoreIssue, "Succeeded 1 {0 0}"},
		"the default for a follower":     {crashes, []int{0}, 0, "Succeeded 1 {0 0}"},
		"fail for a follower":            {crashes, []int{0}, podsteward.FailJob, "Failed 1 {0 0}"},
		"a follower fails with the end":  {podtest.Script{After: 5 * time.Minute, ExitCode: 1}, []int{0}, podsteward.FailJob, "Succeeded 1 {0 0}"},
		"ignore a decider that is stuck": {badImage, nil, podsteward.IgnoreIssue, "Running 1 {0 0}"},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 2, func(t *testing.T, w *world) {
				w.spec.Deciders, w.spec.OnIssue = c.deciders, respond(c.response)
				w.script = atFirst(func(member int) podtest.Script { return []podtest.Script{{After: 5 * time.Minute}, c.script}[member] })
				w.start()
				status := w.after(time.Hour)
				assert.Equal(t, c.want, fmt.Sprint(status.State, " ", status.Attempt, " ", status.Retries))
				assert.Equal(t, status.State.Terminal(), status.Blocked == "", status.Blocked)
			})
		})
	}
}

func TestAJobsOwnClassifierBackoffAndRetentionOverrideTheStewards(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		var err error
		w.spec.Classifier, err = issues.New(issues.Options{Grace: issues.Grace{Scheduling: time.Minute}})
		require.NoError(t, err)
		w.spec.Backoff, w.spec.Retention = 10*time.Minute, 2*time.Minute
		w.script = atFirst(func(int) podtest.Script { return podtest.Script{Fate: podtest.Unschedulable} })
		w.start()
		assert.Equal(t, lifecycle.Restarting, w.after(61*time.Second).State)
		assert.Equal(t, lifecycle.Restarting, w.after(9*time.Minute).State)
		assert.Equal(t, lifecycle.Succeeded, w.after(2*time.Minute).State)
		assert.Len(t, w.pods(), 1)
		w.after(2 * time.Minute)
		assert.Empty(t, w.pods())
	})
}

func TestADeadlineCountsRetriesAndRestartsOfTheControllerButNoSuspension(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.spec.Deadline, w.spec.Backoff = 10*time.Minute, time.Hour
		w.start()
		w.after(4 * time.Minute)
		w.edit(func() { w.spec.Suspend = true })
		w.after(5 * time.Hour)
		w.edit(func() { w.spec.Suspend = false })
		w.play(0, preempted)
		w.after(time.Minute)
		w.start()
		assert.Equal(t, lifecycle.Restarting, w.after(4*time.Minute+58*time.Second).State)
		status := w.after(4 * time.Second)
		assert.Equal(t, lifecycle.Failed, status.State)
		assert.Equal(t, "DeadlineExceeded", status.Reason)

		_, err := w.Resubmit(t.Context(), job, status.CurrentRun(), "")
		require.NoError(t, err)
		assert.Equal(t, lifecycle.Running, w.after(9*time.Minute).State, "a new run has a new deadline")
		assert.Equal(t, lifecycle.Failed, w.after(2*time.Minute).State)
	})
}

func TestAnOutcomeIsDeliveredAtLeastOnceAndWhatWouldLoseItWaits(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		var mended atomic.Bool
		var delivered []string
		w.opts.Hooks.Outcome = func(_ context.Context, _ grouping.Job, status lifecycle.Status) error {
			if !mended.Load() {
				return errors.New("the scheduler is down")
			}
			w.locked(func() {
				delivered = append(delivered, fmt.Sprint(status.Run, " ", status.State, " ", status.Retryable))
			})
			return nil
		}
		w.spec.MaxRetries, w.spec.Rerun = &lifecycle.Retries{}, true
		w.script = func(attempt, _ int) podtest.Script {
			return []podtest.Script{{Fate: podtest.Evicted}, {ExitCode: 1}}[attempt-1]
		}
		w.start()
		w.after(time.Minute)
		w.edit(func() { w.spec.Revision++ })
		status := w.after(2 * time.Hour)
		assert.Equal(t, lifecycle.Failed, status.State)
		assert.Contains(t, status.Blocked, "the scheduler is down")
		assert.Len(t, w.pods(), 1, "retention waits")
		_, err := w.Resubmit(t.Context(), job, status.CurrentRun(), "")
		require.ErrorIs(t, err, lifecycle.ErrBackward)

		w.stop()
		mended.Store(true)
		w.start()
		assert.Empty(t, w.after(time.Minute).Blocked)
		w.start()
		w.after(time.Minute)
		assert.Equal(t, []string{"1 Failed true", "2 Failed false"}, delivered)
	})
}

func TestFinalizedWaitsForTheOutcome(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.start()
		var mended atomic.Bool
		w.opts.Hooks.Outcome = func(_ context.Context, _ grouping.Job, status lifecycle.Status) error {
			if assert.Equal(t, lifecycle.Aborted, status.State); !mended.Load() {
				return errors.New("later")
			}
			return nil
		}
		w.stop()
		w.finalize = true
		w.start()
		w.after(time.Minute)
		assert.Empty(t, w.pods())
		assert.False(t, w.lastResult().Finalized)
		mended.Store(true)
		w.after(time.Minute)
		assert.True(t, w.lastResult().Finalized)
	})
}

func TestARunThatEndedBeforeThereWasAnOutcomeHookIsNotDelivered(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.script = always(succeeds)
		w.start()
		before := w.after(time.Minute)
		w.opts.Hooks.Outcome = func(context.Context, grouping.Job, lifecycle.Status) error { t.Error("delivered"); return nil }
		w.start()
		assert.Equal(t, before, w.after(time.Minute))
	})
}

// lastMemberFirst holds back all members but the last, until the function that it returns is called.
func (w *world) lastMemberFirst() (letTheRestGo func()) {
	var ready atomic.Bool
	last := w.spec.Members - 1
	w.spec.Pod = func(_ context.Context, m podsteward.Member) (*corev1.Pod, error) {
		if m.Index != last && !ready.Load() {
			return nil, podsteward.ErrNotYet
		}
		return template, nil
	}
	return func() { ready.Store(true) }
}

func TestErrNotYetHoldsBackThatMemberAlone(t *testing.T) {
	for _, members := range []int{3, 300} {
		inWorld(t, members, func(t *testing.T, w *world) {
			letTheRestGo := w.lastMemberFirst()
			w.start()
			status := w.after(time.Hour)
			assert.Len(t, w.pods(), 1)
			assert.Equal(t, fmt.Sprintf("Waiting for Spec.Pod, which holds back %d of %d members.", members-1, members), status.Blocked)
			require.NoError(t, w.lastError())

			letTheRestGo()
			assert.Empty(t, w.after(time.Minute).Blocked)
			assert.Equal(t, members, w.count("create pods"))
		})
	}
}

func TestASpecThatMixesFeaturesWronglyIsRefusedByName(t *testing.T) {
	launch := func(context.Context, grouping.Submission) error { return nil }
	for saying, spec := range map[string]podsteward.Spec{
		"only one of":      {Members: 1, Launch: launch, External: true},
		"need Spec.Pod":    {Members: 1, Launch: launch, TrackPods: true},
		"never restarts":   {Members: 1, External: true, Suspend: true},
		"at most 50000":    {Members: 50_001, Pod: specOf(1).Pod, GatedStart: true},
		"Deadline -1ns":    {Members: 1, Launch: launch, Deadline: -1},
		"from 0 to 100000": {Members: -1, Launch: launch},
	} {
		inWorld(t, 1, func(t *testing.T, w *world) {
			w.spec = spec
			w.start()
			assert.Contains(t, w.after(0).Blocked, saying)
			require.ErrorIs(t, w.lastError(), podsteward.ErrInvalid)
			require.ErrorContains(t, w.lastError(), saying)
		})
	}
}

func TestSpecFailEndsTheJobAndKeepsItsFinishedPods(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.start()
		w.play(0, podtest.Script{})
		w.after(time.Minute)
		w.edit(func() { w.spec.Fail = &lifecycle.Cause{Reason: "OverBudget"} })
		status := w.after(time.Second)
		assert.Equal(t, lifecycle.Failed, status.State)
		assert.Equal(t, "OverBudget", status.Reason)
		assert.Len(t, w.pods(), 1)
	})
}

func TestRetryIsAskedAboutALaunchAndStartsFromWhatAnAdoptionHasSpent(t *testing.T) {
	inWorld(t, 0, func(t *testing.T, w *world) {
		w.script = func(int, int) podtest.Script { return isPreempted }
		pod := template.DeepCopy()
		pod.Name = "theirs"
		require.NoError(t, grouping.Scheme{}.Stamp(pod, grouping.Submission{Job: job, ID: "old"}, "0"))
		_, err := w.cluster.CoreV1().Pods(job.Namespace).Create(t.Context(), pod, metav1.CreateOptions{})
		require.NoError(t, err)
		w.spec = podsteward.Spec{
			Members: 1, Adopt: &podsteward.Adoption{SubmissionID: "old", Spent: lifecycle.Retries{User: 5}},
			Launch: func(context.Context, grouping.Submission) error { return errors.New("no luck") },
			Retry: func(f podsteward.Fault) podsteward.Retry {
				assert.Equal(t, f.Issue.Kind == "LaunchFailed", f.Member.Index == -1 && f.Pod == nil)
				return podsteward.Retry{Again: f.Spent.User < 7, Charge: lifecycle.Retries{User: 1}}
			},
		}
		w.start()
		status := w.after(time.Hour)
		assert.Equal(t, "LaunchFailed", status.Reason)
		assert.Equal(t, int32(3), status.Attempt)
	})
}
