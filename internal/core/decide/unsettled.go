package decide

import (
	"github.com/podsteward/podsteward/internal/core/ledger"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/lifecycle"
)

// This file restarts a gang for a plain exit without the wait in which a peer's disruption may
// still show. The teardown takes that wait's place, and the retry is charged once it has told.

// RestartsAnyway is members.Policy.RestartsAnyway.
func (p Policy) RestartsAnyway(view *members.View) bool {
	spent := view.Status.Retries
	affordsBoth := spent.User < p.Budget.User && spent.Infrastructure < p.Budget.Infrastructure
	acts := !view.Options.ObserveOnly && view.Status.PodOrigin != origin.External
	asksCaller := p.OnIssue != nil || p.Retry != nil
	return affordsBoth && acts && !asksCaller
}

func (m *marker) markTakenAway() {
	if m.unsettled && m.Row.Member >= 0 {
		_, found := m.Table.TakenAwayBy(m.Row, m.Clock)
		m.Set(members.TakenAway, found)
	}
}

// settleOnInfrastructure charges a restart to the infrastructure once a pod shows that it was taken away.
func (d *decider) settleOnInfrastructure() bool {
	rows := d.Table.First(members.TakenAway, 1)
	if len(rows) == 0 || d.Call != members.Sync {
		return false
	}
	issue, _ := d.Table.TakenAwayBy(rows[0], d.Clock)
	f := d.faultOfPod(rows[0], issue)
	return d.record(ledger.Settle{Charge: lifecycle.Retries{Infrastructure: 1}, Cause: f.Cause, Failure: f.logged})
}

// settleOnUser charges it to the user once the pods have gone, and none has.
func (d *decider) settleOnUser() bool {
	return d.Status.Unsettled && d.record(ledger.Settle{Charge: lifecycle.Retries{User: 1}})
}
