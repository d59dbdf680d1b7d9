package ledger

import (
	"time"

	"github.com/podsteward/podsteward/internal/memberset"
	"github.com/podsteward/podsteward/internal/replacements"
	"github.com/podsteward/podsteward/internal/timestamp"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// Progress moves slots on to their next phases. Tolerated has the failures with which some of them finished.
type Progress struct {
	Created, Lifted, Finished []int
	Tolerated                 []jobstatus.Failure
	// CreateRefused starts Status.CreateRefusedSince, which each newly created member clears.
	CreateRefused bool
}

func (op Progress) apply(e *edit) {
	e.transition(lifecycle.Progress{Submission: e.Submission, Created: op.Created, Finished: op.Finished, CreateRefused: op.CreateRefused})
	editsHistories := e.Replacements != "" && len(op.Created)+len(op.Finished) > 0
	if e.err != nil || !editsHistories && len(op.Lifted)+len(op.Tolerated) == 0 {
		return
	}
	s := e.slots()
	s.add(lifted, op.Lifted)
	for _, failure := range op.Tolerated {
		if e.logFailure(failure); e.Groups == "" { // in a group it would count against MaxFailed
			s.reached[failed].Add(failure.Member)
		}
	}
	for _, member := range op.Created {
		s.editHistory(member, func(entry *replacements.Entry) { entry.NotBefore = 0 }) // so that histories merge
	}
	var slice memberset.Span
	for _, member := range op.Finished {
		if slice.Has(member) {
			continue
		}
		if slice = s.groups.Of(member).SliceOf(member); s.hasEnded(member) {
			s.forget(slice)
		}
	}
}

// Start says that a pod of the submission has run.
type Start struct{}

func (Start) apply(e *edit) {
	e.transition(lifecycle.Report{Submission: e.Submission, State: lifecycle.Running})
}

// Refused carries the time at which creates began to be refused over an operation that clears it.
type Refused struct{ Since time.Time }

func (op Refused) apply(e *edit) { e.CreateRefusedSince = timestamp.RoundDown(op.Since) }

// Block says what the job waits for, or "" for nothing.
type Block struct{ Message string }

func (op Block) apply(e *edit) {
	if op.Message != e.Blocked {
		e.transition(lifecycle.Block{Submission: e.Submission, State: e.State, Message: op.Message})
	}
}

// Recovery counts the attempts to recover from the present issue. The zero value says that it is over.
type Recovery struct {
	Attempts  int32
	NotBefore time.Time
}

func (op Recovery) apply(e *edit) {
	e.transition(lifecycle.Progress{Submission: e.Submission}) // refused unless the job is Pending or Running
	e.Recoveries, e.NotBefore = op.Attempts, timestamp.RoundUp(op.NotBefore)
}

// Dismiss drops the report of a retryable failure, once it is dealt with or has proved stale.
type Dismiss struct{}

func (Dismiss) apply(e *edit) { e.RetryRequested, e.Reason, e.Message, e.Pod = false, "", "", "" }
