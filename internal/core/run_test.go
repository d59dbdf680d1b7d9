package core_test

import (
	"testing"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/lifecycle"
)

var driver = members.Policy{Deciders: []int{0}}

func TestAJobSucceeds(t *testing.T) {
	check(t, []row{
		{
			name:   "once every member has",
			status: running, pods: pods(pod(0, succeeded), pod(1, succeeded)),
			want: "write State=Succeeding Finished=0-1",
		},
		{
			name:   "once its deciders have, whatever else is wrong",
			status: running, policy: driver, pods: pods(pod(0, succeeded), pod(1, evicted)),
			want: "write State=Succeeding Finished=0",
		},
		{
			name:   "though a finished pod is gone",
			status: lifecycle.Status{State: lifecycle.Running, Created: "0-1", Finished: "0"}, pods: pods(pod(1, succeeded)),
			want: "write State=Succeeding Finished=0-1",
		},
		{
			name:   "not by a follower's exit",
			status: running, policy: driver, pods: pods(pod(0), pod(1, failed)),
			want: "write Finished=1 Failed=1",
		},
		{
			name:   "not on a stale spec",
			status: lifecycle.Status{State: lifecycle.Running, Revision: 1, Created: "0-1"}, pods: pods(pod(0, succeeded), pod(1, succeeded)),
			want: "wake in 1m0s",
		},
		{
			name:   "not by itself if it has no members",
			status: lifecycle.Status{State: lifecycle.Running, Members: noMembers, PodOrigin: origin.External}, pods: pods(pod(0, succeeded)),
			want: "nothing",
		},
	})
}

func TestAJobSaysWhatItWaitsFor(t *testing.T) {
	check(t, []row{
		{
			name:   "a spec of another size",
			status: running, spec: members.Spec{Members: 3}, pods: healthy,
			want: `write Blocked="The spec cannot be followed: invalid: revision 0 started with 2 members and now has 3; raise the revision"`,
		},
		{
			name:   "a spec with another source of pods",
			status: running, spec: members.Spec{PodOrigin: origin.Launched}, pods: healthy,
			want: `write Blocked="The spec cannot be followed: invalid: the pods of revision 0 now have another source (Pod, Launch or External); raise the revision"`,
		},
		{
			name:   "external pods, after a while",
			status: lifecycle.Status{State: lifecycle.Pending, PodOrigin: origin.External},
			want:   `write Blocked="Waiting for the pods of 2 of 2 members to appear."`,
		},
		{
			name:   "a report",
			status: lifecycle.Status{State: lifecycle.Pending, Members: noMembers, PodOrigin: origin.External},
			want:   `write Blocked="Waiting for a pod, or for a report of the outcome."`,
		},
	})
}
