package members

import (
	"time"

	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

// longRun is how long work must have run for a disruption to cost it no retry.
const longRun = 15 * time.Minute

// Charge returns what a retry for a fault of that blame costs, and whether the budget has it left.
func Charge(blame issues.Blame, spent, budget lifecycle.Retries) (lifecycle.Retries, bool) {
	if blame == issues.BlameUser {
		return lifecycle.Retries{User: 1}, spent.User < budget.User
	}
	return lifecycle.Retries{Infrastructure: 1}, spent.Infrastructure < budget.Infrastructure
}

// Spent returns the retries that the member's replacements have cost.
func (r *Row) Spent() lifecycle.Retries {
	return lifecycle.Retries{User: r.Replaced.User, Infrastructure: r.Replaced.Infrastructure}
}

// Forgives reports whether the row's issue costs no retry: the budget is the default one, and a
// preemption, a drain or a lost node has ended a long run.
func (t *Table) Forgives(r *Row, issue issues.Issue, ran time.Duration) bool {
	if !t.policy.DefaultBudget || ran < longRun || r.Pod == nil {
		return false
	}
	kind := issue.UnlabelledKind()
	takenAway := kind == issues.KindNodeLost || kind == issues.KindDisrupted && !podstate.EvictedForPressure(r.Pod)
	return takenAway && issue.Blame == issues.BlameInfrastructure
}

// ReplacementCharge is Charge for a new pod for this member alone.
func (t *Table) ReplacementCharge(r *Row, clock Clock) (lifecycle.Retries, bool) {
	if r.Pod != nil {
		if started := podstate.FirstStart(r.Pod); !started.IsZero() && t.Forgives(r, r.Issue, clock.Server().Sub(started)) {
			return lifecycle.Retries{}, true
		}
	}
	return Charge(r.Issue.Blame, r.Spent(), t.policy.Budget)
}
