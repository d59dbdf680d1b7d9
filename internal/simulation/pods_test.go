package simulation

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/grouping"
)

// Pods are read here without the library, which is what is being judged.
const (
	projectLabel       = "podsteward.dev/project"
	jobLabel           = "podsteward.dev/job"
	submissionLabel    = "podsteward.dev/submission"
	memberLabel        = "podsteward.dev/member"
	followerAnnotation = "example.com/follower"
)

func plainPod() *corev1.Pod {
	return &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "example.com/train:1"}}}}
}

func jobOf(obj metav1.Object) grouping.Job {
	return grouping.Job{Namespace: obj.GetNamespace(), Project: obj.GetLabels()[projectLabel], Name: obj.GetLabels()[jobLabel]}
}

func compareJobs(a, b grouping.Job) int { return cmp.Compare(a.String(), b.String()) }

func labelled(pod *corev1.Pod) bool { return pod.Labels[jobLabel] != "" }

func follows(pod *corev1.Pod) bool { return pod.Annotations[followerAnnotation] != "" }

func has(pod *corev1.Pod, condition corev1.PodConditionType) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == condition && c.Status == corev1.ConditionTrue
	})
}

func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// endedWell is a success, or a follower's exit of its own accord.
func endedWell(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && ended(pod) &&
		(pod.Status.Phase == corev1.PodSucceeded || follows(pod) && pod.Status.Reason == "")
}

func healthy(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && has(pod, corev1.PodReady) }

func stopped(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && (ended(pod) || pod.Spec.NodeName == "")
}
