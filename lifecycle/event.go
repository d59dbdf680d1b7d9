package lifecycle

import "time"

// Event is something that happened to a job, or a decision about it. The types
// in this package are the only events. Each names the submission or run that it
// is about, and repeating one changes nothing.
type Event interface {
	apply(s Status, now time.Time, id string) (Status, error)
}

// Open makes a submission Pending, or Suspended. A new submission gets its ID from
// the Guard, or from the caller of Transition: read it from the resulting Status.
type Open struct {
	// From and Submission are what the caller saw. Both are empty to start a job
	// with no record. From is Suspended to resume or revise it, and Restarting to
	// open the next attempt once the pods of Submission are gone.
	From       State
	Submission string
	// Members is the number of pods, from 1 to MaxMembers.
	Members int
	// Revision is that of the job's spec. A lower one than the recorded is stale.
	Revision int64
	Suspend  bool
}

// Progress adds to the members that are recorded as created and as finished.
type Progress struct {
	Submission        string
	Created, Finished []int
	// CreateRefused sets Status.CreateRefusedSince, which each newly created
	// member clears.
	CreateRefused bool
}

// Report moves a submission forward to State, skipping steps if need be.
// Aborted is accepted only after an Abort; Aborting and Restarting have events
// of their own.
type Report struct {
	Submission string
	State      State
	// Cause is recorded by the report that decides the outcome.
	Cause Cause
	// Retryable, with the State Failing, decides nothing: it records the cause and
	// Status.RetryRequested, for whoever knows the budget to restart or fail the job.
	Retryable bool
}

// Restart gives up on a submission so that the run can try another. Only the
// first Restart of a submission is charged.
type Restart struct {
	Submission string
	Cause      Cause
	// Charge is added to Status.Retries. The zero value is free.
	Charge Retries
	// NotBefore ends the backoff.
	NotBefore time.Time
	// Revision, if higher than the recorded one, replaces it, and ends the
	// backoff of a restart that is under way.
	Revision int64
}

// Abort decides that a run ends Aborted. It overrides a restart, and is refused
// once another outcome is decided. It creates the record if there is none, so
// that it wins against a start in flight.
type Abort struct {
	Run     RunRef
	Message string
}

// Resubmit ends Run and starts the next, with fresh retry budgets. It restarts
// an undecided job or reopens a finished one, and is refused in between, while
// the outcome is pending, and for an external job.
type Resubmit struct {
	Run     RunRef
	Message string
}

// Block sets or clears Status.Blocked, as long as the submission is in State.
type Block struct {
	Submission string
	State      State
	Message    string
}

// Cause says why a decision was made. Long text is cut, and control characters
// are removed.
type Cause struct {
	// Reason is one CamelCase word, Message one sentence.
	Reason, Message string
	// Pod, if set, names the pod at fault, and Member is its number. A decision
	// that blames a member which is recorded as finished is stale.
	Pod    string
	Member int
}
