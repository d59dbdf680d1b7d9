package podstate

import corev1 "k8s.io/api/core/v1"

// KueueRetriableAnnotation set to "false" tells Kueue not to wait for a failed pod's replacement.
const KueueRetriableAnnotation = "kueue.x-k8s.io/retriable-in-group"

// InKueueGroup reports whether the pod is one of a Kueue pod group.
func InKueueGroup(pod *corev1.Pod) bool {
	const key = "kueue.x-k8s.io/pod-group-name"
	return pod.Labels[key] != "" || pod.Annotations[key] != ""
}
