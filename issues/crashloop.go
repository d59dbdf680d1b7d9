package issues

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/kube/podstate"
)

// The kubelet's wait before a restart starts at firstBackOff, and doubles up to longestBackOff.
const firstBackOff, longestBackOff = 10 * time.Second, 5 * time.Minute

// crashLoop takes the container's latest exit, which may be nil.
func (e *exam) crashLoop(s *corev1.ContainerStatus, exit *corev1.ContainerStateTerminated) finding {
	action, blame, what, detail, plain := ActionFail, BlameUser, "container "+s.Name+" keeps exiting", "", true
	if exit != nil {
		// Whose fault an exit is does not depend on the restart policy.
		once := e.failedExit(s.Name, exit)
		action, blame, what, detail, plain = once.Action, once.Blame, e.describeExit(s.Name, exit), exit.Message, once.isPlainExit()
	}
	f := e.problem(KindCrashLoop, action, blame, "is crashing: "+what, detail).in(s.Name)
	if f.plainCrash = plain; exit != nil {
		f.since, f.started = exit.FinishedAt.Time, exit.StartedAt.Time
	}
	// Restarts that the pod's own rules ask for back off too, and have no limit.
	if s.RestartCount < e.restarts || exit != nil && podstate.PlannedRestart(e.Pod, s.Name, exit) || !e.restartsWereCrashes(s) {
		return f.waitingUntil(time.Time{})
	}
	return f
}

// restartsWereCrashes reports whether a high restart count speaks of crashes. It includes planned
// restarts, so where those are possible it takes two crashes in a row, or a back-off that has grown.
func (e *exam) restartsWereCrashes(s *corev1.ContainerStatus) bool {
	last := s.LastTerminationState.Terminated
	switch {
	case !podstate.MayPlanRestarts(e.Pod, s.Name):
		return true
	case s.State.Waiting == nil:
		return last != nil && isFailure(last) && !podstate.PlannedRestart(e.Pod, s.Name, last)
	}
	_, rest, _ := strings.Cut(strings.ToLower(s.State.Waiting.Message), "back-off ")
	text, _, _ := strings.Cut(rest, " ")
	backOff, err := time.ParseDuration(text)
	return err != nil || backOff >= min(firstBackOff<<min(e.restarts-1, 5), longestBackOff)
}
