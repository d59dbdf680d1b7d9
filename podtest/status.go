package podtest

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

func condition(pod *corev1.Pod, conditionType corev1.PodConditionType) *corev1.PodCondition {
	for i := range pod.Status.Conditions {
		if c := &pod.Status.Conditions[i]; c.Type == conditionType {
			return c
		}
	}
	return nil
}

// setCondition moves the transition time only when the status changes.
func setCondition(pod *corev1.Pod, conditionType corev1.PodConditionType, holds bool, reason, message string) {
	c := condition(pod, conditionType)
	if c == nil {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: conditionType})
		c = condition(pod, conditionType)
	}
	status := corev1.ConditionFalse
	if holds {
		status = corev1.ConditionTrue
	}
	if c.Status != status {
		c.Status, c.LastTransitionTime = status, stamp(time.Now())
	}
	c.Reason, c.Message = reason, message
}

func isWaiting(c corev1.ContainerStatus) bool { return c.State.Waiting != nil }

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

// createContainers writes a kubelet's first status, in which every container waits.
func createContainers(pod *corev1.Pod) {
	reason := "ContainerCreating"
	if len(pod.Spec.InitContainers) > 0 {
		reason = "PodInitializing"
	}
	statuses := func(containers []corev1.Container) (list []corev1.ContainerStatus) {
		for i := range containers {
			list = append(list, corev1.ContainerStatus{
				Name: containers[i].Name, Image: containers[i].Image, Started: ptr.To(false),
				State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}},
			})
		}
		return list
	}
	pod.Status.StartTime = ptr.To(stamp(time.Now()))
	pod.Status.InitContainerStatuses = statuses(pod.Spec.InitContainers)
	pod.Status.ContainerStatuses = statuses(pod.Spec.Containers)
	setCondition(pod, corev1.PodScheduled, true, "", "")
}

// startContainers completes the init containers and starts the rest, but gets no
// further than an init container that is the target. If waiting is set, the
// targets take that state instead of running.
func startContainers(pod *corev1.Pod, target string, waiting *corev1.ContainerStateWaiting) {
	start := func(c *corev1.ContainerStatus, isTarget bool) {
		switch {
		case isTarget && waiting != nil:
			c.State, c.Ready, c.Started = corev1.ContainerState{Waiting: waiting}, false, ptr.To(false)
		case isWaiting(*c):
			run(c)
		}
	}
	for i := range pod.Status.InitContainerStatuses {
		c := &pod.Status.InitContainerStatuses[i]
		start(c, c.Name == target)
		switch {
		case isWaiting(*c):
			return
		case isSidecar(pod, c.Name):
		case c.State.Terminated != nil:
			if c.State.Terminated.ExitCode != 0 {
				return
			}
		case c.Name == target:
			return
		default:
			terminate(c, 0, "", "")
		}
	}
	for i := range pod.Status.ContainerStatuses {
		c := &pod.Status.ContainerStatuses[i]
		start(c, target == "" || c.Name == target)
	}
}

func run(c *corev1.ContainerStatus) {
	if c.LastTerminationState.Terminated != nil {
		c.RestartCount++
	}
	c.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: stamp(time.Now())}}
	c.Ready, c.Started = true, ptr.To(true)
}

// terminate ends a container, unless it has ended already.
func terminate(c *corev1.ContainerStatus, code int32, reason, message string) {
	end := &corev1.ContainerStateTerminated{ExitCode: code, Reason: cmp.Or(reason, "Error"), Message: message}
	switch {
	case c.State.Terminated != nil:
		return
	case c.State.Running != nil:
		end.StartedAt, end.FinishedAt = c.State.Running.StartedAt, stamp(time.Now())
		if code == 0 {
			end.Reason = cmp.Or(reason, "Completed")
		}
	case c.LastTerminationState.Terminated != nil:
		end = c.LastTerminationState.Terminated
	default:
		end.ExitCode, end.Reason = exitKilled, "ContainerStatusUnknown"
		end.Message = "The container could not be located when the pod was terminated"
	}
	c.State, c.Ready, c.Started = corev1.ContainerState{Terminated: end}, false, ptr.To(false)
}

func terminateAll(pod *corev1.Pod, code int32) {
	for _, list := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
		for i := range list {
			terminate(&list[i], code, "", "")
		}
	}
}

// summarize derives the phase and the conditions from the containers' states.
func summarize(pod *corev1.Pod) {
	status := &pod.Status
	var incomplete, unready []string
	initFailed := false
	for _, c := range status.InitContainerStatuses {
		switch end := c.State.Terminated; {
		case isSidecar(pod, c.Name):
			if isWaiting(c) && c.LastTerminationState.Terminated == nil {
				incomplete = append(incomplete, c.Name)
			}
		case end == nil || end.ExitCode != 0:
			incomplete = append(incomplete, c.Name)
			initFailed = initFailed || end != nil
		}
	}
	for _, c := range status.ContainerStatuses {
		if !c.Ready {
			unready = append(unready, c.Name)
		}
	}
	if status.Phase = phaseOf(status.ContainerStatuses); initFailed {
		status.Phase = corev1.PodFailed
	}

	reason, message := "", ""
	if len(incomplete) > 0 {
		reason, message = "ContainersNotInitialized", fmt.Sprintf("containers with incomplete status: %v", incomplete)
	}
	setCondition(pod, corev1.PodReadyToStartContainers, !finished(pod) && hasSandbox(status), "", "")
	setCondition(pod, corev1.PodInitialized, reason == "", reason, message)
	switch reason, message = "", ""; {
	case status.Phase == corev1.PodSucceeded:
		reason = "PodCompleted"
	case status.Phase == corev1.PodFailed:
		reason = "PodFailed"
	case len(unready) > 0:
		reason, message = "ContainersNotReady", fmt.Sprintf("containers with unready status: %v", unready)
	}
	setCondition(pod, corev1.PodReady, reason == "", reason, message)
	setCondition(pod, corev1.ContainersReady, reason == "", reason, message)

	// Native sidecars are stopped once the rest has ended.
	for i := range status.InitContainerStatuses {
		if c := &status.InitContainerStatuses[i]; finished(pod) && c.State.Running != nil {
			terminate(c, exitTerminated, "", "")
		}
	}
}

func phaseOf(containers []corev1.ContainerStatus) corev1.PodPhase {
	var active, failed bool
	for _, c := range containers {
		switch {
		case c.State.Terminated != nil:
			failed = failed || c.State.Terminated.ExitCode != 0
		case isWaiting(c) && c.LastTerminationState.Terminated == nil:
			return corev1.PodPending
		default:
			active = true
		}
	}
	switch {
	case active:
		return corev1.PodRunning
	case failed:
		return corev1.PodFailed
	}
	return corev1.PodSucceeded
}

// hasSandbox reports whether any container has got past the first status.
func hasSandbox(status *corev1.PodStatus) bool {
	begun := func(c corev1.ContainerStatus) bool {
		return !isWaiting(c) || c.State.Waiting.Reason != "ContainerCreating" && c.State.Waiting.Reason != "PodInitializing"
	}
	return slices.ContainsFunc(status.InitContainerStatuses, begun) || slices.ContainsFunc(status.ContainerStatuses, begun)
}
