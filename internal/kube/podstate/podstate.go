// Package podstate holds the readings of a pod on which every package must agree.
package podstate

import corev1 "k8s.io/api/core/v1"

// Finished reports whether the pod's phase is Succeeded or Failed.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}
