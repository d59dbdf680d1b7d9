package ledger

import (
	"time"

	"github.com/podsteward/podsteward/internal/memberset"
	"github.com/podsteward/podsteward/internal/statusformat"
	"github.com/podsteward/podsteward/internal/timestamp"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// Progress moves slots on to their next phases. Failed has those of Finished whose failure is tolerated.
type Progress struct {
	Created, Lifted, Finished []int
	Failed                    []jobstatus.Failure
	// CreateRefused starts Status.CreateRefusedSince, which each newly created member clears.
	CreateRefused bool
}

func (op Progress) apply(e *edit) {
	e.transition(lifecycle.Progress{Submission: e.Submission, Created: op.Created, Finished: op.Finished, CreateRefused: op.CreateRefused})
	e.GateLifted = editSet(e.GateLifted, op.Lifted, (*memberset.Set).Add)
	failed := make([]int, len(op.Failed))
	for i, failure := range op.Failed {
		failed[i] = failure.Member
		e.logFailure(failure)
	}
	if set := editSet(e.Failed, failed, (*memberset.Set).Add); len(set) <= statusformat.MaxFlatFailed {
		e.Failed = set
	}
	if e.Replacements != "" && len(op.Created) > 0 {
		e.loadHistories().endBackoffs(op.Created)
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
	e.transition(lifecycle.Recovery{Submission: e.Submission, Attempts: op.Attempts, NotBefore: op.NotBefore})
}
