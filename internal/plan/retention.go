package plan

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/members"
	"github.com/podsteward/podsteward/internal/podstate"
	"github.com/podsteward/podsteward/internal/timestamp"
)

// markRetained reports whether a job that succeeds or fails keeps the pod, for its logs.
func (m *marker) markRetained() bool {
	row, decided := m.row, time.Unix(m.since, 0)
	finished := m.Local(podstate.LastExit(row.Pod))
	if finished.Unix() <= 0 {
		finished = decided
	}
	switch {
	case m.markHeld():
		return true
	case !podstate.Exited(row.Pod):
		return false
	case row.Terminating():
		// Someone's finalizer on a pod that ended well does not hold the outcome back.
		return !m.state.Terminal() && row.Recorded.Finished && podstate.Finished(row.Pod)
	case !m.state.Terminal():
		// The kubelet reports the exit first, and the final phase once it has stopped the sidecars.
		// The verdict may have waited for that already, so the wait counts from the exit.
		deadline := podstate.FinalPhaseDeadline(row.Pod, timestamp.Earliest(finished, decided))
		m.set(members.Stopping, !podstate.Finished(row.Pod) && !m.reached(deadline))
		return true
	case m.outcomeUndelivered:
		return true
	}
	// Each group of deletes costs a list of the job, so pods go in groups.
	grain := m.retention / 100
	return !m.reached(finished.Add(m.retention).Add(grain).Truncate(grain))
}

// hasEnded reports whether the pod, or any of its containers, has ever ended.
func hasEnded(pod *corev1.Pod) bool {
	for s := range podstate.Statuses(pod) {
		if s.State.Terminated != nil || s.LastTerminationState.Terminated != nil {
			return true
		}
	}
	return podstate.Finished(pod)
}
