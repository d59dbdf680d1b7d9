package decide

import (
	"fmt"

	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

// enforceDeadline fails a run that has been active or restarting for too long.
func (d *decider) enforceDeadline() bool {
	limit := d.Spec.Deadline
	counts := d.RunsSpec() || d.Status.State == lifecycle.Restarting && d.HasCurrentSpec()
	if !counts || limit == 0 || d.Spec.Suspend {
		return false
	}
	return d.Reached(d.Status.DeadlineStart.Add(limit)) &&
		d.fail(d.faultOfJob(string(issues.KindDeadlineExceeded), fmt.Sprintf("The run exceeded its deadline of %v.", limit)), false)
}
