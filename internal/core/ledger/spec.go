package ledger

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/internal/timestamp"
	"github.com/podsteward/podsteward/lifecycle"
)

// This file records what must be remembered of the spec.

// Revise takes on a revision, with its restart key.
type Revise struct {
	Revision   int64
	RestartKey string
}

func (op Revise) apply(e *edit) { e.Revision, e.RestartKey = op.Revision, op.RestartKey }

// TakeKey gives a record that has no restart key the one of its own revision.
type TakeKey Revise

func (op TakeKey) apply(e *edit) {
	if e.RestartKey == "" && e.Revision == op.Revision {
		e.RestartKey = op.RestartKey
	}
}

// Own names the owner of a record that has none, and the one whose record it replaces.
type Own struct{ Owner, Previous types.UID }

func (op Own) apply(e *edit) {
	e.Owner, e.PreviousOwner = cmp.Or(e.Owner, op.Owner), cmp.Or(e.PreviousOwner, op.Previous)
}

// TimeRun starts the clock of a run that has a deadline, and stops it while the run is suspended.
type TimeRun struct{ HasDeadline, Suspended bool }

func (op TimeRun) apply(e *edit) {
	now, suspended := timestamp.RoundDown(e.now), op.Suspended || e.State == lifecycle.Suspended
	switch started := !e.DeadlineStart.IsZero(); {
	case e.State.Outcome() != "", !started && !op.HasDeadline:
	case !started && suspended:
		e.DeadlineStart, e.SuspendedAt = now, now
	case !started && e.State == lifecycle.Restarting: // it may have been suspended meanwhile
		e.DeadlineStart = now
	case !started:
		e.DeadlineStart = e.Since
	case suspended && e.SuspendedAt.IsZero():
		e.SuspendedAt = now
	case !suspended && !e.SuspendedAt.IsZero():
		paused := max(now.Sub(e.SuspendedAt.Time), 0) // another replica's clock may be ahead
		e.DeadlineStart, e.SuspendedAt = timestamp.RoundDown(e.DeadlineStart.Add(paused)), metav1.Time{}
	}
}
