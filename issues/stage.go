package issues

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/timestamp"
)

// stageStart returns the last time that the pod made progress. A waiting state
// has no timestamp of its own.
func (e *exam) stageStart() time.Time {
	status := &e.Pod.Status
	since := e.Pod.CreationTimestamp.Time
	if status.StartTime != nil {
		since = timestamp.Latest(since, status.StartTime.Time)
	}
	for _, kind := range [...]corev1.PodConditionType{corev1.PodScheduled, corev1.PodReadyToStartContainers, corev1.PodInitialized} {
		if c := podstate.Condition(e.Pod, kind, corev1.ConditionTrue); c != nil {
			since = timestamp.Latest(since, c.LastTransitionTime.Time)
		}
	}
	for i := range status.Conditions {
		// A restart of all containers begins the stages again, whether or not it is over.
		if c := &status.Conditions[i]; c.Type == corev1.AllContainersRestarting {
			since = timestamp.Latest(since, c.LastTransitionTime.Time)
		}
	}
	for s, init := range podstate.Statuses(e.Pod) {
		// A restart is not progress, or one container's crashes would excuse another's wait.
		switch run, exit := s.State.Running, s.State.Terminated; {
		case exit != nil && init && exit.ExitCode == 0 && !isSidecar(e.Pod, s.Name):
			since = timestamp.Latest(since, exit.FinishedAt.Time)
		case exit != nil && s.RestartCount == 0:
			since = timestamp.Latest(since, exit.StartedAt.Time)
		case run != nil && s.RestartCount == 0:
			since = timestamp.Latest(since, run.StartedAt.Time)
		}
	}
	return since
}

func (e *exam) waitingStart(s *corev1.ContainerStatus) time.Time {
	since := e.stageStart()
	if last := s.LastTerminationState.Terminated; last != nil {
		since = timestamp.Latest(since, last.FinishedAt.Time)
	}
	// This dates the loss of a running container, which leaves no time of exit.
	if unready := podstate.Condition(e.Pod, corev1.ContainersReady, corev1.ConditionFalse); unready != nil {
		since = timestamp.Latest(since, unready.LastTransitionTime.Time)
	}
	return since
}
