package core_test

import (
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/lifecycle"
)

func TestAJobWithNoRecord(t *testing.T) {
	check(t, []row{
		{
			name: "is looked for live",
			want: "list",
		},
		{
			name: "does not start beside an unfinished pod",
			pods: pods(pod(0, earlier)), listed: true,
			want: "the job has no record, but it has pods, " + namesOf("s0").Pod("", 0, 0) + " among them: set Spec.Adopt to take them over, or abort the job to delete them",
		},
		{
			name: "is recorded before anything is done",
			pods: pods(pod(0, earlier, terminating(time.Second))), listed: true,
			want: "write Submission=s2 State=Pending Members=2",
		},
		{
			name: "can begin suspended",
			spec: members.Spec{Suspend: true, Revision: 4}, listed: true,
			want: "write Submission=s2 State=Suspended Revision=4 Members=2",
		},
		{
			name: "gets a placeholder for a bad spec",
			spec: members.Spec{Err: errSpec},
			want: `write Submission=s2 State=Pending Blocked="The spec cannot be followed: bad spec"`,
		},
		{
			name: "gets none if it is to be adopted",
			spec: members.Spec{Err: errSpec, Adopt: &members.Adoption{}},
			want: "bad spec",
		},
		{
			name: "has its predecessor's pods released first",
			pods: pods(pod(0, earlier, tracked, terminating(time.Second))),
			want: "release s0/0",
		},
	})
}

func TestASuspendedJob(t *testing.T) {
	check(t, []row{
		{
			name:   "stays so",
			status: lifecycle.Status{State: lifecycle.Suspended}, spec: members.Spec{Suspend: true},
			want: "nothing",
		},
		{
			name:   "resumes with the spec's size",
			status: lifecycle.Status{State: lifecycle.Suspended}, spec: members.Spec{Members: 3},
			want: "write State=Pending Members=3",
		},
		{
			name:   "is not resumed by a stale spec",
			status: lifecycle.Status{State: lifecycle.Suspended, Revision: 2}, spec: members.Spec{Revision: 1},
			want: "wake in 1m0s",
		},
	})
}

func TestAChosenSubmissionID(t *testing.T) {
	refused := func(why string) string {
		return "write Submission=s2 State=Pending Blocked=" + strconv.Quote("The spec cannot be followed: invalid: Spec.SubmissionID: "+why)
	}
	check(t, []row{
		{
			name: "waits for a live list",
			spec: members.Spec{ChoosesID: true}, step: members.Step{ChosenID: "mine"},
			want: "list",
		},
		{
			name: "replaces the random one",
			spec: members.Spec{ChoosesID: true}, step: members.Step{ChosenID: "mine"}, listed: true,
			want: "write Submission=mine State=Pending Members=2",
		},
		{
			name: "must be a label value",
			spec: members.Spec{ChoosesID: true}, step: members.Step{ChosenID: "a b"}, listed: true,
			want: refused(`ID "a b" is empty or not a valid label value`),
		},
		{
			name: "must not be the one that stands for no label",
			spec: members.Spec{ChoosesID: true}, step: members.Step{ChosenID: "unlabeled"}, listed: true,
			want: refused(`"unlabeled" is reserved for adopted pods that have no ID`),
		},
		{
			name: "must not be that of another's pod",
			spec: members.Spec{ChoosesID: true}, step: members.Step{ChosenID: "s0"}, pods: pods(pod(0, earlier, named("old"), terminating(time.Second))), listed: true,
			want: refused(`"s0" is that of pod old, which still exists`),
		},
		{
			name: "waits for a pod of ours that has it",
			spec: members.Spec{ChoosesID: true}, step: members.Step{ChosenID: "s0"}, pods: pods(pod(0, earlier, underAChosenID, terminating(time.Second))), listed: true,
			want: `"Waiting for the pods of an earlier job that have this submission's ID: 0 of 1 pods gone; 1 within the grace period"; wake in 1s`,
		},
		{
			name: "has a finished pod of ours that has it deleted",
			spec: members.Spec{ChoosesID: true}, step: members.Step{ChosenID: "s0"}, pods: pods(pod(0, earlier, underAChosenID, succeeded)), listed: true,
			want: "delete s0/0",
		},
		{
			name:   "must not be the previous one",
			status: lifecycle.Status{State: lifecycle.Restarting}, spec: members.Spec{ChoosesID: true}, step: members.Step{ChosenID: "s1"}, listed: true,
			want: `write Blocked="The spec cannot be followed: invalid: Spec.SubmissionID: \"s1\" is that of the previous attempt"`,
		},
	})
}

func TestTheFirstPodWaitsForEarlierOnes(t *testing.T) {
	check(t, []row{
		{
			name:   "a first attempt lists",
			status: pending,
			want:   "list",
		},
		{
			name:   "and then creates",
			status: pending, listed: true,
			want: "create 0 1",
		},
		{
			name:   "a later attempt needs no list",
			status: lifecycle.Status{State: lifecycle.Pending, Attempt: 2},
			want:   "create 0 1",
		},
		{
			name:   "an earlier pod is deleted",
			status: pending, pods: pods(pod(0, earlier)), listed: true,
			want: "delete s0/0",
		},
		{
			name:   "and waited for",
			status: pending, pods: pods(pod(0, earlier, terminating(time.Second))), listed: true,
			want: `write Blocked="Waiting for an earlier submission: 0 of 1 pods gone; 1 within the grace period"`,
		},
	})
}

func underAChosenID(p *corev1.Pod) {
	metav1.SetMetaDataAnnotation(&p.ObjectMeta, members.AttemptAnnotation, "old/1")
}
