package issues

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/podstate"
)

const reasonRestartingAll = "RestartingAllContainers"

// ownEnding reads the containers' exits and the phase as if nothing had
// interfered with the pod.
func (e *exam) ownEnding() finding {
	status := &e.Pod.Status
	failure := healthy
	var finished time.Time
	completed, unfinished := 0, false
	for s, init := range statuses(e.Pod) {
		if !e.counts(s.Name, init) {
			continue
		}
		exit := s.State.Terminated
		if last := s.LastTerminationState.Terminated; s.State.Waiting != nil && status.Phase == corev1.PodFailed && isMadeUp(last) {
			exit = last // until the kubelet has cleaned up, a lost container shows as waiting
		}
		switch {
		case exit == nil || e.willRestart(s.Name, init, exit):
			unfinished = unfinished || e.decides(s.Name, init)
		case isFailure(exit):
			failure = worseExit(failure, e.failedExit(s.Name, exit))
		case e.decides(s.Name, init):
			completed++
			finished = latest(finished, exit.FinishedAt.Time)
		}
	}
	if failure.end != notEnded {
		return failure
	}
	done := completed > 0 && !unfinished && completed >= e.decidingCount()
	switch {
	case status.Phase == corev1.PodFailed && (!done || status.Reason != "" || allExitedZero(e.Pod)):
		return e.failedAsAWhole()
	case done || status.Phase == corev1.PodSucceeded:
		return healthy.endedAs(succeeded, finished)
	default:
		return healthy
	}
}

// failedAsAWhole judges a Failed phase that no container and no known reason accounts for.
func (e *exam) failedAsAWhole() finding {
	status := &e.Pod.Status
	detail := explain(status.Reason, status.Message)
	switch {
	case status.Reason == "":
		return e.problem(KindFailed, ActionFail, BlameUser, "failed", detail).endedAs(exited, time.Time{})
	case len(status.ContainerStatuses) == 0:
		return e.problem(KindRejected, ActionRetry, BlameUnknown, "failed before it started", detail).endedAs(stopped, time.Time{})
	default:
		return e.problem(KindDisrupted, ActionRetry, BlameUnknown, "was stopped", detail).endedAs(stopped, time.Time{})
	}
}

func allExitedZero(pod *corev1.Pod) bool {
	for s := range statuses(pod) {
		if exit := s.State.Terminated; exit == nil || exit.ExitCode != 0 {
			return false
		}
	}
	return true
}

func isFailure(exit *corev1.ContainerStateTerminated) bool {
	return exit.ExitCode != 0 || exit.Reason == "OOMKilled"
}

// isMadeUp reports whether the exit stands in for one that nobody saw: the
// kubelet's for a missing container, or containerd's after a reboot.
func isMadeUp(exit *corev1.ContainerStateTerminated) bool {
	return exit != nil && (exit.Reason == "ContainerStatusUnknown" || exit.Reason == "Unknown" && exit.ExitCode == 255)
}

// worseExit prefers any real exit to one that was made up.
func worseExit(f, g finding) finding {
	switch {
	case f.end == interrupted && g.end != interrupted:
		return g
	case g.end == interrupted && f.end != notEnded:
		return f
	default:
		return worse(f, g)
	}
}

func (e *exam) failedExit(container string, exit *corev1.ContainerStateTerminated) finding {
	kind, action, blame, end, what := KindFailed, ActionFail, BlameUser, exited, "failed"
	switch {
	case exit.Reason == "OOMKilled":
		kind, what = KindOutOfMemory, "ran out of memory"
	case exit.Reason == "StartError" || exit.Reason == "ContainerCannotRun":
		kind, blame, end, what = KindFailedStarting, launchBlame(exit.Message), stopped, "could not start"
		if blame != BlameUser {
			action = ActionRetry
		}
	case isMadeUp(exit):
		kind, action, blame, end, what = KindDisrupted, ActionRetry, BlameInfrastructure, interrupted, "lost a container"
	}
	message := exit.Message
	if pod := &e.Pod.Status; pod.Reason != "" {
		message = explain(pod.Reason, cmp.Or(pod.Message, message))
	}
	return e.problem(kind, action, blame, what+": "+describeExit(container, exit), message).
		in(container).endedAs(end, exit.FinishedAt.Time)
}

func describeExit(container string, exit *corev1.ContainerStateTerminated) string {
	text := fmt.Sprintf("container %s exited with code %d", container, exit.ExitCode)
	if exit.Reason != "" && exit.Reason != "Error" {
		text += " (" + exit.Reason + ")"
	}
	return text
}

// willRestart reports whether the kubelet will run the container again.
func (e *exam) willRestart(name string, init bool, exit *corev1.ContainerStateTerminated) bool {
	if podstate.Finished(e.Pod) {
		return false
	}
	if e.plannedRestart(name, exit) {
		return true
	}
	// The server defaults an empty policy, so only a fake leaves one. Read it as Never.
	policy := e.Pod.Spec.RestartPolicy
	if c := findContainer(e.Pod, name); c != nil && c.RestartPolicy != nil {
		policy = corev1.RestartPolicy(*c.RestartPolicy)
	}
	if exit.ExitCode == 0 {
		return policy == corev1.RestartPolicyAlways && !init
	}
	return policy == corev1.RestartPolicyAlways || policy == corev1.RestartPolicyOnFailure
}

// plannedRestart reports whether the exit is one that the pod's restart rules provide for.
func (e *exam) plannedRestart(name string, exit *corev1.ContainerStateTerminated) bool {
	if exit.Reason == reasonRestartingAll || e.condition(corev1.AllContainersRestarting, corev1.ConditionTrue) != nil {
		return true
	}
	c := findContainer(e.Pod, name)
	return c != nil && hasRestartRule(c, exit.ExitCode)
}
