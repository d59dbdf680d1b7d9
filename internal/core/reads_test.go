package core_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/lifecycle"
)

func removed(member int, edits ...func(*corev1.Pod)) func(*members.Table) {
	return func(table *members.Table) { table.Removed(pod(member, edits...)) }
}

func finalDelete(p *corev1.Pod) {
	p.DeletionTimestamp, p.DeletionGracePeriodSeconds = ptr.To(stamp(0)), ptr.To[int64](0)
}

func assumed(at time.Time) func(*members.Table) {
	return func(table *members.Table) { table.Assume(pod(1), at) }
}

func listMissesAll(table *members.Table) { table.Listed(nil, false, now, now) }

func TestALiveRead(t *testing.T) {
	check(t, []row{
		{
			name:   "settles a recorded member that the informer does not show",
			status: running, pods: pods(pod(0)),
			want: "get 1",
		},
		{
			name:   "is not made for a finished one",
			status: lifecycle.Status{State: lifecycle.Running, Created: "0-1", Finished: "1"}, pods: pods(pod(0)),
			want: "nothing",
		},
		{
			name:   "settles a pod that left the informer, and may only have lost its labels",
			status: running, pods: healthy, then: removed(1),
			want: "get 1",
		},
		{
			name:   "is not made after a pod's final delete",
			status: aborting, pods: pods(pod(1)), listed: true, then: removed(1, finalDelete),
			want: "write State=Aborted",
		},
		{
			name:   "waits for the informer to show a new pod",
			status: running, pods: pods(pod(0)), then: assumed(now),
			want: "wake in 1m0s",
		},
		{
			name:   "until the TTL",
			status: running, pods: pods(pod(0)), then: assumed(ago(time.Minute)),
			want: "get 1",
		},
		{
			name:   "is a list for many",
			status: lifecycle.Status{State: lifecycle.Running, Members: 5, Created: "0-4"},
			want:   "list",
		},
		{
			name:   "is a list for a launched pod, whose name is unknown",
			status: lifecycle.Status{State: lifecycle.Running, PodOrigin: origin.Launched, Created: "0-1", LaunchDeadline: stamp(0), LaunchDone: true},
			want:   "list",
		},
		{
			name:   "by name follows a list that missed the pod",
			status: lifecycle.Status{State: lifecycle.Running, Members: 3, Created: "0-2"}, then: listMissesAll,
			want: "get 0 1 2",
		},
		{
			name:   "of the namespace follows one that missed more than a batch",
			status: lifecycle.Status{State: lifecycle.Running, Members: 3, Created: "0-2"}, then: listMissesAll, step: members.Step{Batch: 2},
			want: "list namespace",
		},
	})
}
