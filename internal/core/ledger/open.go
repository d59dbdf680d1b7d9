package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/podsteward/podsteward/internal/layout"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/timestamp"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// Open starts a job or its next submission, or resumes or revises a suspended one.
type Open struct {
	// Groups is nil for a flat job.
	Members    int
	Groups     layout.Layout
	PodOrigin  string
	Revision   int64
	RestartKey string
	Suspend    bool
	// Afresh drops the results that a suspension has kept.
	Afresh bool
	// ID, if set, replaces the random one.
	ID string
}

func (op Open) apply(e *edit) {
	next := &slots{groups: slices.Clone(op.Groups)}
	if e.storeSlots(); e.Groups != "" {
		//safeguard:never results outlast a suspension
		hasResults := e.State == lifecycle.Suspended || e.KeepsResults
		if old := slotsOf(&e.Status); hasResults && !op.Afresh && old.groups.ResizesTo(op.Groups) {
			next = old.results(op.Groups)
		}
		e.Groups, e.Replacements, e.Created, e.GateLifted, e.Finished, e.Failed = "", "", "", "", "", ""
	}
	e.transition(lifecycle.Open{From: e.State, Submission: e.Submission, Members: max(op.Members, 1), Revision: op.Revision, Suspend: op.Suspend})
	e.Members, e.PodOrigin, e.RestartKey, e.Submission = int32(op.Members), op.PodOrigin, op.RestartKey, cmp.Or(op.ID, e.Submission)
	if op.Groups != nil {
		e.decoded = next
	}
}

// Placeholder makes a record that can say why a job cannot start, and that otherwise counts as none.
type Placeholder struct{}

func (Placeholder) apply(e *edit) {
	if e.State == "" {
		Open{}.apply(e)
	}
}

// Adopt follows the Open of a job that other code started. Its launch is done, so that nothing starts.
type Adopt struct {
	State lifecycle.State
	// Since may be zero. MembersBy is when the members must have appeared.
	Since, MembersBy time.Time
	Spent            lifecycle.Retries
}

func (op Adopt) apply(e *edit) {
	e.State, e.Since, e.AdoptedAt = op.State, timestamp.RoundDown(cmp.Or(op.Since, e.now)), timestamp.RoundUp(e.now)
	if (Inherit{op.Spent}).apply(e); e.PodOrigin != origin.External {
		e.PodOrigin, e.LaunchDeadline, e.LaunchDone = origin.Adopted, timestamp.RoundUp(op.MembersBy), true
	}
	if op.State.Terminal() {
		e.Reason = jobstatus.ReasonAdopted
	}
}

// Inherit follows the first Open of a job that other code has run, and takes over the retries that it spent there.
type Inherit struct{ Spent lifecycle.Retries }

func (op Inherit) apply(e *edit) { e.Retries, e.Totals.Retries = op.Spent, op.Spent }

// WasAdoptedEnded reports whether the job had ended when it was adopted.
func WasAdoptedEnded(status *lifecycle.Status) bool {
	return status.State.Terminal() && status.Reason == jobstatus.ReasonAdopted && !status.AdoptedAt.IsZero()
}

// Launch claims the submission's one launch for the process that knows Token.
type Launch struct {
	Token    string
	Deadline time.Time
}

func (op Launch) apply(e *edit) {
	e.LaunchToken, e.LaunchDeadline = op.Token, timestamp.RoundUp(op.Deadline)
}

// LaunchDone says that the launch has returned, or is no longer waited for.
type LaunchDone struct{}

func (LaunchDone) apply(e *edit) { e.LaunchDone = true }
