package plan

import (
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/timestamp"
	"github.com/podsteward/podsteward/lifecycle"
)

// lookSoon is when a pod that the informer does not show is read after its delete.
const lookSoon = time.Second

// markReads asks for a live read of a row of which the informer proves nothing.
func (m *marker) markReads() {
	row := m.Row
	m.Set(members.NotInInformer, row.Presence == members.Unwatched)
	m.Set(members.Completed, row.Member >= 0 && row.IsShownFinished())
	m.Set(members.SeenToGo, row.Member >= 0 && row.WasSeenToGo())
	switch {
	case row.Unlisted:
		m.Marks.Flags = m.Marks.Flags&^members.ToRead | members.ToReadByName
	case row.NeedsLiveRead:
		m.Set(members.ToRead, true)
	case row.Presence == members.Unwatched:
		m.Set(members.ToRead, m.Reached(m.nextRead()))
	case row.Presence == members.Unknown && row.Member >= 0 && m.mayHideAPod():
		m.Set(members.ToRead, true)
	case row.Presence == members.Gone && row.MayHaveSuccessor && !m.state.Active() && m.mayHideAPod():
		m.Set(members.ToRead, true)
	//safeguard:never live read on expiry
	case !row.UnansweredAt.IsZero():
		m.Set(members.ToRead, m.Reached(row.UnansweredAt.Add(m.options.AssumeTTL)))
	}
}

func (m *marker) nextRead() time.Time {
	row := m.Row
	switch {
	case !row.DeleteSentAt.IsZero() && !row.ReadAt.After(row.DeleteSentAt):
		return row.DeleteSentAt.Add(lookSoon)
	case row.Assumed && row.DeleteSentAt.IsZero():
		return row.ReadAt.Add(m.options.AssumeTTL)
	}
	return row.ReadAt.Add(members.RecheckAfter(row.ReadAt.Sub(timestamp.Latest(row.UnwatchedSince, row.DeleteSentAt))))
}

// mayHideAPod reports whether it matters that a member of which nothing was seen might have a
// pod: one that the informer has yet to show, or that has lost its labels.
func (m *marker) mayHideAPod() bool {
	switch row := m.Row; {
	case m.call == members.Release, m.state == lifecycle.Suspended, m.unstarted, m.finalized:
		return false
	case m.state.Active():
		isOver := row.Known.Finished || row.HasEnded()
		return m.runsSpec && row.Known.Created && !isOver
	case !row.Group.Started, row.Recorded.Finished && !row.Recorded.Created:
		return false // it has had none in this submission
	case m.keepsResults && row.Recorded.Finished && row.HasEnded() && !row.HasFailed():
		return false // it would stay
	}
	//safeguard:never confirmation by name
	return m.origin == origin.Created && (!m.state.Terminal() || m.finalizing)
}
