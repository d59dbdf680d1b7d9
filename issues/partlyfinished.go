package issues

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/kube/podstate"
)

// partlyFinished judges a healthy pod. If a container has finished, the others may
// never do so, as with a proxy.
func (e *exam) partlyFinished() finding {
	if len(e.Containers) > 0 {
		return healthy // the caller has said which containers to wait for
	}
	var done, running *corev1.ContainerStatus
	for i := range e.Pod.Status.ContainerStatuses {
		switch s := &e.Pod.Status.ContainerStatuses[i]; {
		case !e.decides(s.Name, false):
		case s.State.Running != nil && s.Name == e.Pod.Annotations[podstate.DefaultContainerAnnotation]:
			return healthy
		case s.State.Running != nil:
			running = cmp.Or(running, s)
		case s.State.Terminated == nil || podstate.WillRestart(e.Pod, s.Name, false, s.State.Terminated):
		case done == nil || s.State.Terminated.FinishedAt.After(done.State.Terminated.FinishedAt.Time):
			done = s
		}
	}
	if done == nil || running == nil {
		return healthy
	}
	since := done.State.Terminated.FinishedAt.Time
	if deadline, ok := e.quiet(since, e.grace.Starting); ok {
		return finding{Issue: Issue{Action: ActionNone, Deadline: deadline}}
	}
	f := e.problem(KindPartlyFinished, ActionWait, BlameUnknown,
		"is kept running by container "+running.Name+", though container "+done.Name+" has finished", "").in(running.Name)
	f.since = since
	return f
}
