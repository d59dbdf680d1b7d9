package core_test

import (
	"testing"
	"time"

	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/teardown"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/lifecycle"
)

var forces = members.Options{Teardown: teardown.Policy{ForceAfter: ptr.To(time.Minute)}}

func TestWhileAJobRuns(t *testing.T) {
	check(t, []row{
		{
			name:   "a stray is read before it is deleted",
			status: running, pods: pods(pod(0), pod(1), pod(0, earlier)),
			want: "get s0/0",
		},
		{
			name:   "a stray is then deleted",
			status: running, pods: pods(pod(0), pod(1), pod(0, earlier)), listed: true,
			want: "delete s0/0",
		},
		{
			name:   "a late create for a finished member is deleted",
			status: lifecycle.Status{State: lifecycle.Running, Created: "0-1", Finished: "0"}, pods: healthy, listed: true,
			want: "delete 0",
		},
		{
			name:   "a finished member's own pod stays",
			status: lifecycle.Status{State: lifecycle.Running, Created: "0-1", Finished: "0"}, pods: pods(pod(0, succeeded), pod(1)), listed: true,
			want: "nothing",
		},
		{
			name:   "a pod that a member created stays",
			status: running, pods: pods(pod(0), pod(1), pod(7, named("executor"))), listed: true,
			want: "nothing",
		},
	})
}

func TestADelete(t *testing.T) {
	check(t, []row{
		{
			name:   "is not sent again within its TTL",
			status: lifecycle.Status{State: lifecycle.Aborting, Members: 1, Created: "0", Blocked: "0 of 1 pods gone; 1 within the grace period"},
			pods:   pods(pod(0)), listed: true, then: deletesSent,
			want: "wake in 30s",
		},
		{
			name:   "is not forced without the option",
			status: aborting, pods: pods(pod(0, terminating(-time.Hour))), listed: true,
			want: `write Blocked="1 of 2 pods gone; 1 overdue, waiting for the kubelet of node node (if it is down for good, delete the Node or taint it out-of-service)"`,
		},
		{
			name:   "is not forced early",
			status: lifecycle.Status{State: lifecycle.Aborted}, options: forces, pods: pods(pod(0, terminating(-time.Second))), listed: true,
			want: "wake in 59s",
		},
		{
			name:   "is forced when that is due",
			status: aborting, options: forces, pods: pods(pod(0, terminating(-time.Minute))), listed: true,
			want: "delete 0",
		},
	})
}

func TestAnExternalJobLoses(t *testing.T) {
	check(t, []row{
		{
			name:   "only the pods with an issue when it fails",
			status: lifecycle.Status{State: lifecycle.Failing, PodOrigin: origin.External, Members: 3, Created: "0-2", Pod: "a"},
			pods:   pods(pod(0, named("a"), badImage), pod(1, named("b"), badImage), pod(2, named("c"))), listed: true,
			want: "delete a b",
		},
		{
			name:   "no pod that has exited",
			status: lifecycle.Status{State: lifecycle.Failing, PodOrigin: origin.External, Created: "0-1", Pod: "a"},
			pods:   pods(pod(0, named("a"), failed), pod(1, named("b"))), listed: true,
			want: "write State=Failed",
		},
		{
			name: "no pod to Finalize once it has succeeded",
			call: members.Finalize, status: lifecycle.Status{State: lifecycle.Succeeded, PodOrigin: origin.External}, pods: pods(pod(0, named("a"))), listed: true,
			want: "finalized",
		},
		{
			name:   "every pod to an abort",
			status: lifecycle.Status{State: lifecycle.Aborting, PodOrigin: origin.External}, pods: pods(pod(0, named("a")), pod(9, named("z"))), listed: true,
			want: "delete a z",
		},
	})
}
