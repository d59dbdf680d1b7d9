package issues

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/timestamp"
)

const (
	exitSIGKILL = 137
	exitSIGTERM = 143
)

// ownEnding reads the containers' exits and the phase as if nothing had
// interfered with the pod.
func (e *exam) ownEnding() finding {
	status := &e.Pod.Status
	failure := healthy
	var finished time.Time
	completed, unfinished := 0, false
	for s, init := range podstate.Statuses(e.Pod) {
		if !e.counts(s.Name, init) {
			continue
		}
		exit := s.State.Terminated
		if last := s.LastTerminationState.Terminated; s.State.Waiting != nil && status.Phase == corev1.PodFailed && isMadeUp(last) {
			exit = last // until the kubelet has cleaned up, a lost container shows as waiting
		}
		switch {
		case exit == nil || podstate.WillRestart(e.Pod, s.Name, init, exit):
			unfinished = unfinished || e.decides(s.Name, init)
		case isFailure(exit) || e.killedFor(s.Name, exit) != "":
			failure = worseExit(failure, e.failedExit(s.Name, exit))
		case e.decides(s.Name, init):
			completed++
			finished = timestamp.Latest(finished, exit.FinishedAt.Time)
		}
	}
	if status.Phase == corev1.PodFailed && status.Reason != "" && failure.isPlainExit() && e.diedBySignal(failure.Container) {
		return e.failedAsAWhole() // whatever gave the pod its reason sent the signal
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
	detail, blame := explain(status.Reason, status.Message), BlameUnknown
	if status.Reason != "" && e.blameFor(stepOf(status.Reason), status.Message) == BlameInfrastructure {
		blame = BlameInfrastructure
	}
	switch {
	case status.Reason == "":
		return e.problem(KindFailed, ActionFail, BlameUser, "failed", detail).endedAs(exited, time.Time{})
	case len(status.ContainerStatuses) == 0:
		return e.problem(KindRejected, ActionRetry, blame, "failed before it started", detail).endedAs(stopped, time.Time{})
	default:
		return e.problem(KindDisrupted, ActionRetry, BlameUnknown, "was stopped", detail).endedAs(stopped, time.Time{})
	}
}

func allExitedZero(pod *corev1.Pod) bool {
	for s := range podstate.Statuses(pod) {
		if exit := s.State.Terminated; exit == nil || exit.ExitCode != 0 {
			return false
		}
	}
	return true
}

func isFailure(exit *corev1.ContainerStateTerminated) bool {
	return exit.ExitCode != 0 || exit.Reason == "OOMKilled"
}

func neverRan(exit *corev1.ContainerStateTerminated) bool {
	return exit.Reason == "StartError" || exit.Reason == "ContainerCannotRun"
}

// isMadeUp reports whether the exit stands in for one that nobody saw: the
// kubelet's or a virtual kubelet's for a missing container, or containerd's after a reboot.
func isMadeUp(exit *corev1.ContainerStateTerminated) bool {
	return exit != nil && (exit.Reason == "ContainerStatusUnknown" || exit.Reason == "Unknown" && exit.ExitCode == 255 ||
		exit.Reason == "NotFound" && exit.ExitCode == -exitSIGKILL)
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
	switch device := podstate.UnhealthyDevice(findStatus(e.Pod, container)); {
	case exit.Reason == "OOMKilled":
		kind, what = KindOutOfMemory, "ran out of memory"
	case neverRan(exit):
		kind, blame, end, what = KindFailedStarting, e.blameFor(containerStep, exit.Message), stopped, "could not start"
		if blame != BlameUser {
			action = ActionRetry
		}
	case isMadeUp(exit):
		kind, action, blame, end, what = KindDisrupted, ActionRetry, BlameInfrastructure, interrupted, "lost a container"
	case device != "":
		kind, action, blame, what = KindDeviceFailed, ActionRetry, BlameInfrastructure, "failed on the unhealthy device "+device
	}
	if end == exited && e.isInjected(container) {
		action, blame = ActionRetry, BlameUnknown
		if !e.workHasStarted() {
			kind, end, what = KindFailedStarting, stopped, "could not start"
		}
	}
	message := exit.Message
	if pod := &e.Pod.Status; pod.Reason != "" {
		message = explain(pod.Reason, cmp.Or(pod.Message, message))
	}
	f := e.problem(kind, action, blame, what+": "+e.describeExit(container, exit), message).in(container)
	f.started = exit.StartedAt.Time
	return f.endedAs(end, exit.FinishedAt.Time)
}

func (e *exam) describeExit(container string, exit *corev1.ContainerStateTerminated) string {
	text := fmt.Sprintf("container %s exited with code %d", container, exit.ExitCode)
	if exit.Reason != "" && exit.Reason != "Error" {
		text += " (" + exit.Reason + ")"
	}
	if cause := e.killedFor(container, exit); cause != "" {
		text += " after the kubelet killed it for its failed " + cause
	}
	return text
}

func (e *exam) diedBySignal(container string) bool {
	status := findStatus(e.Pod, container)
	if status == nil || status.State.Terminated == nil {
		return false
	}
	code := status.State.Terminated.ExitCode
	return code == exitSIGKILL || code == exitSIGTERM
}
