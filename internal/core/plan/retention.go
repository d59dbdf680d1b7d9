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

// retention returns how long pods stay that have succeeded, or that have failed.
func retention(in *members.View, failed bool) time.Duration {
	if failed {
		return cmp.Or(max(in.Spec.FailedRetention, 0), max(in.Spec.Retention, 0), in.Options.FailedRetention, in.Options.Retention)
	}
	return cmp.Or(max(in.Spec.Retention, 0), in.Options.Retention)
}

// markRetained reports whether a job that succeeds or fails, or a slice that has ended, keeps the pod, for its logs.
func (m *marker) markRetained() bool {
	row, decided := m.Row, time.Unix(m.since, 0)
	finished := m.Local(podstate.LastExit(row.Pod))
	fromOutcome := finished.Unix() <= 0 || row.HasFailed()
	if fromOutcome {
		finished = timestamp.Latest(finished, decided)
	}
	switch {
	case m.markHeld():
		return true
	case !row.Exited:
		return m.markExiting()
	case row.Terminating():
		return false
	case m.state.Outcome() == "":
		return fromOutcome || !m.retentionHasPassed(finished)
	case !m.state.Terminal():
		m.markStopping(finished, decided)
		return true
	}
	return m.outcomeUndelivered || !m.retentionHasPassed(finished)
}

// markStopping holds the outcome back for a kept pod's final phase. The kubelet reports that once it has stopped the sidecars.
func (m *marker) markStopping(finished, decided time.Time) {
	pod := m.Row.Pod
	from := timestamp.Earliest(finished, decided) // the verdict may have waited already
	if !podstate.Exited(pod) {
		from = timestamp.Latest(finished, decided)
	}
	willStop := podstate.Exited(pod) || m.obstacleToStop() == ""
	m.Set(members.Stopping, !podstate.Finished(pod) && willStop && !m.Reached(podstate.FinalPhaseDeadline(pod, from)))
}

// retentionHasPassed counts from an adoption if that came later.
func (m *marker) retentionHasPassed(finished time.Time) bool {
	kept := m.retention
	if m.Row.HasFailed() || m.state.Outcome() == lifecycle.Failed && !m.Row.HasEnded() {
		kept = m.failedRetention
	}
	// Each group of deletes costs a list of the job, so pods go in groups.
	grain := kept / 100
	return kept != members.Forever && m.Reached(timestamp.Latest(finished, time.Unix(m.adoptedAt, 0)).Add(kept).Add(grain).Truncate(grain))
}

// markExiting reports whether a running pod still has time to exit by itself. A workload
// reports its outcome first, and nothing says which of its pods did.
func (m *marker) markExiting() bool {
	row := m.Row
	running := row.Alive() && row.Pod.Status.Phase == corev1.PodRunning
	//safeguard:always time to exit after a report
	if !m.reported || m.finalizing || !running {
		return false
	}
	exiting := !m.Reached(time.Unix(m.since+1, 0).Add(podstate.GracePeriod(row.Pod))) // since was rounded down
	m.Set(members.Exiting, exiting)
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
