package podstate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// leastMemory is the lowest limit that every runtime is known to start a container with.
const leastMemory = 6 << 20

// LacksMemoryToStart reports whether a memory limit is too small for a runtime, as 512m for 512Mi is.
func LacksMemoryToStart(pod *corev1.Pod) bool {
	return pod.Spec.Resources != nil && IsTooLittleMemory(pod.Spec.Resources.Limits) ||
		anyContainer(pod, func(c *corev1.Container) bool { return IsTooLittleMemory(c.Resources.Limits) })
}

// IsTooLittleMemory is LacksMemoryToStart for one list of limits. Zero is no limit.
func IsTooLittleMemory(limits corev1.ResourceList) bool {
	limit := limits[corev1.ResourceMemory]
	return !limit.IsZero() && limit.Value() < leastMemory
}

// UnhealthyDevice names a device of the container, which may be nil, that the kubelet calls unhealthy.
func UnhealthyDevice(s *corev1.ContainerStatus) string {
	for i := 0; s != nil && i < len(s.AllocatedResourcesStatus); i++ {
		resource := &s.AllocatedResourcesStatus[i]
		for _, device := range resource.Resources {
			if device.Health == corev1.ResourceHealthStatusUnhealthy {
				return string(resource.Name) + " " + string(device.ResourceID)
			}
		}
	}
	return ""
}

// MayBeKilledSilently reports whether the kubelet may kill the pod's containers for a cause that only its
// events show: a failed probe or postStart hook, or a storage limit. That of any container caps the whole pod.
func MayBeKilledSilently(pod *corev1.Pod) bool {
	limited := func(c *corev1.Container) bool {
		_, ok := c.Resources.Limits[corev1.ResourceEphemeralStorage]
		return ok
	}
	return slices.ContainsFunc(pod.Spec.Volumes, HasSizeLimit) || anyContainer(pod, limited) ||
		slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
			return c.LivenessProbe != nil || c.StartupProbe != nil || c.Lifecycle != nil && c.Lifecycle.PostStart != nil
		})
}

// HasSizeLimit reports whether the volume is an emptyDir for whose size the kubelet evicts the pod.
func HasSizeLimit(volume corev1.Volume) bool {
	return volume.EmptyDir != nil && volume.EmptyDir.SizeLimit != nil
}

func anyContainer(pod *corev1.Pod, test func(*corev1.Container) bool) bool {
	for _, list := range [...][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range list {
			if test(&list[i]) {
				return true
			}
		}
	}
	return false
}
