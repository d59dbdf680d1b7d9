package podstate

import (
	"iter"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/internal/timestamp"
)

// ReasonRestartingAll is the reason of an exit that restarts all of a pod's containers.
const ReasonRestartingAll = "RestartingAllContainers"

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
	for _, s := range pod.Status.ContainerStatuses {
		if run := s.State.Running; run != nil {
			first = timestamp.Earliest(first, run.StartedAt.Time)
		} else if exit := s.State.Terminated; exit != nil {
			first = timestamp.Earliest(first, exit.StartedAt.Time)
		}
	}
	return first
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

// WillRestart reports whether the kubelet will run a container again after that exit.
func WillRestart(pod *corev1.Pod, name string, init bool, exit *corev1.ContainerStateTerminated) bool {
	if Finished(pod) {
		return false
	}
	if PlannedRestart(pod, name, exit) {
		return true
	}
	// The server defaults an empty policy, so only a fake leaves one. Read it as Never.
	policy := pod.Spec.RestartPolicy
	if c := Container(pod, name); c != nil && c.RestartPolicy != nil {
		policy = corev1.RestartPolicy(*c.RestartPolicy)
	}
	if exit.ExitCode == 0 {
		return policy == corev1.RestartPolicyAlways && !init
	}
	return policy == corev1.RestartPolicyAlways || policy == corev1.RestartPolicyOnFailure
}

// PlannedRestart reports whether the exit is one that the pod's restart rules provide for.
func PlannedRestart(pod *corev1.Pod, name string, exit *corev1.ContainerStateTerminated) bool {
	restartingAll := func(c corev1.PodCondition) bool {
		return c.Type == corev1.AllContainersRestarting && c.Status == corev1.ConditionTrue
	}
	if exit.Reason == ReasonRestartingAll || slices.ContainsFunc(pod.Status.Conditions, restartingAll) {
		return true
	}
	c := Container(pod, name)
	return c != nil && slices.ContainsFunc(c.RestartPolicyRules, func(rule corev1.ContainerRestartRule) bool {
		codes := rule.ExitCodes
		return codes != nil && slices.Contains(codes.Values, exit.ExitCode) == (codes.Operator == corev1.ContainerRestartRuleOnExitCodesOpIn)
	})
}

// MayBeKilledSilently reports whether the kubelet may kill the pod's containers for a cause that
// only its events show: a failed probe or postStart hook, or a storage limit of its own.
func MayBeKilledSilently(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, HasSizeLimit) || slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		_, limited := c.Resources.Limits[corev1.ResourceEphemeralStorage]
		return limited || c.LivenessProbe != nil || c.StartupProbe != nil || c.Lifecycle != nil && c.Lifecycle.PostStart != nil
	})
}

// HasSizeLimit reports whether the volume is an emptyDir for whose size the kubelet evicts the pod.
func HasSizeLimit(volume corev1.Volume) bool {
	return volume.EmptyDir != nil && volume.EmptyDir.SizeLimit != nil
}
