package core_test

import (
	"testing"
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

var (
	gates    = members.Spec{GatedStart: true}
	twoGated = pods(pod(0, gated), pod(1, gated))
)

func overQuota(announced issues.Action) members.Notes {
	notes := refusal(now, announced)
	notes.Refusal.Quota = true
	return notes
}

func TestGates(t *testing.T) {
	check(t, []row{
		{
			name:   "stay while a member has no pod",
			status: lifecycle.Status{State: lifecycle.Pending, Version: 2, Created: "0"}, spec: gates, pods: pods(pod(0, gated)),
			want: "create 1",
		},
		{
			name:   "stay until the pods are recorded",
			status: lifecycle.Status{State: lifecycle.Pending, Version: 2, Created: "0"}, spec: gates, pods: twoGated,
			want: "write Created=0-1",
		},
		{
			name:   "are then lifted",
			status: lifecycle.Status{State: lifecycle.Pending, Version: 2, Created: "0-1"}, spec: gates, pods: twoGated,
			want: "lift 0 1",
		},
		{
			name:   "do not wait for a member that is held back",
			status: lifecycle.Status{State: lifecycle.Pending, Version: 2, Created: "0"}, spec: gates, pods: pods(pod(0, gated)), then: heldBack(1),
			want: "lift 0",
		},
		{
			name:   "are lifted once the spec has none",
			status: lifecycle.Status{State: lifecycle.Pending, Version: 2, Created: "0"}, pods: pods(pod(0, gated)),
			want: "lift 0",
		},
		{
			name:   "are not lifted on a stale spec",
			status: lifecycle.Status{State: lifecycle.Pending, Version: 2, Revision: 1, Created: "0-1"}, spec: gates, pods: twoGated,
			want: "wake in 1m0s",
		},
		{
			name:   "are recorded as lifted",
			status: lifecycle.Status{State: lifecycle.Running, Version: 2, Created: "0-1"}, spec: gates, pods: pods(pod(0, lifted), pod(1, lifted)),
			want: "write GateLifted=0-1",
		},
		{
			name:   "of a replacement wait for no other",
			status: lifecycle.Status{State: lifecycle.Running, Members: 3, Created: "0-1", GateLifted: "0", Replacements: "1/0/1=1-2"},
			spec:   gates, pods: pods(pod(0), pod(1, replacement, gated)), listed: true,
			want: "lift 1-1",
		},
	})
}

func TestAGatedPodOfALiftedMember(t *testing.T) {
	check(t, []row{
		{
			name:   "is read, as the informer may be behind",
			status: lifecycle.Status{State: lifecycle.Running, Created: "0-1", GateLifted: "0-1"}, spec: gates, pods: pods(pod(0, gated), pod(1)),
			want: "get 0",
		},
		{
			name:   "is a late create, and the member's own pod has vanished",
			status: lifecycle.Status{State: lifecycle.Running, Created: "0-1", GateLifted: "0-1"}, spec: gates, pods: pods(pod(0, gated), pod(1)), listed: true,
			want: "write State=Restarting Reason=Vanished Pod=0 Retries={0 1} NotBefore=5s",
		},
	})
}

func TestAGangThatAQuotaLetInPartly(t *testing.T) {
	check(t, []row{
		{
			name:   "gives its pods back at no cost",
			status: lifecycle.Status{State: lifecycle.Pending, Version: 2, Created: "0"}, spec: gates, pods: pods(pod(0, gated)), notes: overQuota(issues.ActionWait),
			listed: true,
			want:   "write State=Restarting Reason=CreateRefused NotBefore=2s CreateRefusedSince=0s",
		},
		{
			name:   "first looks for a gate that a peer has lifted",
			status: lifecycle.Status{State: lifecycle.Pending, Version: 2, Created: "0"}, spec: gates, pods: pods(pod(0, gated)), notes: overQuota(issues.ActionWait),
			want: "list",
		},
		{
			name:   "keeps them once any has been lifted",
			status: lifecycle.Status{State: lifecycle.Running, Created: "0", GateLifted: "0"}, spec: gates, pods: pods(pod(0)), notes: overQuota(issues.ActionWait),
			want: `write Blocked="No." CreateRefusedSince=0s`,
		},
		{
			name:   "keeps them if the refusal is no quota's",
			status: lifecycle.Status{State: lifecycle.Pending, Version: 2, Created: "0"}, spec: gates, pods: pods(pod(0, gated)), notes: refusal(now, issues.ActionWait),
			want: `write Blocked="No." CreateRefusedSince=0s`,
		},
		{
			name:   "carries the create deadline into its next attempt",
			status: lifecycle.Status{State: lifecycle.Restarting, Version: 2, CreateRefusedSince: stamp(-time.Minute)}, spec: gates, listed: true,
			want: "write Attempt=2 Submission=s2 State=Pending",
		},
		{
			name:   "fails at that deadline",
			status: lifecycle.Status{State: lifecycle.Pending, Version: 2, CreateRefusedSince: stamp(-30 * time.Minute)},
			spec:   gates, pods: pods(pod(0, gated)), notes: overQuota(issues.ActionFail),
			want: "write State=Failing Reason=CreateRefused Retryable=true Created=0 CreateRefusedSince=",
		},
	})
}
