package plan

import (
	"fmt"
	"time"

	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

// enforceDeadline fails a run that has been active or restarting for too long.
func (p *planner) enforceDeadline() bool {
	spec, status := &p.Spec, p.Status
	if !p.hasCurrentSpec() || spec.Deadline == 0 || spec.Suspend || !p.reached(status.DeadlineStart.Add(spec.Deadline)) {
		return false
	}
	if status.State.Active() {
		status = p.withProgress()
	} else {
		// No report may overrule a restart, but the deadline does: the teardown goes on as a failure's.
		status.State, status.Members = lifecycle.Pending, max(status.Members, 1)
	}
	cause := lifecycle.Cause{Reason: string(issues.KindDeadlineExceeded), Message: fmt.Sprintf("The run exceeded its deadline of %v.", spec.Deadline)}
	next := p.failed(status, cause, false, time.Time{})
	next.Members = p.Status.Members
	return p.write(next)
}
