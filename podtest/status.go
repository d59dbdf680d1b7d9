package podtest

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/internal/kube/podstate"
)

// draft is a pod whose status is about to be written, and the time on its writer's clock.
type draft struct {
	*corev1.Pod
	now metav1.Time
}

func condition(pod *corev1.Pod, conditionType corev1.PodConditionType) *corev1.PodCondition {
	for i := range pod.Status.Conditions {
		if c := &pod.Status.Conditions[i]; c.Type == conditionType {
			return c
		}
	}
	return nil
}

// setCondition moves the transition time only when the status changes.
func (d draft) setCondition(conditionType corev1.PodConditionType, holds bool, reason, message string) {
	c := condition(d.Pod, conditionType)
	if c == nil {
		d.Status.Conditions = append(d.Status.Conditions, corev1.PodCondition{Type: conditionType})
		c = condition(d.Pod, conditionType)
	}
	status := corev1.ConditionFalse
	if holds {
		status = corev1.ConditionTrue
	}
	if c.Status != status {
		c.Status, c.LastTransitionTime = status, d.now
	}
	c.Reason, c.Message = reason, message
}

func isWaiting(c corev1.ContainerStatus) bool { return c.State.Waiting != nil }

func isRunning(c corev1.ContainerStatus) bool { return c.State.Running != nil }

func isSidecar(pod *corev1.Pod, name string) bool {
	return slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool {
		return c.Name == name && ptr.Deref(c.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways
	})
}

// targets returns the status of the named container, or else of every regular one.
func targets(pod *corev1.Pod, name string) (found []*corev1.ContainerStatus) {
	for i := range pod.Status.InitContainerStatuses {
		if c := &pod.Status.InitContainerStatuses[i]; c.Name == name {
			found = append(found, c)
		}
	}
	for i := range pod.Status.ContainerStatuses {
		if c := &pod.Status.ContainerStatuses[i]; name == "" || c.Name == name {
			found = append(found, c)
		}
	}
	return found
}

// hasStatuses reports whether the pod has started and has a status for each container.
func hasStatuses(pod *corev1.Pod) bool {
	same := func(c corev1.Container, s corev1.ContainerStatus) bool { return c.Name == s.Name }
	return pod.Status.StartTime != nil &&
		slices.EqualFunc(pod.Spec.InitContainers, pod.Status.InitContainerStatuses, same) &&
		slices.EqualFunc(pod.Spec.Containers, pod.Status.ContainerStatuses, same)
}

// notCreated is the state of a container of which the kubelet knows nothing.
func notCreated(pod *corev1.Pod) corev1.ContainerState {
	reason := reasonCreating
	if len(pod.Spec.InitContainers) > 0 {
		reason = reasonInitializing
	}
	return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}
}

// createContainers writes a kubelet's first status, in which every container waits.
func (d draft) createContainers() {
	pod := d.Pod
	statuses := func(containers []corev1.Container) (list []corev1.ContainerStatus) {
		for i := range containers {
			list = append(list, corev1.ContainerStatus{
				Name: containers[i].Name, Image: containers[i].Image, Started: ptr.To(false),
				State: notCreated(pod),
			})
		}
		return list
	}
	pod.Status.StartTime = ptr.To(d.now)
	pod.Status.InitContainerStatuses = statuses(pod.Spec.InitContainers)
	pod.Status.ContainerStatuses = statuses(pod.Spec.Containers)
	d.setCondition(corev1.PodScheduled, true, "", "")
}

// startNext takes the next init container a step further, and reports whether
// there is more to do. Once they are done it starts the rest. It gets no further
// than an init container that is the target. If waiting is set, the targets take
// that state instead of running.
func (d draft) startNext(target string, waiting *corev1.ContainerStateWaiting) (more bool) {
	start := func(c *corev1.ContainerStatus, isTarget bool) (started bool) {
		switch {
		case isTarget && waiting != nil:
			c.State, c.Ready, c.Started = corev1.ContainerState{Waiting: waiting}, false, ptr.To(false)
		case isWaiting(*c):
			d.run(c)
			return true
		}
		return false
	}
	for i := range d.Status.InitContainerStatuses {
		c := &d.Status.InitContainerStatuses[i]
		switch sidecar := isSidecar(d.Pod, c.Name); {
		case start(c, c.Name == target):
			return sidecar || c.Name != target
		case isWaiting(*c):
			return false
		case sidecar:
		case c.State.Terminated != nil:
			if c.State.Terminated.ExitCode != 0 {
				return false
			}
		case c.Name == target:
			return false
		default:
			d.terminate(c, 0, "", "")
			return true
		}
	}
	for i := range d.Status.ContainerStatuses {
		c := &d.Status.ContainerStatuses[i]
		start(c, target == "" || c.Name == target)
	}
	return false
}

func (d draft) run(c *corev1.ContainerStatus) {
	if c.LastTerminationState.Terminated != nil {
		c.RestartCount++
	}
	c.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: d.now}}
	c.Ready, c.Started = true, ptr.To(true)
}

// terminate ends a container, unless it has ended already.
func (d draft) terminate(c *corev1.ContainerStatus, code int32, reason, message string) {
	end := &corev1.ContainerStateTerminated{ExitCode: code, Reason: cmp.Or(reason, "Error"), Message: message}
	switch {
	case c.State.Terminated != nil:
		return
	case c.State.Running != nil:
		end.StartedAt, end.FinishedAt = c.State.Running.StartedAt, d.now
		if code == 0 {
			end.Reason = cmp.Or(reason, "Completed")
		}
	case c.LastTerminationState.Terminated != nil:
		end = c.LastTerminationState.Terminated
	default:
		end.ExitCode, end.Reason = exitKilled, reasonStatusUnknown
		end.Message = "The container could not be located when the pod was terminated"
	}
	c.State, c.Ready, c.Started = corev1.ContainerState{Terminated: end}, false, ptr.To(false)
}

func (d draft) terminateAll(code int32, reason string) {
	for c := range podstate.Statuses(d.Pod) {
		d.terminate(c, code, reason, "")
	}
}
