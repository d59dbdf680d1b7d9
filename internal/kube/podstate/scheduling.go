package podstate

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// SchedulerRefusal returns the PodScheduled condition if a scheduler has set it to False.
func SchedulerRefusal(pod *corev1.Pod) *corev1.PodCondition {
	if c := unscheduled(pod); c != nil && c.Reason != corev1.PodReasonSchedulingGated {
		return c
	}
	return nil
}

// awaitsScheduler reports whether the pod is gated, or was and has not been tried since.
func awaitsScheduler(pod *corev1.Pod) bool {
	return len(pod.Spec.SchedulingGates) > 0 || unscheduled(pod) != nil && SchedulerRefusal(pod) == nil
}

func unscheduled(pod *corev1.Pod) *corev1.PodCondition {
	return Condition(pod, corev1.PodScheduled, corev1.ConditionFalse)
}

// LastStatusWrite returns when the pod's status last changed, by its managed fields, or zero.
func LastStatusWrite(pod *corev1.Pod) time.Time {
	var last time.Time
	for _, entry := range pod.ManagedFields {
		if entry.Subresource == "status" && entry.Time != nil && entry.Time.After(last) {
			last = entry.Time.Time
		}
	}
	return last
}
