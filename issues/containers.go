package issues

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/podstate"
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
	if len(e.Containers) == 0 {
		return !init
	}
	return slices.Contains(e.Containers, name)
}

// counts reports whether the container's failure is the pod's.
func (e *exam) counts(name string, init bool) bool {
	return e.decides(name, init) || init && !isSidecar(e.Pod, name)
}

func (e *exam) decidingCount() int {
	if len(e.Containers) == 0 {
		return len(e.Pod.Spec.Containers)
	}
	distinct := 0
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

// injectedContainers are those that service meshes, secret managers and storage
// drivers add to a pod. Nothing in a pod marks a container as injected.
var injectedContainers = []string{
	"istio-init", "istio-validation", "istio-proxy",
	"linkerd-init", "linkerd-network-validator", "linkerd-proxy",
	"kuma-init", "kuma-validation", "kuma-sidecar",
	"consul-connect-inject-init", "consul-dataplane",
	"vault-agent-init", "vault-agent",
	"gke-gcsfuse-sidecar",
}

// isInjected reports whether the container is known not to be the user's own.
func (e *exam) isInjected(name string) bool {
	own := e.Pod.Spec.Containers
	return slices.Contains(injectedContainers, name) && !slices.Contains(e.Containers, name) && (len(own) != 1 || own[0].Name != name)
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

func hasRun(s *corev1.ContainerStatus) bool {
	return s.State.Running != nil || s.State.Terminated != nil || s.LastTerminationState.Terminated != nil || s.RestartCount > 0
}
