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
	// retryable says that a failure for it might not recur.
	retryable bool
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
	failure := jobstatus.Failure{Time: d.Now, Kind: string(issue.Kind), Group: row.Group.Name, Member: row.Member - row.Group.First, Pod: row.Name}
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

// restartOrFail acts on the submission's fault, as the spec's response and retries allow.
func (d *decider) restartOrFail(found members.Fault) bool {
	status, row, issue := &d.Status, found.Row, found.Issue
	atFault := cmp.Or(found.Cause, row)
	if found.Cause != nil {
		issue = found.CauseIssue
	}
	f, asked := d.faultOfPod(atFault, issue), row.Response != members.Default
	var answer Retry
	switch row.Response {
	case members.Fail:
		return d.fail(f)
	case members.RestartFree: // its backoff grows with each restart, or it would never slow down
		answer = Retry{Again: true, After: backoff(d.View, max(status.Retries.User+status.Retries.Infrastructure, status.Totals.Restarts))}
	case members.Replace:
		if d.Spec.PodOrigin != origin.Created {
			d.decision.Err = fmt.Errorf("%w: Spec.OnIssue asks for a replacement, which needs Spec.Pod", lifecycle.ErrInvalid)
			return false
		}
		if ownIsSpent := !row.Replaceable && status.PodOrigin != origin.Adopted; ownIsSpent {
			answer = d.policy.retrySlot(d.View, row, issue, status.Totals, true)
			return d.fail(d.givenUp(f, issue, asked, answer))
		}
		fallthrough // a new pod alone would not do
	default:
		answer = d.policy.retryJob(d.View, atFault, issue, asked)
	}
	if found.Unsettled && members.IsPlainExit(issue) {
		return d.recordWithProgress(ledger.Recycle{Cause: f.Cause, Failure: f.logged, Unsettled: true, NotBefore: d.Now.Add(answer.After)})
	}
	return d.follow(answer, f, issue, asked)
}

// retry restarts the job for a fault of the infrastructure's in which no pod has a part, or fails it.
func (d *decider) retry(f fault) bool {
	issue := issueOf(f.Cause)
	return d.follow(d.policy.retryJob(d.View, nil, issue, true), f, issue, true)
}

func issueOf(cause lifecycle.Cause) issues.Issue {
	return issues.Issue{Kind: issues.Kind(cause.Reason), Action: issues.ActionRetry, Blame: issues.BlameInfrastructure, Message: cause.Message}
}

// follow records a restart, with its retry and its backoff in the same write, or else the failure.
func (d *decider) follow(answer Retry, f fault, issue issues.Issue, asked bool) bool {
	if !answer.Again || d.Status.PodOrigin == origin.External {
		return d.fail(d.givenUp(f, issue, asked, answer))
	}
	return d.recordWithProgress(append(f.first, ledger.Recycle{Cause: f.Cause, Failure: f.logged, Charge: answer.Charge, NotBefore: d.Now.Add(answer.After)})...)
}

// givenUp words a fault that is not retried. It says so if the job was never given a retry, which
// a MaxRetries that sets only User does unawares.
func (d *decider) givenUp(f fault, issue issues.Issue, asked bool, answer Retry) fault {
	f.retryable = (asked || mayPass(issue)) && issue.Blame != issues.BlameUser
	hadNone := d.policy.Budget.Infrastructure == 0 && d.policy.Retry == nil && d.Status.PodOrigin != origin.External
	if f.retryable && hadNone {
		const note = "(not retried, as MaxRetries.Infrastructure is 0)"
		f.Message = printable.Abridge(f.Message, statusformat.MaxSentence-len(note)-1) + " " + note
	}
	f.Reason, f.Message = cmp.Or(answer.Reason, f.Reason), cmp.Or(answer.Message, f.Message)
	return f
}

func (d *decider) fail(f fault) bool {
	return d.recordWithProgress(append(f.first, ledger.Fail{Cause: f.Cause, Failure: f.logged, Retryable: f.retryable, HoldUntil: f.holdUntil})...)
}
