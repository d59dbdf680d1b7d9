package plan

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/statusformat"
	"github.com/podsteward/podsteward/internal/timestamp"
	"github.com/podsteward/podsteward/lifecycle"
)

// Rules is all of an Input that bears on a single row. It is comparable, and leaves out what
// changes often: only when it changes must every row be marked again.
type Rules struct {
	options    *Options
	call       Call
	submission string
	origin     string
	// state has Pending for Running too.
	state lifecycle.State
	// since and holdUntil are Unix times, and zero while the job is undecided.
	since, holdUntil int64
	// adoptedAt is a Unix time, or zero. adoptedEnded says that the job had ended by then.
	adoptedAt    int64
	adoptedEnded bool
	// reported says that the workload reported the outcome, and may not have exited yet.
	reported bool
	owner    types.UID
	causePod string
	// mayHavePod is the number of members, from the first, that a create may have been sent for.
	mayHavePod         int
	recovery           int32
	retention          time.Duration
	skew               time.Duration
	runsSpec           bool
	tracks             bool
	recordsLifts       bool
	outcomeUndelivered bool
	finalizing         bool
	finalized          bool
}

// Rules returns the rules for the job's rows. The table must have followed the status.
func (in *Input) Rules() Rules {
	status := &in.Status
	r := Rules{
		options: in.Options, call: in.Call, submission: status.Submission, origin: status.PodOrigin, state: status.State,
		recovery: status.Recoveries + 1, retention: in.retention(), skew: in.Skew,
		runsSpec: in.runsSpec(), tracks: in.Spec.TrackPods || !in.hasCurrentSpec(), recordsLifts: status.Version >= statusformat.V2,
		outcomeUndelivered: status.OutcomeUndelivered, finalizing: in.finalizing(), finalized: in.Notes.Finalized, owner: in.Spec.Owner,
	}
	if status.State.Active() {
		r.state = lifecycle.Pending
		return r
	}
	r.since, r.causePod = status.Since.Unix(), status.Pod
	if status.State == lifecycle.Failing && !status.NotBefore.IsZero() {
		r.holdUntil = status.NotBefore.Unix()
	}
	if at := members.AdoptedAt(status); !at.IsZero() {
		r.adoptedAt, r.adoptedEnded = at.Unix(), wasAdoptedEnded(status)
	}
	r.reported = wasReported(status)
	if r.mayHavePod = int(status.Members); status.Version == statusformat.V1 {
		r.mayHavePod = in.Table.RecordedCreated() + in.Step.Batch // see planner.creatable
	}
	return r
}

// finalizing reports whether Finalize has come to the point of removing everything.
func (in *Input) finalizing() bool {
	return in.Call == Finalize && (in.Status.State.Outcome() != "" || in.Status.State == "")
}

// Mark says what is true of one row, and what it needs.
func (r Rules) Mark(table *members.Table, row *members.Row, clock members.Clock) members.Marks {
	m := marker{Rules: r, Clock: clock, table: table, row: row}
	m.markProgress()
	m.markCreation()
	m.markIssue()
	m.markEvents()
	m.markGate()
	m.markTracking()
	m.markUnaccounted()
	m.markDeletion()
	m.markStop()
	m.markDependent()
	m.markReads()
	return m.marks
}

// marker builds one row's marks.
type marker struct {
	Rules
	members.Clock
	table *members.Table
	row   *members.Row
	marks members.Marks
}

func (m *marker) set(flags members.Flags, when bool) {
	if when {
		m.marks.Flags |= flags
	}
}

// reached reports whether t has come, and otherwise has the row marked again then.
func (m *marker) reached(t time.Time) bool {
	if m.Now.Before(t) {
		m.marks.Until = timestamp.Earliest(m.marks.Until, t)
		return false
	}
	return true
}
