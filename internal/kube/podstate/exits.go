package podstate

import (
	"iter"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/internal/timestamp"
)

// DefaultContainerAnnotation names a pod's main container. Injectors set it.
const DefaultContainerAnnotation = "kubectl.kubernetes.io/default-container"

// Statuses yields each container's status, init containers first, and whether it is one.
func Statuses(pod *corev1.Pod) iter.Seq2[*corev1.ContainerStatus, bool] {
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

// Container returns the init or regular container of that name, or nil.
func Container(pod *corev1.Pod, name string) *corev1.Container {
	for _, list := range [...][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range list {
			if list[i].Name == name {
				return &list[i]
			}
		}
	}
	return nil
}

// LastExit returns when the last container exited, or zero.
func LastExit(pod *corev1.Pod) time.Time {
	var last time.Time
	for s := range Statuses(pod) {
		if exit := s.State.Terminated; exit != nil && exit.FinishedAt.After(last) {
			last = exit.FinishedAt.Time
		}
	}
	return last
}

// FirstStart returns when the first of the regular containers that the pod shows was started, or zero.
func FirstStart(pod *corev1.Pod) (first time.Time) {
	for i := range pod.Status.ContainerStatuses {
		first = timestamp.Earliest(first, StartedAt(&pod.Status.ContainerStatuses[i]))
	}
	return first
}

// StartedAt returns when a container that runs or has exited was started, or zero.
func StartedAt(s *corev1.ContainerStatus) time.Time {
	if run := s.State.Running; run != nil {
		return run.StartedAt.Time
	}
	if exit := s.State.Terminated; exit != nil {
		return exit.StartedAt.Time
	}
	return time.Time{}
}

// Exited reports whether the pod's work is over for good: every regular container
// has exited, or an init container has failed, and none will run again. A kubelet
// reports this seconds before the final phase, and stops the sidecars in between.
func Exited(pod *corev1.Pod) bool {
	if Finished(pod) {
		return true
	}
	exited := 0
	for s, init := range Statuses(pod) {
		exit := s.State.Terminated
		switch {
		case exit == nil || WillRestart(pod, s.Name, init, exit):
		case !init:
			exited++
		case exit.ExitCode != 0:
			return true
		}
	}
	return exited > 0 && exited >= max(len(pod.Spec.Containers), len(pod.Status.ContainerStatuses))
}

// GracePeriod returns how long the pod's containers get to stop.
func GracePeriod(pod *corev1.Pod) time.Duration {
	const longest = 365 * 24 * 60 * 60 // keeps sums of durations from overflowing
	seconds := ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	return time.Duration(min(max(seconds, 0), longest)) * time.Second
}

// FinalPhaseDeadline returns when to stop waiting for the final phase of a pod
// that its kubelet began to stop at the given time.
func FinalPhaseDeadline(pod *corev1.Pod, stopping time.Time) time.Time {
	return stopping.Add(GracePeriod(pod) + time.Minute)
}
