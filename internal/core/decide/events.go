package decide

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
	row := m.Row
	if !m.options.HasEvents || row.Pod == nil {
		return
	}
	if row.AwaitsExitEvents() {
		m.Set(members.ToFetchExitEvents, true)
		return
	}
	created := m.Local(row.Pod.CreationTimestamp.Time)
	switch {
	case row.Issue.Kind == "":
	case row.Hooks == nil || row.Hooks.EventsAt.IsZero():
		m.Set(members.ToFetchEvents, members.IsProblem(row.Issue) || m.Reached(created.Add(members.Recheck)))
	case !row.Issue.Deadline.IsZero() || members.IsDue(row.Issue):
		at := row.Hooks.EventsAt
		m.Set(members.ToFetchEvents, m.Reached(at.Add(members.RecheckAfter(at.Sub(created)/2))))
	}
}

// awaitExits learns how members have ended, before anything is made of the job. A job that is being
// suspended or revised waits for that only if it may have succeeded, or has results to keep.
func (d *decider) awaitExits() bool {
	mayHaveResults := d.Count(members.Working) == 0 || d.Status.Groups != ""
	if matters := d.RunsSpec() || d.TakesResults() && mayHaveResults; !matters {
		return false
	}
	return d.fetchExitEvents() || d.Count(members.PassedOver) > 0 && d.announce() || d.exitsAreUnread()
}

// explain fetches the events behind a wait, and tells of new issues.
func (d *decider) explain() bool { return d.fetchEvents() || d.announce() }

// fetchExitEvents fetches the events without which an exit is not believed.
func (d *decider) fetchExitEvents() bool {
	failure := d.Notes.EventsFailure
	retryAt := failure.At.Add(max(exitEventsRetry, failure.At.Sub(failure.Since)/4))
	return d.Count(members.ToFetchExitEvents) > 0 && d.Reached(retryAt) && d.Pick(&d.decision.FetchEvents, members.ToFetchExitEvents, members.FetchingEvents)
}

// exitsAreUnread reports whether the next step will learn more of how a member has ended.
func (d *decider) exitsAreUnread() bool {
	return d.Count(members.PassedOver) > 0 || d.Count(members.ToFetchExitEvents) > 0 && d.Notes.EventsFailure.Message == ""
}

// fetchEvents fetches the events that explain a wait. No verdict waits for them.
func (d *decider) fetchEvents() bool {
	if d.Count(members.ToFetchEvents) == 0 || !d.Reached(d.Notes.EventsAfter) || !d.May(members.FetchingEvents) {
		return false
	}
	d.decision.FetchEvents = d.Table.Next(members.ToFetchEvents, EventsBatch)
	return true
}

// EventsPause returns how long a job's events are left alone after a full batch or a failure.
func EventsPause(status *lifecycle.Status, now time.Time) time.Duration {
	if status.Since.IsZero() {
		return members.Recheck
	}
	return members.RecheckAfter(now.Sub(status.Since.Time) / 2)
}
