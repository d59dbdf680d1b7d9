package ledger

import (
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/internal/memberset"
	"github.com/podsteward/podsteward/internal/replacements"
	"github.com/podsteward/podsteward/internal/statusformat"
	"github.com/podsteward/podsteward/internal/timestamp"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// ErrNoRoom means that the status cannot hold another history of a slot.
var ErrNoRoom = errors.New("the status has no room for more replacements")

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
}

func (op Recycle) apply(e *edit) {
	failed := op.Failure.Kind != ""
	if failed {
		e.logFailure(op.Failure)
	}
	if op.Slots == nil {
		if failed {
			e.Totals.Restarts++
		}
		e.transition(lifecycle.Restart{Submission: e.Submission, Cause: op.Cause, Charge: op.Charge, NotBefore: op.NotBefore})
		e.Unsettled = op.Unsettled
		return
	}
	h := e.loadHistories()
	for _, member := range op.Slots {
		entry := h.entries[member]
		entry.Epoch, entry.User, entry.Infrastructure = entry.Epoch+1, entry.User+op.Charge.User, entry.Infrastructure+op.Charge.Infrastructure
		entry.NotBefore, entry.Kind = timestamp.RoundUp(op.NotBefore).Unix(), statusformat.Token(op.Failure.Kind, replacements.MaxKind)
		h.entries[member], h.recycled, e.LastEpoch = entry, append(h.recycled, member), max(e.LastEpoch, int32(entry.Epoch))
	}
	e.Totals.Retries = sum(e.Totals.Retries, op.Charge)
}

func sum(a, b lifecycle.Retries) lifecycle.Retries {
	return lifecycle.Retries{User: a.User + b.User, Infrastructure: a.Infrastructure + b.Infrastructure}
}

// Settle charges a restart that was recorded before its cause was certain. Cause and Failure are zero if those stand.
type Settle struct {
	Charge  lifecycle.Retries
	Cause   lifecycle.Cause
	Failure jobstatus.Failure
}

func (op Settle) apply(e *edit) {
	e.Unsettled, e.Retries, e.Totals.Retries = false, sum(e.Retries, op.Charge), sum(e.Totals.Retries, op.Charge)
	if op.Failure.Kind != "" {
		e.Reason, e.Message, e.Pod = op.Cause.Reason, statusformat.Sentence(op.Cause.Message), op.Cause.Pod
		e.RecentFailures = e.RecentFailures.With(op.Failure)
	}
}

// EndBackoff lets a job that is Restarting go on at once, as for a new spec.
type EndBackoff struct{}

func (EndBackoff) apply(e *edit) { e.NotBefore, e.CreateRefusedSince = metav1.Time{}, metav1.Time{} }

// histories is Status.Replacements while it is edited.
type histories struct {
	entries  replacements.Members
	recycled []int
}

func (e *edit) loadHistories() *histories {
	if e.histories == nil {
		entries, _ := replacements.Parse(e.Replacements, int(e.Members)) // the status is valid
		e.histories = &histories{entries: entries}
	}
	return e.histories
}

// endBackoffs is for members that have their new pod, so that their histories merge.
func (h *histories) endBackoffs(members []int) {
	for _, member := range members {
		if entry, ok := h.entries[member]; ok {
			entry.NotBefore = 0
			h.entries[member] = entry
		}
	}
}

func (e *edit) storeHistories() {
	h := e.histories
	if e.histories = nil; h == nil || e.err != nil {
		return
	}
	switch text := h.entries.String(); {
	case len(text) <= replacements.Room(e.Groups != ""):
		e.Replacements = text
	case len(h.recycled) > 0:
		e.err = ErrNoRoom
	}
	e.Created = editSet(e.Created, h.recycled, (*memberset.Set).Remove)
	e.GateLifted = editSet(e.GateLifted, h.recycled, (*memberset.Set).Remove)
}
