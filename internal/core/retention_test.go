package core_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/lifecycle"
)

var (
	ended     = lifecycle.Status{State: lifecycle.Succeeded, Created: "0-1", Finished: "0-1"}
	oneKept   = pods(pod(0, succeeded))
	aMinute   = members.Spec{Retention: time.Minute}
	inspected = lifecycle.Status{State: lifecycle.Failing, Created: "0-1", Pod: pod(0).Name, NotBefore: stamp(time.Hour)}
)

func TestAFinishedPod(t *testing.T) {
	check(t, []row{
		{
			name:   "stays through the teardown",
			status: lifecycle.Status{State: lifecycle.Failing, Created: "0-1"}, pods: oneFailed, listed: true,
			want: "delete 1",
		},
		{
			name:   "stays for the retention, to the next hundredth of it",
			status: ended, pods: oneKept,
			want: "wake in 58m12s",
		},
		{
			name:   "is listed before it goes",
			status: ended, spec: aMinute, pods: oneKept,
			want: "list",
		},
		{
			name:   "then goes",
			status: ended, spec: aMinute, pods: oneKept, listed: true,
			want: "delete 0",
		},
		{
			name:   "is not lost to a negative retention",
			status: ended, spec: members.Spec{Retention: -time.Hour, Err: errSpec}, pods: oneKept, listed: true,
			want: "wake in 58m12s; bad spec",
		},
		{
			name:   "stays until the outcome is delivered",
			status: owed, spec: aMinute, options: delivers, pods: oneKept, listed: true, step: members.Step{Stopped: members.Delivering},
			want: "nothing",
		},
		{
			name: "goes with Finalize",
			call: members.Finalize, status: ended, pods: oneKept, listed: true,
			want: "delete 0",
		},
		{
			name:   "goes with an abort",
			status: aborting, pods: oneKept, listed: true,
			want: "delete 0",
		},
	})
}

func exitedAgo(d time.Duration) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		exited(0)(p)
		p.Status.ContainerStatuses[0].State.Terminated.FinishedAt = stamp(-d)
	}
}

func TestAPodThatHasExitedAndLacksItsFinalPhase(t *testing.T) {
	check(t, []row{
		{
			name:   "holds the outcome back",
			status: lifecycle.Status{State: lifecycle.Succeeding}, pods: pods(pod(0, exitedAgo(89*time.Second))), listed: true,
			want: `write Blocked="Waiting for the final phase of pods whose containers have exited."`,
		},
		{
			name:   "for its grace period and a minute from the exit",
			status: lifecycle.Status{State: lifecycle.Succeeding}, pods: pods(pod(0, exitedAgo(90*time.Second))), listed: true,
			want: "write State=Succeeded",
		},
	})
}

func TestAPodThatIsHeldForInspection(t *testing.T) {
	check(t, []row{
		{
			name:   "outlasts its peers",
			status: inspected, pods: oneStuck, listed: true,
			want: "delete 1",
		},
		{
			name:   "holds the outcome back",
			status: inspected, pods: oneStuck[:1], listed: true,
			want: `write Blocked="Pod 0 is held for inspection until 2027-01-15T09:00:00Z."`,
		},
		{
			name: "goes with Finalize",
			call: members.Finalize, status: inspected, pods: oneStuck[:1], listed: true,
			want: "delete 0",
		},
	})
}
