package decide

import (
	"cmp"
	"fmt"

	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// enforceDeadline fails a run that has been active or restarting for too long, or whose spec asks for that.
func (d *decider) enforceDeadline() bool {
	limit := d.Spec.Deadline
	switch counts := d.RunsSpec() || d.Status.State == lifecycle.Restarting && d.HasCurrentSpec(); {
	case !counts, d.Spec.Suspend:
		return false
	case d.Spec.Fail != nil:
		return d.fail(d.faultOfJob(cmp.Or(d.Spec.Fail.Reason, jobstatus.ReasonFailureRequested), d.Spec.Fail.Message))
	}
	return limit > 0 && d.Reached(d.Status.DeadlineStart.Add(limit)) &&
		d.fail(d.faultOfJob(string(issues.KindDeadlineExceeded), fmt.Sprintf("The run exceeded its deadline of %v.", limit)))
}
