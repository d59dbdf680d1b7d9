package core_test

import (
	"testing"
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

func refusal(at time.Time, announced issues.Action) members.Notes {
	return members.Notes{Cleared: true, Refusal: members.Refusal{Message: "No.", At: at, Announced: announced}}
}

func refusedFor(d time.Duration) lifecycle.Status {
	return lifecycle.Status{State: lifecycle.Pending, Blocked: "No.", CreateRefusedSince: stamp(-d)}
}

func TestCreates(t *testing.T) {
	check(t, []row{
		{
			name:   "go a batch at a time",
			status: lifecycle.Status{State: lifecycle.Pending, Members: 5}, notes: cleared, step: members.Step{Batch: 3},
			want: "create 0 1 2",
		},
		{
			name:   "are recorded before the next batch",
			status: lifecycle.Status{State: lifecycle.Running, Members: 5}, notes: cleared, pods: healthy, step: members.Step{Batch: 2},
			want: "write Created=0-1",
		},
		{
			name:   "leave out a member that has its pod",
			status: lifecycle.Status{State: lifecycle.Running, Created: "0"}, pods: pods(pod(0)),
			want: "create 1",
		},
		{
			name:   "are sent again if they got no answer",
			status: pending, notes: cleared, then: func(t *members.Table) { t.Unanswered(pod(0).Name, now) },
			want: "create 0 1",
		},
		{
			name:   "wait while a decision is due",
			status: lifecycle.Status{State: lifecycle.Running, Created: "0"}, pods: pods(pod(0, badImage)),
			want: "list",
		},
	})
}

func TestAMemberThatIsHeldBack(t *testing.T) {
	check(t, []row{
		{
			name:   "holds back no other",
			status: pending, notes: cleared, then: heldBack(0),
			want: "create 1",
		},
		{
			name:   "shows in the status",
			status: lifecycle.Status{State: lifecycle.Running, Created: "0"}, pods: pods(pod(0)), then: heldBack(1),
			want: `write Blocked="Waiting for Spec.Pod, which holds back 1 of 2 members."`,
		},
	})
}

func TestARefusedCreate(t *testing.T) {
	check(t, []row{
		{
			name:   "is announced",
			status: pending, notes: refusal(now, ""),
			want: "announce refusal wait",
		},
		{
			name:   "starts the create deadline",
			status: pending, notes: refusal(now, issues.ActionWait),
			want: `write Blocked="No." CreateRefusedSince=0s`,
		},
		{
			name:   "waits as long as creates have been refused",
			status: refusedFor(8 * time.Second), notes: refusal(now, issues.ActionWait),
			want: "wake in 8s",
		},
		{
			name:   "later waits an eighth of that",
			status: refusedFor(16 * time.Minute), notes: refusal(now, issues.ActionWait),
			want: "wake in 2m0s",
		},
		{
			name:   "is tried once more at the deadline",
			status: refusedFor(29 * time.Minute), notes: refusal(now, issues.ActionWait),
			want: "wake in 1m0s",
		},
		{
			name:   "does not fail the job without that try",
			status: refusedFor(time.Hour), notes: refusal(ago(40*time.Minute), issues.ActionWait),
			want: "create 0 1",
		},
		{
			name:   "fails the job at the deadline",
			status: refusedFor(30 * time.Minute), notes: refusal(now, issues.ActionFail),
			want: "write State=Failing Reason=CreateRefused Blocked= Retryable=true CreateRefusedSince=",
		},
		{
			name:   "fails the job at once if the pod is invalid",
			status: pending, notes: members.Notes{Cleared: true, Refusal: members.Refusal{Message: "No.", At: now, Invalid: true, Announced: issues.ActionFail}},
			want: "write State=Failing Reason=InvalidPod",
		},
	})
}
