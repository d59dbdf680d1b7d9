package issues

import (
	"iter"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// statuses yields each container's status, init containers first, and whether it is one.
func statuses(pod *corev1.Pod) iter.Seq2[*corev1.ContainerStatus, bool] {
	return func(yield func(*corev1.ContainerStatus, bool) bool) {
		inits, mains := pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses
		for i := range len(inits) + len(mains) {
			list, at := inits, i
			if i >= len(inits) {
				list, at = mains, i-len(inits)
			}
			if !yield(&list[at], i < len(inits)) {
				return
			}
		}
	}
}

func findStatus(pod *corev1.Pod, name string) *corev1.ContainerStatus {
	for s := range statuses(pod) {
		if s.Name == name {
			return s
		}
	}
	return nil
}

func findContainer(pod *corev1.Pod, name string) *corev1.Container {
	for _, list := range [...][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range list {
			if list[i].Name == name {
				return &list[i]
			}
		}
	}
	return nil
}

// isSidecar reports whether the named init container is a native sidecar.
func isSidecar(pod *corev1.Pod, name string) bool {
	c := findContainer(pod, name)
	return c != nil && c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

func hasRestartRule(c *corev1.Container, code int32) bool {
	return slices.ContainsFunc(c.RestartPolicyRules, func(rule corev1.ContainerRestartRule) bool {
		codes := rule.ExitCodes
		return codes != nil && slices.Contains(codes.Values, code) == (codes.Operator == corev1.ContainerRestartRuleOnExitCodesOpIn)
	})
}

// lastExit returns when the last container exited, or zero.
func lastExit(pod *corev1.Pod) time.Time {
	var last time.Time
	for s := range statuses(pod) {
		if exit := s.State.Terminated; exit != nil {
			last = latest(last, exit.FinishedAt.Time)
		}
	}
	return last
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
		if findContainer(e.Pod, name) == nil && findStatus(e.Pod, name) == nil {
			return name, true
		}
	}
	return "", false
}
