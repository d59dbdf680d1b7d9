package core_test

import (
	"testing"
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/lifecycle"
)

func adopting(state lifecycle.State) members.Spec {
	return members.Spec{Revision: 3, Adopt: &members.Adoption{SubmissionID: "s1", State: state, Since: ago(time.Hour)}}
}

func TestAdoption(t *testing.T) {
	check(t, []row{
		{
			name: "looks live first",
			spec: adopting(""), pods: healthy,
			want: "list",
		},
		{
			name: "records a launch that is done",
			spec: adopting(""), pods: healthy, listed: true,
			want: "write Submission=s1 State=Running Since=-1h0m0s Revision=3 Members=2 PodOrigin=Adopted AdoptedAt=0s LaunchDeadline=1m0s LaunchDone=true",
		},
		{
			name: "of no pod writes nothing",
			spec: adopting(""), pods: pods(pod(0, earlier)), listed: true,
			want: `invalid: Spec.Adopt: no pod of the job has the submission ID "s1"`,
		},
		{
			name: "of a job that has ended needs no pod, and owes no outcome",
			spec: adopting(lifecycle.Failed), options: members.Options{HasOutcome: true},
			want: "write Submission=s1 State=Failed Since=-1h0m0s Reason=Adopted Revision=3 Members=2 PodOrigin=Adopted AdoptedAt=0s LaunchDeadline=1m0s LaunchDone=true",
		},
		{
			name: "of a job that has ended keeps its outcome from an abort",
			spec: members.Spec{Abort: true, Adopt: &members.Adoption{SubmissionID: "s1", State: lifecycle.Succeeded}},
			want: "write Submission=s1 State=Succeeded Reason=Adopted Members=2 PodOrigin=Adopted AdoptedAt=0s LaunchDeadline=1m0s LaunchDone=true",
		},
		{
			name: "in the middle of a teardown is refused",
			spec: adopting(lifecycle.Failing),
			want: `invalid: Spec.Adopt: a job cannot be adopted in state "Failing"`,
		},
	})
}

func TestAnAdoptedJob(t *testing.T) {
	check(t, []row{
		{
			name:   "leaves other submissions' pods alone",
			status: lifecycle.Status{State: lifecycle.Running, PodOrigin: origin.Adopted, Created: "0-1", LaunchDeadline: stamp(0), LaunchDone: true},
			pods:   pods(pod(0, named("a")), pod(1, named("b")), pod(0, earlier)), listed: true,
			want: "nothing",
		},
		{
			name:   "creates no missing member",
			status: lifecycle.Status{State: lifecycle.Running, Since: stamp(0), PodOrigin: origin.Adopted, Created: "0", LaunchDeadline: stamp(time.Minute), LaunchDone: true},
			pods:   pods(pod(0, named("a"))),
			want:   "wake in 30s",
		},
	})
}
