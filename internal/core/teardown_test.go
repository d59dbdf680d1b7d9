package core_test

import (
	"testing"
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/teardown"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/lifecycle"
)

var bothDone = pods(pod(0, succeeded), pod(1, succeeded))

func unanswered(at time.Time) func(*members.Table) {
	return func(table *members.Table) { table.Unanswered(pod(0).Name, at) }
}

func stuckFor(d time.Duration) members.Notes {
	return members.Notes{WaitingSince: ago(d), List: members.List{At: now}}
}

var overdue = lifecycle.Status{State: lifecycle.Aborting, Members: 1, Created: "0", Blocked: "0 of 1 pods gone; 1 overdue, waiting for the kubelet of node node (if it is down for good, delete the Node or taint it out-of-service)"}

func TestATeardown(t *testing.T) {
	check(t, []row{
		{
			name:   "begins with a list",
			status: aborting, pods: healthy,
			want: "list",
		},
		{
			name:   "deletes a batch at a time",
			status: aborting, pods: healthy, listed: true, step: members.Step{Batch: 1},
			want: "delete 0",
		},
		{
			name:   "ends with a list",
			status: lifecycle.Status{State: lifecycle.Aborting, PodOrigin: origin.External}, notes: members.Notes{List: members.List{At: ago(time.Second)}},
			want: "list",
		},
		{
			name:   "then writes the outcome",
			status: aborting, listed: true,
			want: "write State=Aborted",
		},
		{
			name:   "does not take a failed list for an empty one",
			status: lifecycle.Status{State: lifecycle.Aborting, PodOrigin: origin.External}, step: members.Step{Stopped: members.Listing},
			want: `write Blocked="Confirming that the pods are gone."`,
		},
		{
			name:   "reads by name what may have lost its labels",
			status: aborting, notes: members.Notes{List: members.List{At: now, Fresh: true}}, then: listMissesAll,
			want: "get 0 1",
		},
		{
			name:   "waits for a create that got no answer",
			status: aborting, listed: true, then: unanswered(now),
			want: `write Blocked="Waiting to learn whether unanswered create requests (1) took effect."`,
		},
		{
			name:   "needs no list once the informer shows every pod finished",
			status: lifecycle.Status{State: lifecycle.Succeeding, Created: "0-1", Finished: "0-1"}, pods: bothDone,
			want: "write State=Succeeded",
		},
		{
			name:   "needs one if a member's name is free",
			status: lifecycle.Status{State: lifecycle.Succeeding, Created: "0-1", Finished: "0-1"}, pods: bothDone[:1],
			want: "list",
		},
		{
			name:   "can end with pods that have stopped",
			status: aborting, options: members.Options{Teardown: teardown.Policy{UntilStopped: true}}, pods: pods(pod(0, failed, terminating(0))), listed: true,
			want: "write State=Aborted",
		},
	})
}

func TestAStuckTeardownIsCheckedAgain(t *testing.T) {
	check(t, []row{
		{
			name:   "after 30 seconds",
			status: overdue, pods: pods(pod(0, terminating(-time.Second))), notes: stuckFor(0),
			want: "wake in 30s",
		},
		{
			name:   "then more rarely",
			status: overdue, pods: pods(pod(0, terminating(-time.Second))), notes: stuckFor(10 * time.Minute),
			want: "wake in 5m0s",
		},
		{
			name:   "at most 15 minutes apart",
			status: overdue, pods: pods(pod(0, terminating(-time.Second))), notes: stuckFor(24 * time.Hour),
			want: "wake in 15m0s",
		},
	})
}

func TestARestart(t *testing.T) {
	check(t, []row{
		{
			name:   "waits for its backoff",
			status: lifecycle.Status{State: lifecycle.Restarting, NotBefore: stamp(4 * time.Second)}, listed: true,
			want: "wake in 4s",
		},
		{
			name:   "opens a submission that inherits no progress",
			status: lifecycle.Status{State: lifecycle.Restarting, Created: "0-1", Finished: "0", Replacements: "1/0/1=0"}, listed: true,
			want: "write Attempt=2 Submission=s2 State=Pending Created= Finished= Replacements= LastEpoch=0",
		},
		{
			name:   "needs no backoff to suspend",
			status: lifecycle.Status{State: lifecycle.Restarting, NotBefore: stamp(time.Hour)}, spec: members.Spec{Suspend: true}, listed: true,
			want: "write Attempt=2 Submission=s2 State=Suspended NotBefore=",
		},
		{
			name:   "opens nothing on a stale spec",
			status: lifecycle.Status{State: lifecycle.Restarting, Revision: 1}, listed: true,
			want: "wake in 1m0s",
		},
	})
}

func TestFinalize(t *testing.T) {
	check(t, []row{
		{
			name: "reads by name the pods of a job that has ended, and had no others",
			call: members.Finalize, status: ended,
			want: "get 0 1",
		},
		{
			name: "is done once nothing is left",
			call: members.Finalize, status: ended, listed: true,
			want: "finalized",
		},
		{
			name: "does without a record",
			call: members.Finalize, pods: pods(pod(0, earlier)), listed: true,
			want: "delete s0/0",
		},
	})
}
