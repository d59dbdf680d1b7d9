package plan

import (
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/timestamp"
)

func (m *marker) markCreation() {
	row := m.Row
	m.Set(members.Unanswered, !row.UnansweredAt.IsZero())
	if row.Member < 0 || !m.state.Active() {
		return
	}
	switch {
	case row.Known.Created:
	case row.HeldBack:
		m.Set(members.HeldBack, true)
	default:
		m.Set(members.Missing, true)
		m.Set(members.ToCreate, m.origin == origin.Created && m.markReplacing())
	}
}

// createPods creates a batch of the pods that are missing.
func (p *planner) createPods() bool {
	if p.Refused() && p.Step.Stopped&members.Creating != 0 && p.Step.Failure == "" {
		p.WakeAt(p.nextTry()) // it may have come already, while the refusal was being recorded
	}
	if p.Count(members.ToCreate) == 0 || p.Refused() && !p.Reached(p.nextTry()) {
		return false
	}
	if !p.CreatesAreUrgent() && p.May(members.Creating) {
		p.plan.Create = p.Table.First(members.ToCreate, p.Step.Batch)
	}
	return len(p.plan.Create) > 0
}

// askAgain begins another sweep over the members that the spec holds back. A sweep can take several
// steps, so the last one must have ended, and the gates that waited for its end must have been lifted.
func (p *planner) askAgain() bool {
	if p.Count(members.HeldBack) == 0 {
		return false
	}
	p.WakeAt(p.Now.Add(members.Recheck))
	sweeping := p.Count(members.ToCreate) > 0 || p.Count(members.ToLift) > 0 && p.Count(members.ToRecordCreated) > 0
	if at := p.Notes.AskAt; !sweeping && !at.IsZero() {
		p.plan.AskAgain = p.Reached(at) && p.May(members.Creating)
	}
	return p.plan.AskAgain
}

// nextTry is exponential backoff: wait as long as creates have been refused so far,
// which soon gives way to an eighth of that, and try once more at the deadline.
func (p *planner) nextTry() time.Time {
	at, since := p.Notes.Refusal.At, p.RefusedSince()
	refused := at.Sub(since)
	wait := min(max(refused, time.Second), max(members.Recheck, refused/8), members.MaxRecheck)
	deadline, _ := p.CreateDeadline()
	return timestamp.Earliest(at.Add(wait), deadline)
}

// markReplacing reports whether a member with no pod may get one: at once if it is its first,
// and otherwise once the old one is released and gone, and the backoff has ended.
func (m *marker) markReplacing() bool {
	if m.Row.Replaced.Epoch == 0 {
		return true
	}
	m.Set(members.Replacing, true)
	//safeguard:never wait for a replaced pod
	if old := m.Table.Replaces(m.Row); old != nil && !m.hasMadeWay(old) {
		return false
	}
	return m.Reached(time.Unix(m.Row.Replaced.NotBefore, 0))
}

func (m *marker) hasMadeWay(old *members.Row) bool {
	return old.Present() && !old.IsTracked() && m.isOutOfTheWay(old)
}

// markUnaccounted flags a pod that is someone else's, or ours and unfinished, while no record says what it is for.
func (m *marker) markUnaccounted() {
	//safeguard:never no start beside unaccounted pods
	m.Set(members.Unaccounted, m.state == "" && m.Row.Present() && !m.isLeftOver())
}

func (m *marker) isLeftOver() bool {
	row := m.Row
	ofPredecessor := m.predecessor != "" && (row.Own || row.Submission == m.predecessor)
	ourFinished := row.Own && row.Exited
	return row.Terminating() || ourFinished || ofPredecessor
}

// hasChosenID reports whether a leftover pod keeps a new job from the submission ID that it chose, and can be told from that job's.
func (m *marker) hasChosenID() bool {
	distinct := m.Row.Own && m.Row.Pod.Annotations[members.AttemptAnnotation] != ""
	return distinct && m.Row.Submission == m.chosenID && m.isLeftOver()
}
