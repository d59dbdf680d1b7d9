package lifecycle

import (
	"errors"
	"fmt"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// The causes of a RefusedError.
var (
	// ErrStale means that the event is about another submission, run or revision.
	ErrStale = errors.New("stale")
	// ErrBackward means that the event would undo a step or a decision.
	ErrBackward = errors.New("not a step forward")
	// ErrNoRecord means that the job has no status yet.
	ErrNoRecord = errors.New("no record")
)

var (
	// ErrInvalid means that an argument makes no sense in any state.
	ErrInvalid = grouping.ErrInvalid
	// ErrConflict means that another writer changed the record first.
	ErrConflict = errors.New("the status record was changed by another writer")
	// ErrDamaged means that the stored record cannot be read. It is left as it is.
	ErrDamaged = jobstatus.ErrDamaged
	// ErrNewerFormat means that a later release wrote the record. It is left as it is.
	ErrNewerFormat = jobstatus.ErrNewerFormat
)

// RefusedError says that an event came too late or out of turn. Nothing was
// written, and trying the same event again will not help.
type RefusedError struct {
	// Current is the status that the event was judged against.
	Current Status
	// Err is ErrStale, ErrBackward or ErrNoRecord.
	Err error

	detail string
}

func (e *RefusedError) Error() string { return fmt.Sprintf("refused (%v): %s", e.Err, e.detail) }

func (e *RefusedError) Unwrap() error { return e.Err }

func refuse(current Status, cause error, detail string) error {
	return &RefusedError{Current: current, Err: cause, detail: detail}
}
