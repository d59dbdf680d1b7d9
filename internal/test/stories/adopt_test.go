package stories

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

func TestAdoptingARunningJobDeletesNothingAndStartsNothing(t *testing.T) {
	for _, launches := range []bool{false, true} {
		inWorld(t, 2, func(t *testing.T, w *world) {
			w.createTheirs("a", "theirs", "0")
			w.createTheirs("b", "theirs", "1")
			w.createTheirs("leftover", "older", "0")
			launched := func() []string { return nil }
			if launches {
				launched = w.launchWith(w.createsMembers(2))
			}
			w.spec.Revision, w.spec.Adopt = 7, &podsteward.Adoption{SubmissionID: "theirs"}
			w.start()
			w.after(time.Hour)
			w.start()
			status := w.after(time.Hour)
			assert.Equal(t, []string{"1 Running"}, w.history())
			assert.Equal(t, "theirs", status.Submission)
			assert.Equal(t, int64(7), status.Revision)
			assert.Len(t, w.pods(), 3)
			assert.Empty(t, launched())

			require.NoError(t, w.cluster.Play(job.Namespace, "b", preempted))
			status = w.after(time.Minute)
			assert.Equal(t, lifecycle.Running, status.State)
			assert.Equal(t, int32(2), status.Attempt)
			assert.Len(t, w.pods(), 2, "the next attempt is the Steward's own")
		})
	}
}

func TestPodsWithNoSubmissionLabelAreAdoptedAndGoWithTheirAttempt(t *testing.T) {
	for _, launches := range []bool{false, true} {
		inWorld(t, 2, func(t *testing.T, w *world) {
			w.createTheirs("a", "", "0")
			w.createTheirs("b", "", "1")
			if launches {
				w.launchWith(w.createsMembers(2))
			}
			w.spec.Adopt = &podsteward.Adoption{}
			w.start()
			w.after(time.Hour)
			w.start()
			adopted := w.after(time.Hour)
			assert.Equal(t, []string{"1 Running"}, w.history())
			assert.Zero(t, w.count("delete pods")+w.count("create pods"))
			assert.Equal(t, "unlabeled", adopted.Submission)
			assert.Len(t, w.Pods(grouping.Submission{Job: job, ID: adopted.Submission}, w.spec), 2)

			require.NoError(t, w.cluster.Play(job.Namespace, "b", preempted))
			status := w.after(time.Minute)
			assert.Equal(t, lifecycle.Running, status.State)
			assert.Equal(t, int32(2), status.Attempt)
			assert.Len(t, w.pods(), 2)
			assert.Len(t, w.Pods(grouping.Submission{Job: job, ID: status.Submission}, w.spec), 2)
		})
	}
}

func TestAnEndedJobWithNoSubmissionLabelKeepsItsPodsForTheRetention(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.script = always(podtest.Script{})
		w.createTheirs("a", "", "0")
		time.Sleep(time.Minute)
		w.spec.Adopt = &podsteward.Adoption{State: lifecycle.Succeeded}
		w.start()
		assert.Equal(t, lifecycle.Succeeded, w.after(30*time.Minute).State)
		assert.Len(t, w.pods(), 1)
		w.after(time.Hour)
		assert.Empty(t, w.pods())
	})
}

func TestPodsAreThoseOfOneSubmission(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.script = func(_, member int) podtest.Script { return []podtest.Script{runs, badImage, runs}[member] }
		w.createTheirs("c", "theirs", "0")
		w.createTheirs("b", "theirs", "1")
		w.createTheirs("a", "theirs", "2")
		w.createTheirs("leftover", "older", "0")
		w.opts.ObserveOnly, w.spec.Adopt = true, &podsteward.Adoption{SubmissionID: "theirs"}
		w.start()
		w.after(time.Minute)
		var got []string
		for _, pod := range w.Pods(grouping.Submission{Job: job, ID: "theirs"}, w.spec) {
			got = append(got, fmt.Sprintf("%s %d %s", pod.Pod.Name, pod.Member, pod.Issue.Kind))
		}
		assert.Equal(t, []string{"a -1 ", "b 1 BadImage", "c 0 "}, got)
		assert.Empty(t, w.Pods(grouping.Submission{Job: job}, w.spec), "a job with no record has no current pods")
		assert.Len(t, w.Pods(grouping.Submission{Job: job}, podsteward.Spec{External: true}), 4)
	})
}

func TestAnAdoptionThatCannotBeMadeSaysSoAndChangesNothing(t *testing.T) {
	for saying, adoption := range map[string]podsteward.Adoption{
		`no pod of the job has the submission ID "typo"`: {SubmissionID: "typo"},
		`pod a has the submission ID "theirs"`:           {},
		"its ID is empty":                                {State: lifecycle.Succeeded},
		"not a valid label value":                        {SubmissionID: "a b"},
		`state "Failing"`:                                {SubmissionID: "theirs", State: lifecycle.Failing},
	} {
		inWorld(t, 1, func(t *testing.T, w *world) {
			w.createTheirs("a", "theirs", "0")
			w.spec.Adopt = &adoption
			w.start()
			assert.Zero(t, w.after(time.Minute))
			require.ErrorIs(t, w.lastError(), podsteward.ErrInvalid)
			require.ErrorContains(t, w.lastError(), saying)
			require.NotErrorIs(t, w.lastError(), podsteward.ErrNothingToAdopt, "starting afresh would delete the pod")
			assert.Zero(t, w.count("delete pods")+w.count("create pods"))
		})
	}
}

func TestAJobWithNoPodToAdoptCanStartAfresh(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.spec.Adopt = &podsteward.Adoption{SubmissionID: "theirs"}
		w.start()
		assert.Zero(t, w.after(time.Minute))
		require.ErrorIs(t, w.lastError(), podsteward.ErrNothingToAdopt)
		require.ErrorIs(t, w.lastError(), podsteward.ErrInvalid)

		w.edit(func() { w.spec.Adopt = nil })
		assert.Equal(t, lifecycle.Running, w.after(time.Minute).State)
	})
}

func TestAJobThatHadEndedIsAdoptedAsItIs(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.opts.Hooks.Outcome = func(context.Context, grouping.Job, lifecycle.Status) error { t.Error("it ended elsewhere"); return nil }
		since := time.Now().Add(-time.Hour)
		w.spec.Adopt = &podsteward.Adoption{SubmissionID: "theirs", State: lifecycle.Failed, Since: since}
		w.start()
		status := w.after(time.Hour)
		assert.Equal(t, lifecycle.Failed, status.State)
		assert.True(t, status.Since.Time.Equal(since))
		assert.Empty(t, w.pods())
	})
}

func (w *world) external() {
	w.spec.Pod, w.spec.External = nil, true
	for _, name := range []string{"0", "1", "2"} {
		w.createTheirs("pod-"+name, "", name)
	}
}

func TestOfAnExternalJobOnlyPodsWithAnIssueAreDeletedEachAfterItsEvidence(t *testing.T) {
	inWorld(t, 3, func(t *testing.T, w *world) {
		var saved []string
		w.opts.Hooks.Evidence = func(_ context.Context, i podsteward.Incident) error {
			assert.Zero(t, w.count("delete pods"))
			w.locked(func() { saved = append(saved, i.PodName) })
			return nil
		}
		w.script = func(_, member int) podtest.Script { return []podtest.Script{runs, silent, silent}[member] }
		w.external()
		w.start()
		status := w.after(24 * time.Hour)
		assert.Equal(t, []string{"1 Pending", "1 Running", "1 Failing", "1 Failed"}, w.history(), "it never restarts")
		assert.True(t, status.Retryable)
		assert.ElementsMatch(t, []string{"pod-1", "pod-2"}, saved)

		_, err := w.Resubmit(t.Context(), job, status.CurrentRun(), "")
		require.ErrorIs(t, err, lifecycle.ErrBackward)
		w.edit(func() { w.finalize = true })
		assert.True(t, w.lastResult().Finalized)
		require.Len(t, w.pods(), 1)
		assert.Equal(t, "pod-0", w.pods()[0].Name)
	})
}

func TestAnExternalJobSaysWhatItWaitsForAndAnAbortDeletesItsPods(t *testing.T) {
	inWorld(t, 4, func(t *testing.T, w *world) {
		w.external()
		w.start()
		w.edit(func() { w.spec.Revision++ })
		status := w.after(time.Hour)
		assert.Equal(t, "Waiting for the pods of 1 of 4 members to appear.", status.Blocked)
		assert.Equal(t, int32(1), status.Attempt)
		w.abort()
		assert.Equal(t, lifecycle.Aborted, w.after(time.Minute).State)
		assert.Empty(t, w.pods())
	})
}
