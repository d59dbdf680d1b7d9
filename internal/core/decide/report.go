package decide

import (
	"github.com/podsteward/podsteward/internal/core/ledger"
	"github.com/podsteward/podsteward/internal/core/members"
)

// retryReported acts on a failure that Steward.ReportRetryable recorded. One that names a pod of a slice is that slice's alone.
func (d *decider) retryReported() bool {
	status := &d.Status
	if !status.RetryRequested || !d.TakesResults() {
		return false
	}
	f := d.faultOfJob(status.Reason, status.Message)
	if g := d.Table.GroupOf(status.Pod); g == nil || g.Slice == 0 {
		f.Pod, f.Member, f.logged.Pod = status.Pod, -1, status.Pod
		return d.retry(f)
	}
	row := d.Table.Named(status.Pod)
	if stale := row == nil || row.Member < 0 || !d.Table.Has(row, members.Unfinished); stale || d.AsksForRestart() {
		return d.record(ledger.Dismiss{})
	}
	return d.recycle([]members.Fault{{Row: row, Issue: issueOf(f.Cause)}}, ledger.Dismiss{})
}
