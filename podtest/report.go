package podtest

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// write commits a status as the pod's kubelet: by its node's clock, and for the
// generation that it has seen.
func (k *kubelet) write(t *task, change func(draft)) {
	k.cluster.edit(byKubelet, t.pod, func(d draft) {
		d.now = k.nodeTime(t)
		change(d)
		d.Status.ObservedGeneration = d.Generation
	})
}

func (k *kubelet) nodeTime(t *task) metav1.Time {
	return stamp(time.Now().Add(k.clocks[t.pod.Spec.NodeName]))
}

// report commits a change to the containers' states, with the conditions that
// follow from it. The phase follows too, unless it is final: see end.
func (k *kubelet) report(t *task, change func(draft)) {
	k.write(t, func(d draft) {
		change(d)
		phase := phaseOf(d.Pod, t.crashed)
		switch {
		case finished(d.Pod):
			phase = d.Status.Phase
		case !isFinal(phase):
			d.Status.Phase = phase
		case slices.ContainsFunc(d.Status.InitContainerStatuses, isRunning):
			phase = d.Status.Phase // until the sidecars have stopped
		}
		d.setConditions(phase)
	})
}

// startContainers starts what can start, with a write for each step of an init container.
func (k *kubelet) startContainers(t *task, target string, waiting *corev1.ContainerStateWaiting) {
	for more := true; more; {
		k.report(t, func(d draft) {
			more = d.startNext(target, waiting)
			for i, c := range d.Status.ContainerStatuses {
				d.Status.ContainerStatuses[i].Ready = isRunning(c) && !t.script.Unready
			}
		})
	}
}

// observeGeneration acknowledges a change of the spec or the start of a deletion.
func (k *kubelet) observeGeneration(t *task) {
	if seen := t.pod.Status.ObservedGeneration; seen > 0 && seen < t.pod.Generation {
		k.write(t, func(draft) {})
	}
}

func isFinal(phase corev1.PodPhase) bool {
	return phase == corev1.PodSucceeded || phase == corev1.PodFailed
}

// phaseOf derives the phase from the containers' states. With restarts, those
// that have exited will run again.
func phaseOf(pod *corev1.Pod, restarts bool) corev1.PodPhase {
	for _, c := range pod.Status.InitContainerStatuses {
		if end := c.State.Terminated; end != nil && end.ExitCode != 0 && !restarts && !isSidecar(pod, c.Name) {
			return corev1.PodFailed
		}
	}
	active, failed := restarts, false
	for _, c := range pod.Status.ContainerStatuses {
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

// setConditions derives the kubelet's conditions from the containers' states and
// from the phase that the pod has or is about to get.
func (d draft) setConditions(phase corev1.PodPhase) {
	var incomplete, unready []string
	for _, c := range d.Status.InitContainerStatuses {
		switch end := c.State.Terminated; {
		case isSidecar(d.Pod, c.Name):
			if isWaiting(c) && c.LastTerminationState.Terminated == nil {
				incomplete = append(incomplete, c.Name)
			}
		case end == nil || end.ExitCode != 0:
			incomplete = append(incomplete, c.Name)
		}
	}
	for _, c := range d.Status.ContainerStatuses {
		if !c.Ready {
			unready = append(unready, c.Name)
		}
	}
	d.setCondition(corev1.PodReadyToStartContainers, !finished(d.Pod) && hasSandbox(&d.Status), "", "")
	switch {
	case phase == corev1.PodSucceeded:
		d.setCondition(corev1.PodInitialized, true, "PodCompleted", "")
	case len(incomplete) > 0:
		d.setCondition(corev1.PodInitialized, false, "ContainersNotInitialized", fmt.Sprintf("containers with incomplete status: %v", incomplete))
	default:
		d.setCondition(corev1.PodInitialized, true, "", "")
	}
	var reason, message string
	switch {
	case phase == corev1.PodSucceeded:
		reason = "PodCompleted"
	case phase == corev1.PodFailed:
		reason = "PodFailed"
	case len(unready) > 0:
		reason, message = "ContainersNotReady", fmt.Sprintf("containers with unready status: %v", unready)
	}
	d.setCondition(corev1.PodReady, reason == "", reason, message)
	d.setCondition(corev1.ContainersReady, reason == "", reason, message)
}

// hasSandbox reports whether any container has got past the first status, and no
// reboot has ended it.
func hasSandbox(status *corev1.PodStatus) bool {
	begun := func(c corev1.ContainerStatus) bool {
		if end := c.State.Terminated; end != nil {
			return end.ExitCode != exitUnknown || end.Reason != reasonUnknown
		}
		return !isWaiting(c) || c.State.Waiting.Reason != reasonCreating && c.State.Waiting.Reason != reasonInitializing
	}
	return slices.ContainsFunc(status.InitContainerStatuses, begun) || slices.ContainsFunc(status.ContainerStatuses, begun)
}

// warn records a Warning event about the pod.
func (k *kubelet) warn(t *task, source, reason, message string) {
	k.record(t, source, "", corev1.EventTypeWarning, reason, message)
}

// record writes an event about the pod or one of its containers. It lasts as long as the pod.
func (k *kubelet) record(t *task, source, container, eventType, reason, message string) {
	pod, now := t.pod, stamp(time.Now())
	if source == byKubelet {
		now = k.nodeTime(t)
	}
	about := corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}
	if slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == container }) {
		about.FieldPath = "spec.initContainers{" + container + "}"
	} else if container != "" {
		about.FieldPath = "spec.containers{" + container + "}"
	}
	event, err := k.cluster.events.create(write{client: source, namespace: pod.Namespace}, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: fmt.Sprintf("%s.%016x", pod.UID, k.cluster.version)},
		InvolvedObject: about,
		Type:           eventType, Reason: reason, Message: message,
		Source:         corev1.EventSource{Component: source},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	})
	if err == nil { // Events are best effort, here as in a cluster.
		t.events = append(t.events, event.Name)
	}
}
