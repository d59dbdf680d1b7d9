package core_test

import (
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/podstate"
)

// This file has the fixture's pods.

func namesOf(submission string) members.Names {
	return members.NamesOf(grouping.Submission{Job: job, ID: submission})
}

func pods(all ...*corev1.Pod) []*corev1.Pod { return all }

// pod returns a member's pod that has run for ten minutes, with edits.
func pod(member int, edits ...func(*corev1.Pod)) *corev1.Pod {
	began := stamp(-10 * time.Minute)
	p := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: namesOf("s1").Pod("", member, 0), CreationTimestamp: began},
		Spec:       corev1.PodSpec{NodeName: "node", RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "main"}}},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, StartTime: &began, ContainerStatuses: []corev1.ContainerStatus{
			{Name: "main", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: began}}},
		}},
	}
	label(p, "s1", strconv.Itoa(member))
	for _, edit := range edits {
		edit(p)
	}
	p.UID = types.UID("uid-" + p.Name)
	return p
}

func label(p *corev1.Pod, submission, member string) {
	if err := (grouping.Scheme{}).Stamp(p, grouping.Submission{Job: job, ID: submission}, member); err != nil {
		panic(err)
	}
}

// earlier makes it a pod that the Steward created for the submission "s0".
func earlier(p *corev1.Pod) {
	member := grouping.Scheme{}.Member(p)
	p.Name, p.Labels, p.Annotations = string(namesOf("s0"))+member, nil, map[string]string{members.CreatedForAnnotation: "s0"}
	label(p, "s0", member)
}

// named makes it a pod that something else created.
func named(name string) func(*corev1.Pod) { return func(p *corev1.Pod) { p.Name = name } }

func replacement(p *corev1.Pod) { p.Name += "-1" }

func exited(code int32) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
			ExitCode: code, StartedAt: p.CreationTimestamp, FinishedAt: stamp(-2 * time.Minute),
		}}
	}
}

func succeeded(p *corev1.Pod) { exited(0)(p); p.Status.Phase = corev1.PodSucceeded }
func failed(p *corev1.Pod)    { exited(1)(p); p.Status.Phase = corev1.PodFailed }

func evicted(p *corev1.Pod) {
	exited(137)(p)
	p.Status.Phase, p.Status.Reason = corev1.PodFailed, "Evicted"
	p.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: "TerminationByKubelet"}}
}

// badImage is an issue that fails the job at once, in a pod that is still alive.
func badImage(p *corev1.Pod) {
	p.Status.Phase = corev1.PodPending
	p.Status.ContainerStatuses[0].State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "InvalidImageName"}}
}

func gated(p *corev1.Pod) {
	p.Spec.NodeName, p.Spec.SchedulingGates = "", []corev1.PodSchedulingGate{{Name: podstate.Gate}}
	p.Status = corev1.PodStatus{Phase: corev1.PodPending}
}

func lifted(p *corev1.Pod) {
	metav1.SetMetaDataAnnotation(&p.ObjectMeta, podstate.GateLiftedAnnotation, now.UTC().Format(time.RFC3339))
}

func tracked(p *corev1.Pod) { p.Finalizers = append(p.Finalizers, podstate.TrackingFinalizer) }
func probed(p *corev1.Pod)  { p.Spec.Containers[0].LivenessProbe = &corev1.Probe{} }

// terminating gives the pod a grace period of 30 s, of which so much is left.
func terminating(left time.Duration) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.DeletionTimestamp, p.DeletionGracePeriodSeconds = ptr.To(stamp(left)), ptr.To[int64](30)
	}
}
