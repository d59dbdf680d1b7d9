package podcache

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// maxAnnotation is the longest value that a grouping scheme writes.
const maxAnnotation = 1024

// Trim is a transform for a pod informer that drops the bulk of each pod and
// keeps what this library reads. Do not use it on an informer whose other readers
// need whole pods, and never send a trimmed pod back in an update.
//
// It keeps:
//   - the metadata, except managed fields, kubectl's last applied configuration
//     and annotations of over 1,024 bytes outside podsteward.dev/;
//   - of the spec, the node, gates, deadlines and restart policy, and each
//     container's name, image and restart policy;
//   - of the status, the phase, reason, message, start time and conditions, and
//     each container's image, state, last state, readiness and restart count.
//
// It returns a copy that shares parts with obj. Anything but a pod is returned
// as it is, including a tombstone, whose pod was trimmed when it was stored.
func Trim(obj any) (any, error) {
	pod, ok := obj.(*corev1.Pod)
	if !ok || pod == nil {
		return obj, nil
	}
	trimmed := &corev1.Pod{
		TypeMeta:   pod.TypeMeta,
		ObjectMeta: pod.ObjectMeta,
		Spec: corev1.PodSpec{
			NodeName:                      pod.Spec.NodeName,
			SchedulingGates:               pod.Spec.SchedulingGates,
			ReadinessGates:                pod.Spec.ReadinessGates,
			ActiveDeadlineSeconds:         pod.Spec.ActiveDeadlineSeconds,
			TerminationGracePeriodSeconds: pod.Spec.TerminationGracePeriodSeconds,
			RestartPolicy:                 pod.Spec.RestartPolicy,
			InitContainers:                trimEach(pod.Spec.InitContainers, trimContainer),
			Containers:                    trimEach(pod.Spec.Containers, trimContainer),
		},
		Status: corev1.PodStatus{
			Phase:                 pod.Status.Phase,
			Reason:                pod.Status.Reason,
			Message:               pod.Status.Message,
			StartTime:             pod.Status.StartTime,
			Conditions:            trimEach(pod.Status.Conditions, func(c corev1.PodCondition) corev1.PodCondition { return c }),
			InitContainerStatuses: trimEach(pod.Status.InitContainerStatuses, trimContainerStatus),
			ContainerStatuses:     trimEach(pod.Status.ContainerStatuses, trimContainerStatus),
		},
	}
	trimmed.ManagedFields = nil
	trimmed.Annotations = trimAnnotations(pod.Annotations)
	return trimmed, nil
}

// trimEach also sheds the spare capacity that decoding leaves.
func trimEach[T any](items []T, trim func(T) T) []T {
	if len(items) == 0 {
		return nil
	}
	trimmed := make([]T, len(items))
	for i, item := range items {
		trimmed[i] = trim(item)
	}
	return trimmed
}

func trimContainer(c corev1.Container) corev1.Container {
	return corev1.Container{Name: c.Name, Image: c.Image, RestartPolicy: c.RestartPolicy, RestartPolicyRules: c.RestartPolicyRules}
}

func trimContainerStatus(s corev1.ContainerStatus) corev1.ContainerStatus {
	return corev1.ContainerStatus{
		Name:                 s.Name,
		Image:                s.Image,
		ImageID:              s.ImageID,
		State:                s.State,
		LastTerminationState: s.LastTerminationState,
		Ready:                s.Ready,
		Started:              s.Started,
		RestartCount:         s.RestartCount,
	}
}

func trimAnnotations(annotations map[string]string) map[string]string {
	kept := maps.Clone(annotations)
	maps.DeleteFunc(kept, func(key, value string) bool {
		return key == corev1.LastAppliedConfigAnnotation ||
			len(value) > maxAnnotation && !strings.HasPrefix(key, "podsteward.dev/")
	})
	if len(kept) == 0 {
		return nil
	}
	return kept
}
