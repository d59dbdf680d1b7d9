package lifecycle_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/lifecycle"
)

var (
	epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

	start    = lifecycle.Open{Members: 4, Revision: 1}
	preempt  = lifecycle.Restart{Submission: "s1", Charge: lifecycle.Retries{Infrastructure: 1}}
	reopen   = lifecycle.Open{From: lifecycle.Restarting, Submission: "s1", Members: 4, Revision: 1}
	abort    = lifecycle.Abort{}
	resubmit = lifecycle.Resubmit{}
)

func report(state lifecycle.State) lifecycle.Report {
	return lifecycle.Report{Submission: "s1", State: state}
}

// next applies one event. Attempt n gets the submission ID "s<n>".
func next(s lifecycle.Status, event lifecycle.Event) (lifecycle.Status, error) {
	return lifecycle.Transition(s, event, epoch, fmt.Sprint("s", s.Attempt+1))
}

func after(t *testing.T, events ...lifecycle.Event) lifecycle.Status {
	t.Helper()
	var s lifecycle.Status
	for _, event := range events {
		var err error
		s, err = next(s, event)
		require.NoError(t, err, "%#v", event)
	}
	return s
}

type story = []lifecycle.Event

func TestEventsOutOfTurnAreRefusedWithTheCurrentStatus(t *testing.T) {
	for name, c := range map[string]struct {
		before story
		event  lifecycle.Event
		want   error
	}{
		"success after an abort":              {story{start, abort}, report(lifecycle.Succeeded), lifecycle.ErrBackward},
		"failure after success":               {story{start, report(lifecycle.Succeeded)}, report(lifecycle.Failed), lifecycle.ErrBackward},
		"Aborted without an abort":            {story{start}, report(lifecycle.Aborted), lifecycle.ErrBackward},
		"abort after a decision":              {story{start, report(lifecycle.Failing)}, abort, lifecycle.ErrBackward},
		"Pending after Running":               {story{start, report(lifecycle.Running)}, report(lifecycle.Pending), lifecycle.ErrBackward},
		"an outcome during a restart":         {story{start, preempt}, report(lifecycle.Failed), lifecycle.ErrBackward},
		"a restart during an abort":           {story{start, abort}, preempt, lifecycle.ErrBackward},
		"reopening after an abort":            {story{start, preempt, abort}, reopen, lifecycle.ErrBackward},
		"a resubmit during an abort":          {story{start, abort}, resubmit, lifecycle.ErrBackward},
		"a resume that would skip a teardown": {story{start, preempt}, lifecycle.Open{From: lifecycle.Suspended, Submission: "s1", Members: 1, Revision: 1}, lifecycle.ErrBackward},
		"an earlier submission's report":      {story{start, preempt, reopen}, report(lifecycle.Failed), lifecycle.ErrStale},
		"an earlier submission's restart":     {story{start, preempt, reopen}, preempt, lifecycle.ErrStale},
		"an earlier run's abort":              {story{start, resubmit}, abort, lifecycle.ErrStale},
		"an earlier incarnation's abort":      {story{start}, lifecycle.Abort{Run: lifecycle.RunRef{Incarnation: "old", Number: 1}}, lifecycle.ErrStale},
		"a deleted job's abort":               {nil, lifecycle.Abort{Run: lifecycle.RunRef{Incarnation: "old", Number: 1}}, lifecycle.ErrNoRecord},
		"a resubmit of nothing":               {nil, resubmit, lifecycle.ErrNoRecord},
		"a lower revision":                    {story{start, lifecycle.Restart{Submission: "s1", Revision: 2}}, reopen, lifecycle.ErrStale},
		"progress after a decision":           {story{start, abort}, lifecycle.Progress{Submission: "s1", Created: []int{0}}, lifecycle.ErrBackward},
		"what blocked an earlier state":       {story{start, abort}, lifecycle.Block{Submission: "s1", State: lifecycle.Pending, Message: "x"}, lifecycle.ErrStale},
		"blaming a member that has finished": {
			story{start, lifecycle.Progress{Submission: "s1", Finished: []int{2}}},
			lifecycle.Restart{Submission: "s1", Cause: lifecycle.Cause{Pod: "p-2", Member: 2}}, lifecycle.ErrStale,
		},
	} {
		t.Run(name, func(t *testing.T) {
			before := after(t, c.before...)
			got, err := next(before, c.event)
			require.ErrorIs(t, err, c.want)
			var refusal *lifecycle.RefusedError
			require.ErrorAs(t, err, &refusal)
			assert.Equal(t, before, refusal.Current)
			assert.Equal(t, before, got)
		})
	}
}

func TestNonsenseIsInvalid(t *testing.T) {
	for _, event := range (story{
		nil,
		lifecycle.Open{},
		lifecycle.Open{Members: lifecycle.MaxMembers + 1},
		lifecycle.Open{Members: 1, Revision: -1},
		lifecycle.Open{Members: 1, Submission: "mine"},
		lifecycle.Open{Members: 1, From: lifecycle.Running},
		lifecycle.Report{State: lifecycle.Running},
		report("Completed"),
		report(lifecycle.Aborting),
		lifecycle.Progress{Submission: "s1", Created: []int{4}},
		lifecycle.Progress{Submission: "s1", Finished: []int{-1}},
		lifecycle.Restart{Submission: "s1", Charge: lifecycle.Retries{User: -1}},
		lifecycle.Abort{Run: lifecycle.RunRef{Number: -1}},
	}) {
		_, err := next(after(t, start), event)
		assert.ErrorIs(t, err, lifecycle.ErrInvalid, "%#v", event)
	}
}

func TestAnAbortWinsAgainstAStartInFlight(t *testing.T) {
	assert.Equal(t, lifecycle.Aborting, after(t, abort, start).State)
	assert.Equal(t, lifecycle.Aborting, after(t, start, abort).State)
}

func TestOneSubmissionIsChargedOnce(t *testing.T) {
	s := after(t, start, preempt, preempt, reopen)
	assert.Equal(t, lifecycle.Retries{Infrastructure: 1}, s.Retries)
	assert.Equal(t, int32(2), s.Attempt)
}

func TestAResubmitStartsOneRunWithFreshBudgets(t *testing.T) {
	s := after(t, start, preempt, resubmit, resubmit, reopen, resubmit)
	assert.Equal(t, lifecycle.RunRef{Incarnation: "s1", Number: 2}, s.CurrentRun())
	assert.Equal(t, lifecycle.Pending, s.State)
	assert.Zero(t, s.Retries)
}

func TestTheDecidingCauseOutlivesTheTeardown(t *testing.T) {
	s := after(t, start,
		lifecycle.Report{Submission: "s1", State: lifecycle.Failing, Cause: lifecycle.Cause{Reason: "Failed", Message: "exit 1\x1b[2J"}},
		lifecycle.Block{Submission: "s1", State: lifecycle.Failing, Message: "waiting"},
		lifecycle.Report{Submission: "s1", State: lifecycle.Failed, Cause: lifecycle.Cause{Reason: "Later"}})
	assert.Equal(t, "Failed", s.Reason)
	assert.Contains(t, s.Message, "exit 1")
	assert.NotContains(t, s.Message, "\x1b")
	assert.Empty(t, s.Blocked)
}

func TestABackoffIsNeverCutShort(t *testing.T) {
	s := after(t, start, lifecycle.Restart{Submission: "s1", NotBefore: epoch.Add(time.Millisecond)})
	assert.Equal(t, time.Second, s.NotBefore.Sub(epoch))
}

func TestANewlyCreatedMemberEndsARefusal(t *testing.T) {
	refused := lifecycle.Progress{Submission: "s1", Created: []int{0}, CreateRefused: true}
	s, err := lifecycle.Transition(after(t, start, refused), refused, epoch.Add(time.Hour), "id")
	require.NoError(t, err)
	assert.True(t, s.CreateRefusedSince.Time.Equal(epoch))
	s, err = next(s, lifecycle.Progress{Submission: "s1", Created: []int{1}})
	require.NoError(t, err)
	assert.Zero(t, s.CreateRefusedSince)
}

func TestTheLargestRecordStaysUnder64KiB(t *testing.T) {
	progress := lifecycle.Progress{Submission: "s1"}
	for i := 0; i+2 < lifecycle.MaxMembers; i += 4 {
		progress.Created, progress.Finished = append(progress.Created, i), append(progress.Finished, i+2)
	}
	text := strings.Repeat("<", 100_000) // six bytes each in JSON
	s := after(t, lifecycle.Open{Members: lifecycle.MaxMembers}, progress,
		lifecycle.Restart{Submission: "s1", Cause: lifecycle.Cause{Reason: text, Message: text, Pod: text}},
		lifecycle.Block{Submission: "s1", State: lifecycle.Restarting, Message: text})
	stored, err := json.Marshal(s)
	require.NoError(t, err)
	assert.Less(t, len(stored), 64<<10)
	assert.Equal(t, lifecycle.MaxMembers/2, s.Created.Len())
}

func TestConditionsMirrorTheState(t *testing.T) {
	conditions := []metav1.Condition{{Type: "Theirs", Status: metav1.ConditionTrue}}
	holding := func(events ...lifecycle.Event) map[string]string {
		after(t, events...).SetConditions(&conditions, 7)
		reasons := map[string]string{}
		for _, c := range conditions {
			if c.Status == metav1.ConditionTrue {
				reasons[c.Type] = c.Reason
			}
		}
		return reasons
	}
	assert.Equal(t, map[string]string{"Theirs": "", "Running": "Running"}, holding(start, report(lifecycle.Running)))
	assert.Equal(t, map[string]string{"Theirs": ""}, holding(start, abort))
	assert.Equal(t, map[string]string{"Theirs": "", "Aborted": "AbortRequested", "Finished": "AbortRequested"},
		holding(start, abort, report(lifecycle.Aborted)))
	assert.Equal(t, map[string]string{"Theirs": "", "Failed": "Failed", "Finished": "Failed"},
		holding(start, lifecycle.Report{Submission: "s1", State: lifecycle.Failed, Cause: lifecycle.Cause{Reason: "not one word"}}))
}

func TestAPlaceholderIsNoRecordButToAnAbortOrABlock(t *testing.T) {
	placeholder := after(t, start)
	placeholder.Members, placeholder.Blocked = 0, "The spec cannot be followed."
	require.True(t, placeholder.IsPlaceholder())

	for _, event := range []lifecycle.Event{report(lifecycle.Failed), preempt, resubmit} {
		s, err := next(placeholder, event)
		require.ErrorIs(t, err, lifecycle.ErrNoRecord)
		assert.Equal(t, placeholder, s)
	}
	opened, err := next(placeholder, start)
	require.NoError(t, err)
	assert.Equal(t, after(t, start), opened)
	aborted, err := next(placeholder, abort)
	require.NoError(t, err)
	assert.Equal(t, lifecycle.Aborting, aborted.State)
}
