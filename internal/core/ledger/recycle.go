package ledger

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/internal/replacements"
	"github.com/podsteward/podsteward/internal/statusformat"
	"github.com/podsteward/podsteward/internal/timestamp"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// Recycle has slots run again, each with a new pod.
type Recycle struct {
	// Slots go on to their next epoch, and each pays Charge. If it is nil, the job pays,
	// and all slots start afresh in the next submission.
	Slots  []int
	Charge lifecycle.Retries
	Cause  lifecycle.Cause
	// Failure is zero for a restart that was asked for.
	Failure   jobstatus.Failure
	NotBefore time.Time
	// Unsettled leaves the job's charge to a Settle.
	Unsettled bool
	// KeepsResults spares the slots that have ended, and is for a restart that no fault caused.
	KeepsResults bool
}

func (op Recycle) apply(e *edit) {
	e.logFailure(op.Failure)
	if op.Slots == nil {
		if op.Failure.Kind != "" {
			e.Totals.Restarts++
		}
		e.transition(lifecycle.Restart{Submission: e.Submission, Cause: op.Cause, Charge: op.Charge, NotBefore: op.NotBefore})
		e.Unsettled, e.KeepsResults = op.Unsettled, op.KeepsResults && e.Groups != ""
		return
	}
	s := e.slots()
	for _, member := range op.Slots {
		entry := s.history(member)
		entry.Epoch, entry.User, entry.Infrastructure = entry.Epoch+1, entry.User+op.Charge.User, entry.Infrastructure+op.Charge.Infrastructure
		entry.NotBefore, entry.Kind = timestamp.RoundUp(op.NotBefore).Unix(), cmp.Or(statusformat.Token(op.Failure.Kind, replacements.MaxKind), entry.Kind)
		s.restart(member, entry)
		e.LastEpoch = max(e.LastEpoch, int32(entry.Epoch))
	}
	e.Totals.Retries = Sum(e.Totals.Retries, op.Charge)
}

// Sum adds retries up.
func Sum(a, b lifecycle.Retries) lifecycle.Retries {
	return lifecycle.Retries{User: a.User + b.User, Infrastructure: a.Infrastructure + b.Infrastructure}
}

// Settle charges a restart that was recorded before its cause was certain. Cause and Failure are zero if those stand.
type Settle struct {
	Charge  lifecycle.Retries
	Cause   lifecycle.Cause
	Failure jobstatus.Failure
}

func (op Settle) apply(e *edit) {
	e.Unsettled, e.Retries, e.Totals.Retries = false, Sum(e.Retries, op.Charge), Sum(e.Totals.Retries, op.Charge)
	if op.Failure.Kind != "" {
		e.Reason, e.Message, e.Pod = op.Cause.Reason, statusformat.Sentence(op.Cause.Message), op.Cause.Pod
		e.RecentFailures = e.RecentFailures.With(op.Failure)
	}
}

// Supersede lets a job that is Restarting go on at once with a new spec, for which no result counts.
type Supersede struct{}

func (Supersede) apply(e *edit) {
	e.NotBefore, e.CreateRefusedSince, e.KeepsResults = metav1.Time{}, metav1.Time{}, false
}
