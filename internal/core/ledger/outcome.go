package ledger

import (
	"time"

	"github.com/podsteward/podsteward/internal/timestamp"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// Succeed decides that the run succeeds.
type Succeed struct{}

func (Succeed) apply(e *edit) {
	e.transition(lifecycle.Report{Submission: e.Submission, State: lifecycle.Succeeding})
	e.Reported = false
}

// Fail decides that the run fails.
type Fail struct {
	Cause     lifecycle.Cause
	Failure   jobstatus.Failure
	Retryable bool
	HoldUntil time.Time
}

func (op Fail) apply(e *edit) {
	e.storeSlots()
	members, reported := e.Members, e.RetryRequested
	if e.State == lifecycle.Restarting { // no report overrules a restart, but this does
		e.State, e.Members = lifecycle.Pending, max(members, 1)
	}
	e.transition(lifecycle.Report{Submission: e.Submission, State: lifecycle.Failing, Cause: op.Cause})
	e.Members, e.Retryable, e.Reported, e.NotBefore = members, op.Retryable, reported, timestamp.RoundUp(op.HoldUntil)
	e.logFailure(op.Failure)
}

func (e *edit) logFailure(failure jobstatus.Failure) {
	if failure.Kind != "" {
		e.Totals.Failures++
		e.RecentFailures = e.RecentFailures.With(failure)
	}
}

// Abort decides that the run ends Aborted.
type Abort struct{ Message string }

func (op Abort) apply(e *edit) {
	e.transition(lifecycle.Abort{Run: e.CurrentRun(), Message: op.Message})
}

// End records the outcome, once its teardown is over. WorkRan says that a failure is not to be offered for a retry after all.
type End struct{ WorkRan bool }

func (op End) apply(e *edit) {
	e.transition(lifecycle.Report{Submission: e.Submission, State: e.State.Outcome()})
	e.Retryable = e.Retryable && !op.WorkRan
}

// OweOutcome says that a hook waits for the outcome, unless the run has ended already.
type OweOutcome struct{}

func (OweOutcome) apply(e *edit) { e.OutcomeUndelivered = e.OutcomeUndelivered || !e.State.Terminal() }

// Delivered says that the hook has had the outcome.
type Delivered struct{}

func (Delivered) apply(e *edit) { e.OutcomeUndelivered, e.Blocked = false, "" }

// Rerun starts a new run of a job that has ended.
type Rerun struct{ Message string }

func (op Rerun) apply(e *edit) {
	e.transition(lifecycle.Resubmit{Run: e.CurrentRun(), Message: op.Message})
}
