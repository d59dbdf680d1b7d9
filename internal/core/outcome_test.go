package core_test

import (
	"testing"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/lifecycle"
)

var (
	delivers = members.Options{HasOutcome: true}
	owed     = lifecycle.Status{State: lifecycle.Succeeded, OutcomeUndelivered: true}
)

func TestTheOutcome(t *testing.T) {
	check(t, []row{
		{
			name:    "is owed from the first record",
			options: delivers, listed: true,
			want: "write Submission=s2 State=Pending OutcomeUndelivered=true Members=2",
		},
		{
			name:   "is owed for a run that was under way",
			status: running, options: delivers, pods: healthy,
			want: "write OutcomeUndelivered=true",
		},
		{
			name:   "is not owed for a run that had ended",
			status: lifecycle.Status{State: lifecycle.Succeeded}, options: delivers,
			want: "nothing",
		},
		{
			name:   "is not delivered before the pods are gone",
			status: lifecycle.Status{State: lifecycle.Aborting, OutcomeUndelivered: true}, options: delivers, pods: healthy, listed: true,
			want: "delete 0 1",
		},
		{
			name:   "is delivered",
			status: owed, options: delivers,
			want: "deliver",
		},
		{
			name:   "is then recorded as delivered",
			status: owed, options: delivers, notes: members.Notes{Delivered: true},
			want: "write OutcomeUndelivered=false",
		},
		{
			name:   "holds a rerun back",
			status: owed, spec: members.Spec{Rerun: true, Revision: 1}, options: delivers,
			want: "deliver",
		},
		{
			name: "holds Finalize back",
			call: members.Finalize, status: owed, options: delivers, listed: true, step: members.Step{Stopped: members.Delivering, Failure: "503"},
			want: `write Blocked="503"`,
		},
		{
			name:   "says so if there is no hook",
			status: owed,
			want:   `write Blocked="The outcome has yet to be delivered, and this controller has no Hooks.Outcome."`,
		},
	})
}
