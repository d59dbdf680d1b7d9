package podcache

import (
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// maxAnnotation is the longest value that a grouping scheme writes.
const maxAnnotation = 1024

// Trim is a transform for a pod informer that drops the bulk of each pod and
// keeps what this library reads. Do not use it on an informer whose other readers
// need whole pods, and never send a trimmed pod back in an update.
//
// It keeps:
//   - the metadata, except managed fields (their times stay until the pod is
//     bound), kubectl's last applied configuration, and annotations of over 1,024
//     bytes outside podsteward.dev/;
//   - of the spec, the node, gates, deadlines and restart policy, and each
//     container's name, image and restart policy, and whether it has a liveness
//     probe, a startup probe or a postStart hook;
//   - of the status, the phase, reason, message, start time, conditions and
//     observed generation, and each container's image, state, last state, readiness and restart count.
//
// It returns a copy that shares parts with obj. Anything but a pod is returned
// as it is, including a tombstone, whose pod was trimmed when it was stored.
func Trim(obj any) (any, error) {
	pod, ok := obj.(*corev1.Pod)
	if !ok || pod == nil {
		return obj, nil
	}
	return &corev1.Pod{
		TypeMeta:   pod.TypeMeta,
		ObjectMeta: trimMeta(pod),
		Spec: corev1.PodSpec{
			NodeName:                      shared(pod.Spec.NodeName),
			SchedulingGates:               pod.Spec.SchedulingGates,
			ReadinessGates:                pod.Spec.ReadinessGates,
			ActiveDeadlineSeconds:         pod.Spec.ActiveDeadlineSeconds,
			TerminationGracePeriodSeconds: pod.Spec.TerminationGracePeriodSeconds,
			RestartPolicy:                 shared(pod.Spec.RestartPolicy),
			InitContainers:                trimEach(pod.Spec.InitContainers, trimContainer),
			Containers:                    trimEach(pod.Spec.Containers, trimContainer),
		},
		Status: corev1.PodStatus{
			ObservedGeneration:    pod.Status.ObservedGeneration,
			Phase:                 shared(pod.Status.Phase),
			Reason:                pod.Status.Reason,
			Message:               pod.Status.Message,
			StartTime:             pod.Status.StartTime,
			Conditions:            trimEach(pod.Status.Conditions, trimCondition),
			InitContainerStatuses: trimEach(pod.Status.InitContainerStatuses, trimContainerStatus),
			ContainerStatuses:     trimEach(pod.Status.ContainerStatuses, trimContainerStatus),
		},
	}, nil
}

func trimMeta(pod *corev1.Pod) metav1.ObjectMeta {
	meta := pod.ObjectMeta
	meta.Namespace = shared(meta.Namespace)
	meta.Labels = trimMap(meta.Labels, func(string, string) bool { return true })
	meta.Annotations = trimMap(meta.Annotations, keepAnnotation)
	meta.OwnerReferences = trimEach(meta.OwnerReferences, func(r metav1.OwnerReference) metav1.OwnerReference {
		r.APIVersion, r.Kind, r.Name, r.UID = shared(r.APIVersion), shared(r.Kind), shared(r.Name), shared(r.UID)
		return r
	})
	meta.ManagedFields = nil
	if pod.Spec.NodeName == "" {
		// The time of the scheduler's write shows how long a once gated pod has waited.
		meta.ManagedFields = trimEach(pod.ManagedFields, func(m metav1.ManagedFieldsEntry) metav1.ManagedFieldsEntry {
			return metav1.ManagedFieldsEntry{Subresource: m.Subresource, Time: m.Time}
		})
	}
	return meta
}

func keepAnnotation(key, value string) bool {
	if strings.HasPrefix(key, "podsteward.dev/") {
		return true
	}
	return len(value) <= maxAnnotation && key != corev1.LastAppliedConfigAnnotation
}

// shared returns a copy of s that other pods are likely to hold too.
func shared[S ~string](s S) S { return S(unique.Make(string(s)).Value()) }

func trimCondition(c corev1.PodCondition) corev1.PodCondition {
	c.Type, c.Status = shared(c.Type), shared(c.Status)
	return c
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
	trimmed := corev1.Container{
		Name:               shared(c.Name),
		Image:              shared(c.Image),
		RestartPolicy:      c.RestartPolicy,
		RestartPolicyRules: c.RestartPolicyRules,
	}
	if c.LivenessProbe != nil {
		trimmed.LivenessProbe = &corev1.Probe{}
	}
	if c.StartupProbe != nil {
		trimmed.StartupProbe = &corev1.Probe{}
	}
	if c.Lifecycle != nil && c.Lifecycle.PostStart != nil {
		trimmed.Lifecycle = &corev1.Lifecycle{PostStart: &corev1.LifecycleHandler{}}
	}
	return trimmed
}

func trimContainerStatus(s corev1.ContainerStatus) corev1.ContainerStatus {
	return corev1.ContainerStatus{
		Name:                 shared(s.Name),
		Image:                shared(s.Image),
		ImageID:              shared(s.ImageID),
		State:                s.State,
		LastTerminationState: s.LastTerminationState,
		Ready:                s.Ready,
		Started:              s.Started,
		RestartCount:         s.RestartCount,
	}
}

func trimMap(all map[string]string, keep func(key, value string) bool) (kept map[string]string) {
	for key, value := range all {
		if !keep(key, value) {
			continue
		}
		if kept == nil {
			kept = map[string]string{}
		}
		kept[shared(key)] = shared(value)
	}
	return kept
}
