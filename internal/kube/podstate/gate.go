package podstate

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// Gate is the scheduling gate behind which the Steward creates a gang.
	Gate = "podsteward.dev/start"
	// GateLiftedAnnotation holds when the Steward lifted Gate, in RFC 3339.
	// Kubernetes keeps no record of that time.
	GateLiftedAnnotation = "podsteward.dev/gate-lifted"
)

// HasGate reports whether the pod is behind the Steward's gate.
func HasGate(pod *corev1.Pod) bool {
	return slices.Contains(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: Gate})
}

// GateLifted returns when the Steward lifted its gate, or zero.
func GateLifted(pod *corev1.Pod) time.Time { return annotatedTime(pod, GateLiftedAnnotation) }

func annotatedTime(pod *corev1.Pod, key string) time.Time {
	text, ok := pod.Annotations[key]
	if !ok {
		return time.Time{}
	}
	at, _ := time.Parse(time.RFC3339, text) // zero if it is damaged
	return at
}
