package plan

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/timestamp"
	"github.com/podsteward/podsteward/lifecycle"
)

func (in *Input) retention() time.Duration {
	return cmp.Or(max(in.Spec.Retention, 0), in.Options.Retention)
}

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
	case !row.Exited:
		return m.markExiting()
	case row.Terminating():
		return false
	case !m.state.Terminal():
		m.markStopping(finished, decided)
		return true
	}
	return m.outcomeUndelivered || !m.retentionHasPassed(finished)
}

// markStopping holds the outcome back for a kept pod's final phase. The kubelet reports that once it has stopped the sidecars.
func (m *marker) markStopping(finished, decided time.Time) {
	pod := m.row.Pod
	from := timestamp.Earliest(finished, decided) // the verdict may have waited already
	if !podstate.Exited(pod) {
		from = timestamp.Latest(finished, decided)
	}
	willStop := podstate.Exited(pod) || m.obstacleToStop() == ""
	m.set(members.Stopping, !podstate.Finished(pod) && willStop && !m.reached(podstate.FinalPhaseDeadline(pod, from)))
}

// retentionHasPassed counts from an adoption if that came later.
func (m *marker) retentionHasPassed(finished time.Time) bool {
	// Each group of deletes costs a list of the job, so pods go in groups.
	grain := m.retention / 100
	return m.reached(timestamp.Latest(finished, time.Unix(m.adoptedAt, 0)).Add(m.retention).Add(grain).Truncate(grain))
}

// Reported returns the Status.NotBefore that marks an outcome as one that the workload reported at now.
func Reported(now time.Time) time.Time { return timestamp.RoundDown(now).Time }

func wasReported(status *lifecycle.Status) bool {
	return status.State.Outcome() != "" && !status.NotBefore.IsZero() && !status.NotBefore.After(status.Since.Time)
}

// markExiting reports whether a running pod still has time to exit by itself. A workload
// reports its outcome first, and nothing says which of its pods did.
func (m *marker) markExiting() bool {
	row := m.row
	if !m.reported || m.finalizing || !row.Alive() || row.Pod.Status.Phase != corev1.PodRunning {
		return false
	}
	exiting := !m.reached(time.Unix(m.since+1, 0).Add(podstate.GracePeriod(row.Pod))) // since was rounded down
	m.set(members.Exiting, exiting)
	return exiting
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
