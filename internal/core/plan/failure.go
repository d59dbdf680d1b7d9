package plan

import (
	"cmp"
	"fmt"
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/printable"
	"github.com/podsteward/podsteward/internal/statusformat"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

// decide turns the verdict into a restart or a failure, as the spec's response and budget allow.
func (p *planner) decide() bool {
	issue, row := p.Table.Verdict()
	return p.decideFor(row, issue)
}

func (p *planner) decideFor(row *members.Row, issue issues.Issue) bool {
	status := p.withProgress()
	cause := lifecycle.Cause{Reason: string(issue.Kind), Message: issue.Message, Pod: row.Name, Member: row.Member}
	charge, affordable := members.Charge(issue.Blame, status.Retries, p.Spec.Budget)
	earlier := status.Retries.User + status.Retries.Infrastructure
	if status.State == lifecycle.Running && p.Table.Forgives(row, issue, p.Now.Sub(status.Since.Time)) {
		charge, affordable, earlier = lifecycle.Retries{}, true, 0
	}
	restart := true
	switch row.Response {
	case members.Restart:
	case members.RestartFree:
		charge, affordable, earlier = lifecycle.Retries{}, true, max(earlier, status.Attempt-1) // or it would never slow down
	case members.Replace:
		if p.Spec.PodOrigin != origin.Created {
			p.plan.Err = fmt.Errorf("%w: Spec.OnIssue asks for a replacement, which needs Spec.Pod", lifecycle.ErrInvalid)
			return false
		}
		// Its own budget is spent, unless it cannot be replaced in this submission.
		affordable = affordable && (row.Replaceable || status.PodOrigin == origin.Adopted)
	case members.Fail:
		restart = false
	default:
		restart = issue.Blame == issues.BlameUser || issue.Action == issues.ActionRetry
	}
	if restart && affordable && status.PodOrigin != origin.External {
		return p.restart(status, cause, charge, earlier)
	}
	retryable := restart && issue.Blame != issues.BlameUser
	if retryable {
		cause = p.withBudget(cause)
	}
	var holdUntil time.Time
	if p.Options.Hold > 0 && row.Alive() {
		holdUntil = p.Now.Add(p.Options.Hold)
	}
	return p.fail(status, cause, retryable, holdUntil)
}

// retryReported acts on a failure that Steward.ReportRetryable recorded.
func (p *planner) retryReported() bool {
	s := &p.Status
	return s.RetryRequested && p.retry(p.withProgress(), lifecycle.Cause{Reason: s.Reason, Message: s.Message, Pod: s.Pod, Member: -1}, Reported(p.Now))
}

// retry restarts the job for a fault of the infrastructure's, or fails it if it has no retry left.
func (p *planner) retry(status lifecycle.Status, cause lifecycle.Cause, holdUntil time.Time) bool {
	if charge, affordable := members.Charge(issues.BlameInfrastructure, status.Retries, p.Spec.Budget); affordable && status.PodOrigin != origin.External {
		return p.restart(status, cause, charge, status.Retries.User+status.Retries.Infrastructure)
	}
	return p.fail(status, p.withBudget(cause), true, holdUntil)
}

// withBudget adds to a retryable failure that it was never given a retry, which a
// MaxRetries that sets only User does unawares.
func (p *planner) withBudget(cause lifecycle.Cause) lifecycle.Cause {
	if p.Spec.Budget.Infrastructure == 0 && p.Status.PodOrigin != origin.External {
		const note = "(not retried, as MaxRetries.Infrastructure is 0)"
		cause.Message = printable.Line(cause.Message, statusformat.MaxSentence-len(note)-1) + " " + note
	}
	return cause
}

// restart writes the decision, the retry count and the backoff that follows so many earlier tries, in one status update.
func (p *planner) restart(status lifecycle.Status, cause lifecycle.Cause, charge lifecycle.Retries, earlier int32) bool {
	wait := p.backoff(earlier)
	return p.write(p.apply(status, lifecycle.Restart{Submission: status.Submission, Cause: cause, Charge: charge, NotBefore: p.Now.Add(wait)}))
}

func (p *planner) fail(status lifecycle.Status, cause lifecycle.Cause, retryable bool, holdUntil time.Time) bool {
	return p.write(p.failed(status, cause, retryable, holdUntil))
}

func (p *planner) failed(status lifecycle.Status, cause lifecycle.Cause, retryable bool, holdUntil time.Time) lifecycle.Status {
	next := p.apply(status, lifecycle.Report{Submission: status.Submission, State: lifecycle.Failing, Cause: cause, HoldUntil: holdUntil})
	next.Retryable = retryable && next.State == lifecycle.Failing && next.Version >= statusformat.V2
	return next
}

// backoff returns the wait that follows the given number of earlier tries.
func (p *planner) backoff(earlier int32) time.Duration {
	wait := cmp.Or(p.Spec.Backoff, p.Options.Backoff)
	longest := max(p.Options.MaxBackoff, p.Spec.Backoff)
	for ; earlier > 0; earlier-- {
		if wait > longest/2 {
			return longest
		}
		wait *= 2
	}
	return min(wait, longest)
}
