package podstate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// TrackingFinalizer keeps a pod until the Steward has recorded its result.
const TrackingFinalizer = "podsteward.dev/tracking"

// IsTracked reports whether the pod has the tracking finalizer.
func IsTracked(pod *corev1.Pod) bool { return slices.Contains(pod.Finalizers, TrackingFinalizer) }
