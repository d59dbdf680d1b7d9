package execute

import (
	"context"
	"fmt"
	"time"

	"github.com/podsteward/podsteward/internal/core"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/apierr"
	"github.com/podsteward/podsteward/lifecycle"
)

// confirmation is the last proof that the step's status is current: a live read, or a write that won.
type confirmation struct {
	at time.Time
	// learned is the table's count of pods by then, and listed says that a list has followed.
	learned int
	listed  bool
}

// needsConfirmation reports whether the status must be read live before the plan is performed.
func (s *step) needsConfirmation(p *core.Move) bool {
	c := s.confirmation
	if s.input.Call == members.Observe {
		return false
	}
	concludes := p.Idle() && (p.Err != nil || p.Finalized)
	// What is deleted or patched must have been known before the status was read.
	learnedSince := p.ChangesPods() && c.learned != s.state.table.Learned
	listedSince := c.listed && (len(p.DeleteObjects) > 0 || concludes)
	switch {
	//safeguard:never status after list
	case learnedSince, listedSince:
		return true
	case p.Acts() || p.Launch:
		//safeguard:never confirmation of a cached status
		return c.at.IsZero() || s.now().Sub(c.at) > stepTime
	case p.Idle():
		return c.at.IsZero() && concludes && s.err == nil
	}
	return c.at.IsZero() && p.CallsHooks() && len(p.FetchEvents) == 0
}

// reconfirmStatus confirms the status again if a callback has taken long, and reports whether it is unchanged.
func (s *step) reconfirmStatus(ctx context.Context, work members.Work) bool {
	if s.now().Sub(s.confirmation.at) <= stepTime {
		return true
	}
	before := s.input.Status
	err := s.confirm(ctx)
	if err != nil {
		s.fail(work, err, false)
	}
	return err == nil && s.input.Status == before
}

func (s *step) confirm(ctx context.Context) error {
	err := s.readLive(ctx)
	switch {
	case apierr.IsAbsent(err):
		if s.input.Call == members.Sync {
			s.fail(0, err, false)
		}
		s.takeAbsence()
	case err != nil:
		return err
	}
	if s.replaced() {
		return fmt.Errorf("%w: its record was deleted or created during the step", lifecycle.ErrStale)
	}
	return nil
}

// replaced reports whether the record is no longer that of the job that the step began with.
// The caller spoke of that job, not of its successor.
func (s *step) replaced() bool {
	return s.incarnation != s.input.Status.Incarnation && s.input.Call != members.Release
}
