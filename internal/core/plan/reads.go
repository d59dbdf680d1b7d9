package plan

import (
	"slices"
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/lifecycle"
)

const (
	// Unread are the flags of rows that need a live read.
	Unread = members.ToRead | members.ToReadByName
	// podsPerPage is how many pods one call of a list returns.
	podsPerPage = 500
	// lookSoon is when a pod that the informer does not show is read after its delete.
	lookSoon = time.Second
)

// markReads asks for a live read of a row of which the informer proves nothing.
func (m *marker) markReads() {
	row := m.row
	m.set(members.NotInInformer, row.Presence == members.Unwatched)
	switch {
	case row.Unlisted:
		m.marks.Flags = m.marks.Flags&^members.ToRead | members.ToReadByName
	case row.NeedsLiveRead:
		m.set(members.ToRead, true)
	case row.Presence == members.Unwatched:
		m.set(members.ToRead, m.reached(m.nextRead()))
	case row.Presence == members.Unknown && row.Member >= 0 && m.mayHideAPod():
		m.set(members.ToRead, true)
	case row.Presence == members.Gone && row.MayHaveSuccessor && !m.state.Active() && m.mayHideAPod():
		m.set(members.ToRead, true)
	case !row.UnansweredAt.IsZero():
		m.set(members.ToRead, m.reached(row.UnansweredAt.Add(m.options.AssumeTTL)))
	}
}

func (m *marker) nextRead() time.Time {
	row := m.row
	switch {
	case !row.DeleteSentAt.IsZero() && !row.ReadAt.After(row.DeleteSentAt):
		return row.DeleteSentAt.Add(lookSoon)
	case row.Assumed && row.DeleteSentAt.IsZero():
		return row.ReadAt.Add(m.options.AssumeTTL)
	}
	return row.ReadAt.Add(recheck)
}

// mayHideAPod reports whether it matters that a member of which nothing was seen might have a
// pod: one that the informer has yet to show, or that has lost its labels.
func (m *marker) mayHideAPod() bool {
	switch {
	case m.call == Release || m.state == lifecycle.Suspended || m.finalized:
		return false
	case m.state.Active():
		return m.runsSpec && m.row.Known.Created && !m.row.Known.Finished
	}
	return m.origin == origin.Created && m.row.Member < m.mayHavePod && (!m.state.Terminal() || m.finalizing)
}

// readPods makes the reads that rows ask for, in the fewest calls: by name for a few, by a
// list for many, and by a list of the whole namespace for many that a list by labels has missed.
func (p *planner) readPods() bool {
	if p.count(Unread) == 0 {
		return false
	}
	nameless := p.Status.PodOrigin != origin.Created
	if n := p.count(members.ToRead); n > 0 && (nameless || p.listIsCheaper(max(n, p.count(members.NotInInformer)))) {
		return p.list()
	}
	if p.count(members.ToReadByName) > p.Step.Batch {
		p.plan.ListNamespace = p.may(Listing)
		return p.plan.ListNamespace
	}
	return p.pick(&p.plan.Get, Unread, Getting)
}

func (p *planner) listIsCheaper(reads int) bool {
	return reads > min(p.Step.Batch, 2+p.count(members.Present)/podsPerPage*8)
}

// list lists the job's pods, and its other objects if those may have to go.
func (p *planner) list() bool {
	if !p.may(Listing) {
		return false
	}
	p.plan.List, p.plan.ListObjects = true, p.needsObjects()
	return true
}

func (p *planner) needsObjects() bool {
	switch state := p.Status.State; {
	case !p.Options.HasResources || p.Call == Release:
		return false
	case state == "":
		// The list that lets a job start serves its first pod too. Finalize cannot tell whose the objects are.
		return p.Call == Sync && p.Spec.Adopt == nil && p.count(members.Unaccounted) == 0
	case state.Active():
		return p.Status.Created == "" && !p.Notes.Cleared || p.count(members.Remaining) > 0
	}
	return true
}

// listLive sees to it that the table is as the API server has it, with nothing done since.
func (p *planner) listLive() (planned, complete bool) {
	if list := &p.Notes.List; !list.Fresh || p.needsObjects() && !list.ObjectsListed && list.ObjectsFailure == "" {
		return p.list(), false
	}
	return p.readPods(), p.count(Unread) == 0
}

// readLive is listLive for some rows alone.
func (p *planner) readLive(rows []*members.Row) (planned, complete bool) {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r *members.Row) bool { return !p.needsLiveRead(r) })
	switch {
	case len(rows) == 0:
		return false, true
	case p.listIsCheaper(len(rows)) && !p.Notes.List.Fresh:
		return p.list(), false
	case p.may(Getting):
		p.plan.Get = rows
	}
	return len(p.plan.Get) > 0, false
}

func (p *planner) needsLiveRead(r *members.Row) bool {
	return r.Presence != members.Gone && !p.Table.WasJustRead(r)
}
