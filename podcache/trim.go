package podcache

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/internal/kube/podstate"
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
//   - of the spec, the node, scheduler, gates, deadlines and restart policy, and each
//     container's name, image and restart policy, and whether it has a liveness
//     probe, a startup probe or a postStart hook; the limits on ephemeral storage, and a
//     memory limit that is too small to start with;
//   - of the status, the phase, reason, message, start time, conditions, nominated
//     node and observed generation, and each container's image, state, last state,
//     readiness, restart count and the health of its devices.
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
			NodeName:                      pod.Spec.NodeName,
			SchedulerName:                 pod.Spec.SchedulerName,
			SchedulingGates:               pod.Spec.SchedulingGates,
			ReadinessGates:                pod.Spec.ReadinessGates,
			ActiveDeadlineSeconds:         pod.Spec.ActiveDeadlineSeconds,
			TerminationGracePeriodSeconds: pod.Spec.TerminationGracePeriodSeconds,
			RestartPolicy:                 pod.Spec.RestartPolicy,
			Resources:                     trimPodResources(pod.Spec.Resources),
			Volumes:                       limitedVolumes(pod),
			InitContainers:                trimEach(pod.Spec.InitContainers, trimContainer),
			Containers:                    trimEach(pod.Spec.Containers, trimContainer),
		},
		Status: corev1.PodStatus{
			ObservedGeneration:    pod.Status.ObservedGeneration,
			Phase:                 pod.Status.Phase,
			Reason:                pod.Status.Reason,
			Message:               pod.Status.Message,
			NominatedNodeName:     pod.Status.NominatedNodeName,
			StartTime:             pod.Status.StartTime,
			Conditions:            pod.Status.Conditions,
			InitContainerStatuses: trimEach(pod.Status.InitContainerStatuses, trimContainerStatus),
			ContainerStatuses:     trimEach(pod.Status.ContainerStatuses, trimContainerStatus),
		},
	}, nil
}

func trimMeta(pod *corev1.Pod) metav1.ObjectMeta {
	meta := pod.ObjectMeta
	meta.Annotations = maps.Clone(meta.Annotations)
	maps.DeleteFunc(meta.Annotations, isBulky)
	meta.ManagedFields = nil
	if pod.Spec.NodeName == "" {
		// The time of the scheduler's write shows how long a once gated pod has waited.
		meta.ManagedFields = trimEach(pod.ManagedFields, func(m metav1.ManagedFieldsEntry) metav1.ManagedFieldsEntry {
			return metav1.ManagedFieldsEntry{Subresource: m.Subresource, Time: m.Time}
		})
	}
	return meta
}

func isBulky(key, value string) bool {
	return !strings.HasPrefix(key, "podsteward.dev/") && (len(value) > maxAnnotation || key == corev1.LastAppliedConfigAnnotation)
}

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

func limitedVolumes(pod *corev1.Pod) (limited []corev1.Volume) {
	for _, volume := range pod.Spec.Volumes {
		if podstate.HasSizeLimit(volume) {
			limited = append(limited, volume)
		}
	}
	return limited
}

func trimPodResources(resources *corev1.ResourceRequirements) *corev1.ResourceRequirements {
	if resources == nil || !podstate.IsTooLittleMemory(resources.Limits) {
		return nil
	}
	return resources
}

func trimContainer(c corev1.Container) corev1.Container {
	trimmed := corev1.Container{
		Name:               c.Name,
		Image:              c.Image,
		RestartPolicy:      c.RestartPolicy,
		RestartPolicyRules: c.RestartPolicyRules,
	}
	if _, ok := c.Resources.Limits[corev1.ResourceEphemeralStorage]; ok || podstate.IsTooLittleMemory(c.Resources.Limits) {
		trimmed.Resources.Limits = c.Resources.Limits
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
		Name:                 s.Name,
		Image:                s.Image,
		ImageID:              s.ImageID,
		State:                s.State,
		LastTerminationState: s.LastTerminationState,
		Ready:                s.Ready,
		Started:              s.Started,
		RestartCount:         s.RestartCount,

		AllocatedResourcesStatus: s.AllocatedResourcesStatus,
	}
}
