package core_test

import (
	"testing"
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/lifecycle"
)

var (
	tracks     = members.Spec{TrackPods: true}
	tracking   = lifecycle.Status{State: lifecycle.Running, Version: 2, Created: "0-1"}
	oneDeleted = pods(pod(0, tracked, terminating(-time.Minute)), pod(1, tracked))
)

func TestTheFinalizer(t *testing.T) {
	check(t, []row{
		{
			name:   "stays until the result is recorded",
			status: tracking, spec: tracks, pods: pods(pod(0, tracked, succeeded), pod(1, tracked)),
			want: "write Finished=0",
		},
		{
			name:   "even if it is overdue",
			status: tracking, spec: tracks, pods: pods(pod(0, tracked, succeeded, terminating(time.Hour)), pod(1, tracked)), seenFor: 2 * time.Minute,
			want: "write Finished=0",
		},
		{
			name:   "then comes off",
			status: lifecycle.Status{State: lifecycle.Running, Version: 2, Created: "0-1", Finished: "0"}, spec: tracks, pods: pods(pod(0, tracked, succeeded), pod(1, tracked)),
			want: "release 0",
		},
		{
			name:   "comes off before the outcome",
			status: lifecycle.Status{State: lifecycle.Succeeding, Version: 2, Created: "0-1", Finished: "0-1"}, spec: tracks, pods: pods(pod(0, succeeded), pod(1, tracked, succeeded)),
			want: "release 1",
		},
		{
			name:   "comes off once tracking is turned off",
			status: tracking, pods: pods(pod(0, tracked), pod(1)),
			want: "release 0",
		},
		{
			name:   "stays for a stale spec",
			status: lifecycle.Status{State: lifecycle.Running, Version: 2, Revision: 1, Created: "0-1"}, pods: pods(pod(0, tracked), pod(1)),
			want: "wake in 1m0s",
		},
		{
			name:   "waits for a failing hook",
			status: tracking, spec: tracks, options: savesEvidence, pods: oneDeleted, seenFor: 59 * time.Second,
			listed: true, step: members.Step{Stopped: members.SavingEvidence, Failure: "Disk full."},
			want: `write Blocked="Disk full."`,
		},
		{
			name:   "for a minute at most",
			status: tracking, spec: tracks, options: savesEvidence, pods: oneDeleted, seenFor: time.Minute,
			listed: true, step: members.Step{Stopped: members.SavingEvidence, Failure: "Disk full."},
			want: "release 0",
		},
	})
}

func TestRelease(t *testing.T) {
	check(t, []row{
		{
			name: "frees the pods of a job with no record",
			call: members.Release, pods: pods(pod(0, earlier, tracked), pod(1, earlier)),
			want: "release s0/0",
		},
		{
			name: "deletes those behind the gate, and no others",
			call: members.Release, pods: pods(pod(0, earlier, gated), pod(1, earlier)), listed: true,
			want: "delete s0/0",
		},
		{
			name: "leaves what a record still needs",
			call: members.Release, status: tracking, pods: pods(pod(0, tracked), pod(1, tracked, gated)), listed: true,
			want: "nothing",
		},
	})
}
