package plan

import (
	"slices"
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/kube/teardown"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/timestamp"
	"github.com/podsteward/podsteward/lifecycle"
)

// This file says which pods the status has no use for.

func (m *marker) markDeletion() {
	row := m.row
	if !row.Present() || !m.unwanted() {
		return
	}
	m.marks.Unwanted = true
	policy := m.options.Teardown
	if m.isOutOfTheWay(row) {
		return
	}
	m.set(members.Remaining, true)
	m.set(members.KeptIfItExits, m.keepsFinishedPods() && row.Alive())
	m.marks.Blocker = policy.Blocker(row.Pod, m.Server())
	m.marks.Until = timestamp.Earliest(m.marks.Until, m.Local(policy.NextChange(row.Pod, m.Server())))
	sent := !row.DeleteSentAt.IsZero() && row.DeleteWasSecond == row.Terminating()
	if sent && !row.Terminating() {
		m.marks.Blocker.Reason = teardown.GracePeriod // as the informer is about to show, which saves a status write
	}
	switch {
	case !m.marks.Blocker.Due || sent && !m.reached(row.DeleteSentAt.Add(m.options.DeleteTTL)):
	case !row.Verified:
		// The informer may be behind, and show as unfinished a pod that is to be kept.
		m.set(members.ToVerify, !row.NeedsLiveRead)
	case row.Own || !m.options.HasResources:
		m.set(members.ToDelete, true)
	default:
		m.set(members.ToDeleteAfterOwners, true)
	}
}

// isOutOfTheWay reports whether a pod that must go is no longer waited for, though it exists.
func (m *marker) isOutOfTheWay(row *members.Row) bool {
	pod := row.Pod
	if m.options.Teardown.Met(pod) {
		return true
	}
	if !teardown.HasStopped(pod) {
		return false
	}
	holders := slices.DeleteFunc(slices.Clone(pod.Finalizers), func(name string) bool { return name == podstate.TrackingFinalizer })
	switch outcome := m.state.Outcome(); {
	case outcome == lifecycle.Aborted, m.finalizing && (outcome == "" || m.state.Terminal()):
		return false
	case outcome != "":
		return len(holders) > 0
	}
	// Kueue lets a pod go only once it has seen the successor.
	return slices.Equal(holders, []string{teardown.KueueFinalizer})
}

func (m *marker) unwanted() bool {
	row := m.row
	switch {
	case m.call == Observe:
		return false
	case m.call == Release:
		return podstate.HasGate(row.Pod) && (m.state == "" || m.statusRejects())
	case m.state == "":
		return m.finalizing && row.Own
	}
	return m.statusRejects()
}

func (m *marker) statusRejects() bool {
	row, outcome := m.row, m.state.Outcome()
	switch {
	case m.adoptedEnded && !m.finalizing && !m.retentionHasPassed(time.Time{}):
		return false
	case outcome == lifecycle.Aborted:
		return true
	case m.origin == origin.External:
		return m.deletableForIssue() && !m.markExiting()
	case m.origin == origin.Adopted && m.keepsFinishedPods():
		return !m.markRetained() // whichever submission it is of
	case m.isEarlier(row.Submission):
		return m.origin != origin.Adopted || !m.state.Active()
	case m.finalizing:
		return true
	case row.Own && row.Member < 0 && m.origin == origin.Created && m.state.Active():
		return true // a replaced pod, or a late create
	case m.state.Active():
		// The member's own pod has ended, so this one came from a late create.
		return row.Recorded.Finished && m.origin == origin.Created && !hasEnded(row.Pod)
	case outcome == "":
		return m.state == lifecycle.Restarting && row.Submission != ""
	}
	return !m.markRetained()
}

// keepsFinishedPods reports whether the job has succeeded or failed, and is not being removed.
func (r *Rules) keepsFinishedPods() bool {
	outcome := r.state.Outcome()
	return (outcome == lifecycle.Succeeded || outcome == lifecycle.Failed) && (!r.finalizing || r.origin == origin.External)
}

// isEarlier reports whether an ID is another submission's. An object with none serves the whole job.
func (r *Rules) isEarlier(id string) bool { return id != "" && id != r.submission }

// deletableForIssue reports whether an external job's pod is one of those that failed it.
func (m *marker) deletableForIssue() bool {
	row := m.row
	switch {
	case m.state != lifecycle.Failing || row.Member < 0 || m.markHeld():
		return false
	case row.Terminating(): // no matter who deleted it, so that all replicas wait for the same pods
		return row.Name == m.causePod || row.Due && !m.options.ObserveOnly
	case row.Exited && row.DeleteSentAt.IsZero():
		return false
	case row.Name == m.causePod || !row.DeleteSentAt.IsZero():
		return true
	}
	return row.Due && !m.options.ObserveOnly && !m.lacksEvidence()
}

func (m *marker) markHeld() bool {
	held := m.row.Name == m.causePod && !m.finalizing && !m.row.Terminating() && !m.reached(time.Unix(m.holdUntil, 0))
	m.set(members.HeldForInspection, held)
	return held
}
