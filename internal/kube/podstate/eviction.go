package podstate

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// EvictedForPressure reports whether the kubelet stopped the pod to relieve its node, which the
// pod's own use of memory or disk may have caused. After an exit 0 only the condition tells.
func EvictedForPressure(pod *corev1.Pod) bool {
	if reason := pod.Status.Reason; reason != "" {
		return reason == "Evicted"
	}
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		byKubelet := c.Type == corev1.DisruptionTarget && c.Reason == corev1.PodReasonTerminationByKubelet
		return byKubelet && !strings.Contains(c.Message, "shutdown") && !strings.Contains(c.Message, "preempted")
	})
}

// IsDisrupted reports whether the cluster has taken the pod away, or is about to.
func IsDisrupted(pod *corev1.Pod) bool {
	return pod.Status.Reason != "" || Condition(pod, corev1.DisruptionTarget, corev1.ConditionTrue) != nil
}
