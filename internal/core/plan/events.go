package plan

import (
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/lifecycle"
)

const (
	// EventsBatch caps the pods whose events one plan asks for, exits aside.
	EventsBatch = 16
	// exitEventsRetry is the shortest wait, after a failure, between the fetches that an exit waits for.
	exitEventsRetry = 5 * time.Second
)

// markEvents says when a pod's events are due. Nothing announces a new event, so a pod
// that waits for a deadline is asked about again, less often as it ages.
func (m *marker) markEvents() {
	row := m.row
	if !m.options.HasEvents || row.Pod == nil {
		return
	}
	if row.AwaitsExitEvents() {
		m.set(members.ToFetchExitEvents, true)
		return
	}
	created := m.Local(row.Pod.CreationTimestamp.Time)
	switch {
	case row.Issue.Kind == "":
	case row.Hooks == nil || row.Hooks.EventsAt.IsZero():
		m.set(members.ToFetchEvents, members.IsProblem(row.Issue) || m.reached(created.Add(recheck)))
	case !row.Issue.Deadline.IsZero() || members.IsDue(row.Issue):
		at := row.Hooks.EventsAt
		m.set(members.ToFetchEvents, m.reached(at.Add(recheckAfter(at.Sub(created)/2))))
	}
}

// fetchExitEvents fetches the events without which an exit is not believed.
func (p *planner) fetchExitEvents() bool {
	failure := p.Notes.EventsFailure
	retryAt := failure.At.Add(max(exitEventsRetry, failure.At.Sub(failure.Since)/4))
	return p.count(members.ToFetchExitEvents) > 0 && p.reached(retryAt) && p.pick(&p.plan.FetchEvents, members.ToFetchExitEvents, FetchingEvents)
}

// exitsAreUnread reports whether the next step will learn more of how a member has ended.
func (p *planner) exitsAreUnread() bool {
	return p.count(members.PassedOver) > 0 || p.count(members.ToFetchExitEvents) > 0 && p.Notes.EventsFailure.Message == ""
}

// fetchEvents fetches the events that explain a wait. No verdict waits for them.
func (p *planner) fetchEvents() bool {
	if p.count(members.ToFetchEvents) == 0 || !p.reached(p.Notes.EventsAfter) || !p.may(FetchingEvents) {
		return false
	}
	p.plan.FetchEvents = p.Table.Next(members.ToFetchEvents, EventsBatch)
	return true
}

// EventsPause returns how long a job's events are left alone after a full batch or a failure.
func EventsPause(status *lifecycle.Status, now time.Time) time.Duration {
	if status.Since.IsZero() {
		return recheck
	}
	return recheckAfter(now.Sub(status.Since.Time) / 2)
}
