package issues

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/kube/podstate"
)

func findStatus(pod *corev1.Pod, name string) *corev1.ContainerStatus {
	for s := range podstate.Statuses(pod) {
		if s.Name == name {
			return s
		}
	}
	return nil
}

// isSidecar reports whether the named init container is a native sidecar.
func isSidecar(pod *corev1.Pod, name string) bool {
	c := podstate.Container(pod, name)
	return c != nil && c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

// decides reports whether the pod's success waits for the container.
func (e *exam) decides(name string, init bool) bool {
	return podstate.Decides(e.Pod, e.Containers, name, init)
}

// counts reports whether the container's failure is the pod's.
func (e *exam) counts(name string, init bool) bool {
	return e.decides(name, init) || init && !isSidecar(e.Pod, name)
}

func (e *exam) decidingCount() int {
	distinct := 0
	if len(e.Containers) == 0 {
		for i := range e.Pod.Spec.Containers {
			distinct += count(e.decides(e.Pod.Spec.Containers[i].Name, false))
		}
	}
	for i, name := range e.Containers {
		if !slices.Contains(e.Containers[:i], name) {
			distinct++
		}
	}
	return distinct
}

// missingContainer returns a deciding container that the pod does not have.
func (e *exam) missingContainer() (string, bool) {
	for _, name := range e.Containers {
		if podstate.Container(e.Pod, name) == nil && findStatus(e.Pod, name) == nil {
			return name, true
		}
	}
	return "", false
}

// isInjected reports whether the container is known not to be the user's own.
func (e *exam) isInjected(name string) bool {
	return podstate.IsInjected(e.Pod, name) && !slices.Contains(e.Containers, name)
}

// workHasStarted reports whether a deciding container has ever run.
func (e *exam) workHasStarted() bool {
	for s, init := range podstate.Statuses(e.Pod) {
		if e.decides(s.Name, init) && hasRun(s) {
			return true
		}
	}
	return len(e.Pod.Status.ContainerStatuses) == 0 && e.Pod.Status.Phase != corev1.PodPending
}

// mayHaveStarted reports whether any of the pod's own containers has run, or that cannot be ruled out.
func (e *exam) mayHaveStarted() bool {
	if e.Pod == nil {
		return true
	}
	for s := range podstate.Statuses(e.Pod) {
		failedToLaunch := s.State.Terminated != nil && neverRan(s.State.Terminated) && s.RestartCount == 0
		if hasRun(s) && !failedToLaunch && !e.isInjected(s.Name) {
			return true
		}
	}
	// The kubelet may have started a pod that has gone since it last reported.
	return e.Gone && e.Pod.Spec.NodeName != "" && !podstate.Finished(e.Pod) || e.Pod.Status.Phase == corev1.PodRunning && len(e.Pod.Status.ContainerStatuses) == 0
}

func hasRun(s *corev1.ContainerStatus) bool {
	return s.State.Running != nil || s.State.Terminated != nil || s.LastTerminationState.Terminated != nil || s.RestartCount > 0
}
