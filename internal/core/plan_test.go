package core_test

import (
	"errors"
	"testing"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/lifecycle"
)

var (
	running  = lifecycle.Status{State: lifecycle.Running, Created: "0-1"}
	pending  = lifecycle.Status{State: lifecycle.Pending}
	aborting = lifecycle.Status{State: lifecycle.Aborting, Created: "0-1"}
	cleared  = members.Notes{Cleared: true}
	healthy  = pods(pod(0), pod(1))
	errSpec  = errors.New("bad spec")
)

func TestAStepThatCannotGoOn(t *testing.T) {
	check(t, []row{
		{
			name:   "out of time, it asks to be woken at once",
			status: pending, notes: cleared, step: members.Step{OutOfTime: true},
			want: "wake in 0s",
		},
		{
			name:   "out of time, it still writes",
			status: running, pods: pods(pod(0, succeeded), pod(1)), step: members.Step{OutOfTime: true},
			want: "write Finished=0",
		},
		{
			name:   "work that failed is left to the caller's backoff, and shown",
			status: pending, notes: cleared, step: members.Step{Stopped: members.Creating, Failure: "500"},
			want: `write Blocked="500"`,
		},
		{
			name:   "after a failed write nothing is deleted",
			status: aborting, pods: healthy, listed: true, step: members.Step{Stopped: members.Writing},
			want: "nothing",
		},
		{
			name:   "after a failed write finalizers still come off",
			status: aborting, pods: pods(pod(0, tracked)), step: members.Step{Stopped: members.Writing},
			want: "release 0",
		},
	})
}

func TestObserveOnlyCallsHooks(t *testing.T) {
	check(t, []row{
		{
			name: "an issue is announced",
			call: members.Observe, pods: pods(pod(0, badImage)),
			want: "announce 0",
		},
		{
			name: "pods with no record are left alone",
			call: members.Observe, pods: pods(pod(0, tracked), pod(1, earlier)),
			want: "nothing",
		},
	})
}
