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
	row := m.Row
	if !row.Present() || !m.unwanted() {
		return
	}
	m.Marks.Unwanted = true
	policy := m.options.Teardown
	if m.isOutOfTheWay(row) {
		return
	}
	m.Set(members.Remaining, true)
	//safeguard:never a delete only of the pod as it was read
	m.Set(members.KeptIfItExits, (m.keepsFinishedPods() || m.keepsResultOf(row)) && row.Alive())
	m.Marks.Blocker = policy.Blocker(row.Pod, m.Server())
	m.Marks.Until = timestamp.Earliest(m.Marks.Until, m.Local(policy.NextChange(row.Pod, m.Server())))
	sent := !row.DeleteSentAt.IsZero() && row.DeleteWasSecond == row.Terminating()
	if sent && !row.Terminating() {
		m.Marks.Blocker.Reason = teardown.GracePeriod // as the informer is about to show, which saves a status write
	}
	switch {
	case !m.Marks.Blocker.Due || sent && !m.Reached(row.DeleteSentAt.Add(m.options.DeleteTTL)):
	case !row.Verified && !m.isFinal():
		// The informer may be behind, and show as unfinished a pod that is to be kept.
		m.Set(members.ToVerify, !row.NeedsLiveRead)
	//safeguard:always owners before their pods
	//safeguard:never own pods wait for no other kind
	case row.Own || !m.options.HasResources:
		m.Set(members.ToDelete, true)
	default:
		m.Set(members.ToDeleteAfterOwners, true)
	}
}

// isFinal reports whether a live read could tell nothing that would keep the pod.
func (m *marker) isFinal() bool {
	row := m.Row
	ofEndedJob := m.state.Terminal() && row.Own && row.Member >= 0
	isOver := row.HasEnded() || ofEndedJob
	return isOver && row.IsShownFinished() && row.DeleteSentAt.IsZero()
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
	row := m.Row
	switch {
	case m.call == members.Observe:
		return false
	case m.call == members.Release:
		return podstate.HasGate(row.Pod) && (m.state == "" || m.statusRejects())
	case m.state == "":
		//safeguard:always Finalize with no record spares others' pods
		ours := row.Own
		return m.finalizing && ours || m.hasChosenID()
	}
	return m.statusRejects()
}

func (m *marker) statusRejects() bool {
	row, outcome := m.Row, m.state.Outcome()
	switch {
	case m.adoptedEnded && !m.finalizing && !m.retentionHasPassed(time.Time{}):
		return false
	case outcome == lifecycle.Aborted:
		return true
	case m.keepsResultOf(row):
		return !m.markRetained()
	case m.origin == origin.External:
		return m.deletableForIssue() && !m.markExiting()
	case m.origin == origin.Adopted && m.keepsFinishedPods():
		return !m.markRetained() // whichever submission it is of
	case m.isEarlier(row.Submission):
		//safeguard:always adoption spares other submissions
		return m.origin != origin.Adopted || !m.state.Active()
	case m.finalizing:
		return true
	case m.createsPods() && row.Own && row.Member < 0:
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
	removesAll := r.finalizing && r.origin != origin.External
	return (outcome == lifecycle.Succeeded || outcome == lifecycle.Failed) && !removesAll
}

// keepsResultOf reports whether the pod is of a slice or a group that has ended, and does not run again.
func (r *Rules) keepsResultOf(row *members.Row) bool {
	//safeguard:never an ended slice keeps its pods
	ended := row.Own && row.HasEnded()
	runsAgain := r.state == lifecycle.Restarting && !r.keepsResults
	return ended && !r.finalizing && !runsAgain
}

// createsPods reports whether the submission is active, with pods that the Steward creates.
func (r *Rules) createsPods() bool { return r.origin == origin.Created && r.state.Active() }

// isEarlier reports whether an ID is another submission's. An object with none serves the whole job.
func (r *Rules) isEarlier(id string) bool { return id != "" && id != r.submission }

// deletableForIssue reports whether an external job's pod is one of those that failed it.
func (m *marker) deletableForIssue() bool {
	row := m.Row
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
	awaitsHook := row.Due && m.options.HasEvidence && row.LacksEvidence()
	return row.Due && !m.options.ObserveOnly && !awaitsHook
}

func (m *marker) markHeld() bool {
	inspectable := m.Row.Name == m.causePod && !m.Row.Terminating()
	held := inspectable && !m.finalizing && !m.Reached(time.Unix(m.holdUntil, 0))
	m.Set(members.HeldForInspection, held)
	return held
}
