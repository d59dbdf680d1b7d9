package decide

import (
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/lifecycle"
)

// Rules is all that bears on the marks of a single row. It is comparable, and leaves out what
// changes often: only when it changes must every row be judged again.
type Rules struct {
	options   *members.Options
	active    bool
	tells     bool
	unsettled bool
	recovery  int32
	// The rest is what the policy's responses depend on.
	budget              lifecycle.Retries
	defaultBudget, asks bool
}

// RulesOf returns the rules for the job's rows.
func RulesOf(view *members.View, policy Policy) Rules {
	return Rules{
		options: view.Options, active: view.Status.State.Active(), tells: view.TakesResults() || view.Call == members.Observe,
		unsettled: view.Status.Unsettled, recovery: view.Status.Recoveries + 1, budget: policy.Budget, defaultBudget: policy.DefaultBudget, asks: policy.OnIssue != nil || policy.Retry != nil,
	}
}

// Mark says what one row adds to the record, and which hooks are to have it.
func (r Rules) Mark(row *members.Marker) {
	m := marker{r, row}
	m.markProgress()
	m.markIssue()
	m.markEvents()
	m.markTakenAway()
}

type marker struct {
	Rules
	*members.Marker
}
