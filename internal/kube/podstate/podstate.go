// Package podstate holds the readings of a pod on which every package must agree.
package podstate

import (
	corev1 "k8s.io/api/core/v1"
)

// Finished reports whether the pod's phase is Succeeded or Failed.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// IsReady reports whether the pod has the Ready condition.
func IsReady(pod *corev1.Pod) bool {
	return Condition(pod, corev1.PodReady, corev1.ConditionTrue) != nil
}

// Condition returns the pod's condition of that type and status, or nil.
func Condition(pod *corev1.Pod, kind corev1.PodConditionType, status corev1.ConditionStatus) *corev1.PodCondition {
	for i := range pod.Status.Conditions {
		if c := &pod.Status.Conditions[i]; c.Type == kind && c.Status == status {
			return c
		}
	}
	return nil
}
