package plan

import (
	"slices"
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/timestamp"
)

// triesAfterRefusal is how many pods are built while the first is likely to be refused.
const triesAfterRefusal = 8

func (m *marker) markCreation() {
	row := m.Row
	m.Set(members.Unanswered, !row.UnansweredAt.IsZero())
	if row.Member < 0 || !m.state.Active() {
		return
	}
	switch {
	case row.Known.Created, row.IsSettled(), !row.Peers().Admitted:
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
	if p.CreatesAreUrgent() || !p.May(members.Creating) {
		return false
	}
	if p.Table.IsDoubted() {
		return p.List()
	}
	batch := p.Step.Batch
	if p.Refused() {
		batch = min(batch, triesAfterRefusal)
	}
	p.plan.Create = p.Table.First(members.ToCreate, batch)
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
	if g := p.GroupAtQuota(); g != nil {
		since = timestamp.Latest(since, g.FreedAt) // the quota soon follows
	}
	refused := at.Sub(since)
	wait := min(max(refused, time.Second), max(members.Recheck, refused/8), members.MaxRecheck)
	deadline, _ := p.CreateDeadline()
	return timestamp.Earliest(at.Add(wait), deadline)
}

// markReplacing reports whether a member with no pod may get one: once its old ones, and
// those of its slice, are released and gone, and the backoff has ended.
func (m *marker) markReplacing() bool {
	row := m.Row
	m.Set(members.Replacing, row.Replaced.Epoch > 0 && (row.IsReplaced() || len(row.Formers()) > 0))
	//safeguard:never wait for a replaced pod
	waits := slices.ContainsFunc(row.Formers(), func(old *members.Row) bool { return !m.hasMadeWay(old) })
	waits = waits || !m.Reached(time.Unix(row.Replaced.NotBefore, 0))
	m.Set(members.Waits, waits)
	//safeguard:never a slice waits for all its old pods
	peerWaits := row.Peers().Wait
	return !waits && !peerWaits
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
