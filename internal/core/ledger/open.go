package ledger

import (
	"cmp"
	"time"

	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/timestamp"
	"github.com/podsteward/podsteward/lifecycle"
)

// Open starts a job or its next submission, or resumes or revises a suspended one.
type Open struct {
	Members    int
	PodOrigin  string
	Revision   int64
	RestartKey string
	Suspend    bool
	// ID, if set, replaces the random one.
	ID string
}

func (op Open) apply(e *edit) {
	e.transition(lifecycle.Open{From: e.State, Submission: e.Submission, Members: max(op.Members, 1), Revision: op.Revision, Suspend: op.Suspend})
	e.Members, e.PodOrigin, e.RestartKey, e.Submission = int32(op.Members), op.PodOrigin, op.RestartKey, cmp.Or(op.ID, e.Submission)
}

// Placeholder makes a record that can say why a job cannot start, and that otherwise counts as none.
type Placeholder struct{}

func (Placeholder) apply(e *edit) {
	if e.State == "" {
		Open{}.apply(e)
	}
}

// reasonAdopted is the Reason of a job that had ended when it was adopted.
const reasonAdopted = "Adopted"

// Adopt follows the Open of a job that other code started. Its launch is done, so that nothing starts.
type Adopt struct {
	State lifecycle.State
	// Since may be zero. MembersBy is when the members must have appeared.
	Since, MembersBy time.Time
}

func (op Adopt) apply(e *edit) {
	e.State, e.Since, e.AdoptedAt = op.State, timestamp.RoundDown(cmp.Or(op.Since, e.now)), timestamp.RoundUp(e.now)
	if e.PodOrigin != origin.External {
		e.PodOrigin, e.LaunchDeadline, e.LaunchDone = origin.Adopted, timestamp.RoundUp(op.MembersBy), true
	}
	if op.State.Terminal() {
		e.Reason = reasonAdopted
	}
}

// WasAdoptedEnded reports whether the job had ended when it was adopted.
func WasAdoptedEnded(status *lifecycle.Status) bool {
	return status.State.Terminal() && status.Reason == reasonAdopted && !status.AdoptedAt.IsZero()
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
