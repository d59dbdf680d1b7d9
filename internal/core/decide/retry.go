package decide

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// This file says whether a fault is retried, and at what cost. The budgets are only the default answer.

// longRun is how long work must have run for a disruption to cost it no retry.
const longRun = 15 * time.Minute

// Policy is the part of a spec that says what a fault leads to.
type Policy struct {
	Budget lifecycle.Retries
	// DefaultBudget says that the spec has set no Budget.
	DefaultBudget bool
	OnIssue       func(members.Member, issues.Issue) members.Response
	Retry         func(Case) Retry
}

// Case is podsteward.Fault.
type Case struct {
	Member  members.Member
	Pod     *corev1.Pod
	Issue   issues.Issue
	Spent   lifecycle.Retries
	Totals  jobstatus.Totals
	Recent  jobstatus.FailureLog
	Default Retry
}

// Retry is podsteward.Retry.
type Retry struct {
	Again           bool
	After           time.Duration
	Charge          lifecycle.Retries
	FailJob         bool
	Reason, Message string
}

// Responder returns members.Policy.Respond.
func (p Policy) Responder(view *members.View) func(*members.Row) (members.Response, bool) {
	return func(row *members.Row) (response members.Response, affordable bool) {
		if p.OnIssue != nil {
			response = p.OnIssue(view.Table.Member(row), row.Issue)
		}
		alone := response == members.Replace && !row.InSlice()
		return response, alone && p.retrySlot(view, row, row.Issue, view.Status.Totals, true).Again
	}
}

// retrySlot answers for a member's slice, or for a new pod for it alone.
func (p Policy) retrySlot(view *members.View, row *members.Row, issue issues.Issue, totals jobstatus.Totals, asked bool) Retry {
	if budget := row.Group.Budget; budget != nil {
		p.Budget, p.DefaultBudget = *budget, false
	}
	var ran time.Duration
	if row.Pod != nil {
		if started := podstate.FirstStart(row.Pod); !started.IsZero() {
			ran = view.Server().Sub(started)
		}
	}
	return p.answer(view, Case{Member: view.Table.Member(row), Pod: row.Pod, Issue: issue, Spent: row.Spent(), Totals: totals}, ran, asked)
}

// retryJob answers for the whole job. row is nil if no pod was at fault.
func (p Policy) retryJob(view *members.View, row *members.Row, issue issues.Issue, asked bool) Retry {
	status := &view.Status
	c := Case{Issue: issue, Spent: status.Retries, Totals: status.Totals}
	if c.Member = (members.Member{Submission: view.Table.Submission, Attempt: int(status.Attempt), Index: -1, Spent: status.Retries}); row != nil {
		c.Member, c.Pod = view.Table.Member(row), row.Pod
	}
	var ran time.Duration
	if status.State == lifecycle.Running {
		ran = view.Now.Sub(status.Since.Time)
	}
	return p.answer(view, c, ran, asked)
}

// answer is the one path to a retry. asked says that OnIssue wants one, whatever the issue's action.
func (p Policy) answer(view *members.View, c Case, ran time.Duration, asked bool) Retry {
	c.Recent, c.Default = view.Status.RecentFailures, p.byBudget(view, &c, ran)
	c.Default.Again = c.Default.Again && (asked || mayPass(c.Issue))
	if p.Retry == nil {
		return c.Default
	}
	r := p.Retry(c)
	r.Again, r.After = r.Again && !r.FailJob, max(r.After, 0)
	r.Charge = lifecycle.Retries{User: min(max(r.Charge.User, 0), maxCharge), Infrastructure: min(max(r.Charge.Infrastructure, 0), maxCharge)}
	return r
}

// maxCharge keeps the counters from overflowing.
const maxCharge = 1000

// mayPass reports whether another try is worth a retry by default.
func mayPass(issue issues.Issue) bool {
	return issue.Blame == issues.BlameUser || issue.Action == issues.ActionRetry
}

func (p Policy) byBudget(view *members.View, c *Case, ran time.Duration) Retry {
	wait := backoff(view, c.Spent.User+c.Spent.Infrastructure)
	afterDisruption := backoff(view, 0)
	if view.Options.DefaultBackoff && view.Spec.Backoff == 0 {
		afterDisruption = 0 // a backoff is for a fault that is likely to come again
	}
	if c.Spent == (lifecycle.Retries{}) && wasTakenAway(c.Pod, c.Issue) {
		wait = afterDisruption
	}
	switch {
	case p.DefaultBudget && ran >= longRun && wasTakenAway(c.Pod, c.Issue):
		return Retry{Again: true, After: afterDisruption}
	case c.Issue.Blame == issues.BlameUser:
		return Retry{Again: c.Spent.User < p.Budget.User, After: wait, Charge: lifecycle.Retries{User: 1}}
	}
	return Retry{Again: c.Spent.Infrastructure < p.Budget.Infrastructure, After: wait, Charge: lifecycle.Retries{Infrastructure: 1}}
}

// wasTakenAway reports whether the issue is a preemption, a drain or a lost node.
func wasTakenAway(pod *corev1.Pod, issue issues.Issue) bool {
	if pod == nil || issue.Blame != issues.BlameInfrastructure {
		return false
	}
	kind := issue.UnlabelledKind()
	return kind == issues.KindNodeLost || kind == issues.KindDisrupted && !podstate.EvictedForPressure(pod)
}

// backoff returns the wait that follows the given number of earlier tries.
func backoff(view *members.View, earlier int32) time.Duration {
	wait := cmp.Or(view.Spec.Backoff, view.Options.Backoff)
	longest := max(view.Options.MaxBackoff, view.Spec.Backoff)
	for ; earlier > 0; earlier-- {
		if wait > longest/2 {
			return longest
		}
		wait *= 2
	}
	return min(wait, longest)
}
