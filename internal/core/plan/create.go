package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/statusformat"
	"github.com/podsteward/podsteward/internal/timestamp"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

func (m *marker) markCreation() {
	row := m.row
	m.set(members.Unanswered, !row.UnansweredAt.IsZero())
	if row.Member < 0 || !m.state.Active() {
		return
	}
	m.set(members.Unrecorded, !row.Recorded.Created)
	switch {
	case row.Known.Created:
	case row.HeldBack:
		m.set(members.HeldBack, true)
	default:
		m.set(members.Missing, true)
		m.set(members.ToCreate, m.origin == origin.Created && m.markReplacing())
	}
}

// createPods creates a batch of the pods that are missing.
func (p *planner) createPods() bool {
	if p.count(members.HeldBack) > 0 {
		if p.wakeAt(p.Now.Add(recheck)); p.count(members.ToCreate) == 0 {
			p.wakeAt(p.Notes.AskAt)
		}
	}
	if p.refused() && p.Step.Stopped&Creating != 0 && p.Step.Failure == "" {
		p.wakeAt(p.nextTry()) // it may have come already, while the refusal was being recorded
	}
	if p.count(members.ToCreate) == 0 || p.refused() && !p.reached(p.nextTry()) || p.createsAreUrgent() || !p.may(Creating) {
		return false
	}
	if p.plan.Create = p.creatable(); len(p.plan.Create) > 0 {
		return true
	}
	next := p.withProgress()
	if next == p.Status {
		next.Version = statusformat.V2 // members that are held back fill the first batch
	}
	return p.write(next)
}

// creatable returns the members to create next. With a status of version 1 they are among the
// first batch of unrecorded ones: an older replica's teardown looks for no others by name.
func (p *planner) creatable() []*members.Row {
	if p.Status.Version >= statusformat.V2 {
		return p.Table.First(members.ToCreate, p.Step.Batch)
	}
	return slices.DeleteFunc(p.Table.First(members.Unrecorded, p.Step.Batch), func(r *members.Row) bool {
		return !p.Table.Has(r, members.ToCreate)
	})
}

// refused reports whether the last create was turned down, and there are still pods to create.
func (p *planner) refused() bool {
	return p.Notes.Refusal.Message != "" && (p.Notes.Refusal.Invalid || p.count(members.ToCreate) > 0)
}

// refusedSince returns when the present run of refusals began.
func (p *planner) refusedSince() time.Time {
	since := p.Status.CreateRefusedSince
	if since.IsZero() || p.count(members.ToRecordCreated) > 0 && !p.gangIsPartial() {
		return p.Notes.Refusal.At
	}
	return since.Time
}

// nextTry is exponential backoff: wait as long as creates have been refused so far,
// which soon gives way to an eighth of that, and try once more at the deadline.
func (p *planner) nextTry() time.Time {
	at, since := p.Notes.Refusal.At, p.refusedSince()
	refused := at.Sub(since)
	wait := min(max(refused, time.Second), max(recheck, refused/8), maxRecheck)
	deadline, _ := p.createDeadline()
	return timestamp.Earliest(at.Add(wait), deadline)
}

// hopelessFor is time for a person to supply what a create lacks, such as a service account that is applied beside the job.
const hopelessFor = 5 * time.Minute

// createDeadline returns when refused creates fail the job, and how long they will then have lasted.
func (p *planner) createDeadline() (time.Time, time.Duration) {
	deadline := p.refusedSince().Add(p.Options.CreateDeadline)
	if since := p.Notes.Refusal.HopelessSince; !since.IsZero() && since.Add(hopelessFor).Before(deadline) {
		return since.Add(hopelessFor), hopelessFor
	}
	return deadline, p.Options.CreateDeadline
}

// resolveRefusal announces a refused create, and fails the job if trying again is pointless.
func (p *planner) resolveRefusal() bool {
	if !p.refused() {
		return false
	}
	refusal := &p.Notes.Refusal
	deadline, lasted := p.createDeadline()
	issue := issues.Issue{Kind: issues.KindCreateRefused, Action: issues.ActionFail, Blame: issues.BlameUnknown, Message: refusal.Message}
	cause := lifecycle.Cause{Reason: string(issue.Kind), Message: fmt.Sprintf("Refused for %v: %s", lasted, refusal.Message)}
	switch {
	case refusal.Invalid:
		issue.Blame, cause = issues.BlameUser, lifecycle.Cause{Reason: "InvalidPod", Message: refusal.Message}
	case refusal.At.Before(deadline):
		issue.Action, issue.Deadline = issues.ActionWait, deadline
	}
	switch {
	case refusal.Announced != issue.Action:
		p.plan.Refusal = &issue
		return true
	case issue.Action == issues.ActionFail:
		return p.fail(p.withProgress(), cause, !refusal.Invalid && refusal.HopelessSince.IsZero(), time.Time{})
	default:
		return p.restartToFreeQuota()
	}
}
