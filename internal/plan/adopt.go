package plan

import (
	"cmp"
	"fmt"

	"github.com/podsteward/podsteward/internal/members"
	"github.com/podsteward/podsteward/internal/mode"
	"github.com/podsteward/podsteward/internal/statusformat"
	"github.com/podsteward/podsteward/internal/timestamp"
	"github.com/podsteward/podsteward/lifecycle"
)

// adopt writes the first record of a job that other code started. It has the spec's size and
// revision and a launch that is done, so that nothing restarts and nothing starts.
func (p *planner) adopt() {
	adoption := p.Spec.Adopt
	state := cmp.Or(adoption.State, lifecycle.Running)
	if !state.Active() && !state.Terminal() {
		p.plan.Err = fmt.Errorf("%w: a job cannot be adopted in state %.40q", lifecycle.ErrInvalid, state)
		return
	}
	if err := statusformat.CheckID(adoption.ID); err != nil {
		p.plan.Err = fmt.Errorf("%w: Spec.Adopt: %w", lifecycle.ErrInvalid, err)
		return
	}
	next := p.opened()
	next.Submission, next.State = adoption.ID, state
	if !adoption.Since.IsZero() {
		next.Since = timestamp.RoundDown(adoption.Since)
	}
	if next.Mode != mode.External {
		next.Mode, next.LaunchDeadline, next.LaunchDone = mode.Adopted, timestamp.RoundUp(p.Now.Add(p.Spec.LaunchTimeout)), true
	}
	if state.Active() {
		if _, complete := p.listLive(); !complete {
			return
		}
		if p.count(members.Present) == 0 || next.Mode != mode.External && p.podOfSubmission(adoption.ID) == nil {
			p.plan.Err = fmt.Errorf("%w: nothing to adopt: no pod of the job has the submission ID %q", lifecycle.ErrInvalid, adoption.ID)
			return
		}
	}
	p.write(next)
}
