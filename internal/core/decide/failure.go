package decide

import (
	"cmp"
	"fmt"
	"time"

	"github.com/podsteward/podsteward/internal/core/ledger"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/printable"
	"github.com/podsteward/podsteward/internal/statusformat"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// fault is what a restart, a replacement or a failure is recorded with.
type fault struct {
	lifecycle.Cause
	logged    jobstatus.Failure
	holdUntil time.Time
	// first comes before the verdict, in the same write.
	first []ledger.Op
}

// faultOfJob is one in which no pod has a part.
func (d *decider) faultOfJob(reason, message string) fault {
	return fault{Cause: lifecycle.Cause{Reason: reason, Message: message}, logged: jobstatus.Failure{Time: d.Now, Kind: reason, Member: -1}}
}

func (d *decider) faultOfPod(row *members.Row, issue issues.Issue) fault {
	f := fault{Cause: lifecycle.Cause{Reason: string(issue.Kind), Message: issue.Message, Pod: row.Name, Member: row.Member}, logged: d.logged(row, issue)}
	if d.Options.Hold > 0 && row.Alive() {
		f.holdUntil = d.Now.Add(d.Options.Hold)
	}
	return f
}

func (d *decider) logged(row *members.Row, issue issues.Issue) jobstatus.Failure {
	failure := jobstatus.Failure{Time: d.Now, Kind: string(issue.Kind), Member: row.Member, Pod: row.Name}
	if row.Pod == nil {
		return failure
	}
	failure.Node = row.Pod.Spec.NodeName
	for s := range podstate.Statuses(row.Pod) {
		exit := cmp.Or(s.State.Terminated, s.LastTerminationState.Terminated)
		atFault := s.Name == issue.Container || issue.Container == "" && failure.ExitCode == 0
		if atFault && exit != nil {
			failure.ExitCode = exit.ExitCode
		}
	}
	return failure
}

// restartOrFail acts on a member's issue, as the spec's response and budget allow.
func (d *decider) restartOrFail(row *members.Row, issue issues.Issue) bool {
	status, f := &d.Status, d.faultOfPod(row, issue)
	charge, affordable := d.policy.charge(issue.Blame, status.Retries)
	earlier := status.Retries.User + status.Retries.Infrastructure
	if status.State == lifecycle.Running && d.policy.forgives(row, issue, d.Now.Sub(status.Since.Time)) {
		charge, affordable, earlier = lifecycle.Retries{}, true, 0
	}
	restart := true
	switch row.Response {
	case members.Restart:
	case members.RestartFree:
		charge, affordable, earlier = lifecycle.Retries{}, true, max(earlier, status.Totals.Restarts) // or it would never slow down
	case members.Replace:
		if d.Spec.PodOrigin != origin.Created {
			d.decision.Err = fmt.Errorf("%w: Spec.OnIssue asks for a replacement, which needs Spec.Pod", lifecycle.ErrInvalid)
			return false
		}
		// Its own budget is spent, unless a new pod alone would not do.
		affordable = affordable && (row.Replaceable || status.PodOrigin == origin.Adopted)
	case members.Fail:
		restart = false
	default:
		restart = issue.Blame == issues.BlameUser || issue.Action == issues.ActionRetry
	}
	if d.Table.Unsettled && members.IsPlainExit(issue) {
		return d.recordWithProgress(ledger.Recycle{Cause: f.Cause, Failure: f.logged, Unsettled: true, NotBefore: d.Now.Add(d.backoff(earlier))})
	}
	if restart && affordable && status.PodOrigin != origin.External {
		return d.restart(f, charge, earlier)
	}
	if restart && issue.Blame != issues.BlameUser {
		return d.failForBudget(f)
	}
	return d.fail(f, false)
}

// retryReported acts on a failure that Steward.ReportRetryable recorded.
func (d *decider) retryReported() bool {
	if !d.Status.RetryRequested || !d.TakesResults() {
		return false
	}
	f := d.faultOfJob(d.Status.Reason, d.Status.Message)
	f.Pod, f.Member, f.logged.Pod = d.Status.Pod, -1, d.Status.Pod
	return d.retry(f)
}

// retry restarts the job for a fault of the infrastructure's, or fails it if it has no retry left.
func (d *decider) retry(f fault) bool {
	spent := d.Status.Retries
	if charge, affordable := d.policy.charge(issues.BlameInfrastructure, spent); affordable && d.Status.PodOrigin != origin.External {
		return d.restart(f, charge, spent.User+spent.Infrastructure)
	}
	return d.failForBudget(f)
}

// failForBudget says so if the job was never given a retry, which a MaxRetries that sets only User does unawares.
func (d *decider) failForBudget(f fault) bool {
	if d.policy.Budget.Infrastructure == 0 && d.Status.PodOrigin != origin.External {
		const note = "(not retried, as MaxRetries.Infrastructure is 0)"
		f.Message = printable.Abridge(f.Message, statusformat.MaxSentence-len(note)-1) + " " + note
	}
	return d.fail(f, true)
}

// restart records the decision, the retry count and the backoff that follows so many earlier tries, in one write.
func (d *decider) restart(f fault, charge lifecycle.Retries, earlier int32) bool {
	return d.recordWithProgress(append(f.first, ledger.Recycle{Cause: f.Cause, Failure: f.logged, Charge: charge, NotBefore: d.Now.Add(d.backoff(earlier))})...)
}

func (d *decider) fail(f fault, retryable bool) bool {
	return d.recordWithProgress(append(f.first, ledger.Fail{Cause: f.Cause, Failure: f.logged, Retryable: retryable, HoldUntil: f.holdUntil})...)
}
