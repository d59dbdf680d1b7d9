package decide

import (
	"cmp"
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

// longRun is how long work must have run for a disruption to cost it no retry.
const longRun = 15 * time.Minute

// Policy is the part of a spec that says what a fault leads to.
type Policy struct {
	Budget lifecycle.Retries
	// DefaultBudget says that the spec has set no Budget.
	DefaultBudget bool
	OnIssue       func(members.Member, issues.Issue) members.Response
}

// Respond is members.Policy.Respond.
func (p Policy) Respond(table *members.Table, row *members.Row, clock members.Clock) (response members.Response, affordable bool) {
	if p.OnIssue != nil {
		response = p.OnIssue(table.Member(row), row.Issue)
	}
	if response == members.Replace {
		_, affordable = p.replacementCharge(row, clock)
	}
	return response, affordable
}

// charge returns what a retry for a fault of that blame costs, and whether the budget has it left.
func (p Policy) charge(blame issues.Blame, spent lifecycle.Retries) (lifecycle.Retries, bool) {
	if blame == issues.BlameUser {
		return lifecycle.Retries{User: 1}, spent.User < p.Budget.User
	}
	return lifecycle.Retries{Infrastructure: 1}, spent.Infrastructure < p.Budget.Infrastructure
}

// replacementCharge is charge for a new pod for this member alone.
func (p Policy) replacementCharge(row *members.Row, clock members.Clock) (lifecycle.Retries, bool) {
	if row.Pod != nil {
		if started := podstate.FirstStart(row.Pod); !started.IsZero() && p.forgives(row, row.Issue, clock.Server().Sub(started)) {
			return lifecycle.Retries{}, true
		}
	}
	return p.charge(row.Issue.Blame, lifecycle.Retries{User: row.Replaced.User, Infrastructure: row.Replaced.Infrastructure})
}

// forgives reports whether the row's issue costs no retry: the budget is the default one, and a
// preemption, a drain or a lost node has ended a long run.
func (p Policy) forgives(row *members.Row, issue issues.Issue, ran time.Duration) bool {
	if !p.DefaultBudget || ran < longRun || row.Pod == nil {
		return false
	}
	kind := issue.UnlabelledKind()
	takenAway := kind == issues.KindNodeLost || kind == issues.KindDisrupted && !podstate.EvictedForPressure(row.Pod)
	return takenAway && issue.Blame == issues.BlameInfrastructure
}

// backoff returns the wait that follows the given number of earlier tries.
func (d *decider) backoff(earlier int32) time.Duration {
	wait := cmp.Or(d.Spec.Backoff, d.Options.Backoff)
	longest := max(d.Options.MaxBackoff, d.Spec.Backoff)
	for ; earlier > 0; earlier-- {
		if wait > longest/2 {
			return longest
		}
		wait *= 2
	}
	return min(wait, longest)
}
