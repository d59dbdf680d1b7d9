package lifecycle

import (
	"fmt"
	"time"
)

// Revise records that a revision of the spec was seen and leaves the run's
// outcome as it is. It is refused while that is undecided, since a new revision
// then calls for a Restart, and is stale below the recorded revision.
type Revise struct {
	Run      RunRef
	Revision int64
}

func (e Revise) apply(s Status, _ time.Time, _ string) (Status, error) {
	if err := expectRun(s, e.Run); err != nil {
		return s, err
	}
	switch {
	case e.Revision < s.Revision:
		return s, refuse(s, ErrStale, fmt.Sprintf("revision %d is below the recorded %d", e.Revision, s.Revision))
	case s.State.Outcome() == "":
		return s, refuse(s, ErrBackward, fmt.Sprintf("the job is %s, and its outcome is undecided", s.State))
	}
	s.Revision = e.Revision
	return s, nil
}
