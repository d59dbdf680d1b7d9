package decide

import (
	"errors"
	"slices"

	"github.com/podsteward/podsteward/internal/core/ledger"
	"github.com/podsteward/podsteward/internal/core/members"
)

// replaceMembers is resolveIssues for members that get a new pod alone. Only their own pods
// are looked at, and all that are ready share one write.
func (d *decider) replaceMembers() bool {
	if d.Count(members.Replaceable) == 0 {
		return false
	}
	rows := d.Table.Next(members.Replaceable, d.Step.Batch)
	if slices.ContainsFunc(rows, func(r *members.Row) bool { return d.Table.Has(r, members.Recoverable) }) {
		if planned, over := d.recoverPods(func() (bool, bool) { return d.ReadLive(rows) }); !over {
			return planned
		}
	}
	if d.saveEvidence() {
		return true
	}
	rows = slices.DeleteFunc(rows, func(r *members.Row) bool { return d.Table.Has(r, members.ToSaveEvidence) || r.AwaitsExitEvents() })
	if len(rows) == 0 || !d.mayWrite() {
		return false
	}
	if planned, _ := d.ReadLive(rows); planned {
		return true
	}
	rows = slices.DeleteFunc(rows, d.NeedsLiveRead)
	return len(rows) > 0 && d.recycleSlots(rows)
}

func (d *decider) recycleSlots(rows []*members.Row) bool {
	ops := append(d.progress(), ledger.Recovery{})
	for _, row := range rows {
		charge, _ := d.policy.replacementCharge(row, d.Clock)
		wait := d.backoff(row.Replaced.User + row.Replaced.Infrastructure)
		ops = append(ops, ledger.Recycle{Slots: []int{row.Member}, Charge: charge, Failure: d.logged(row, row.Issue), NotBefore: d.Now.Add(wait)})
	}
	if _, err := ledger.Apply(d.Status, d.Now, "", ops...); errors.Is(err, ledger.ErrNoRoom) { // a restart begins with no histories
		planned, complete := d.ListLive()
		return planned || complete && d.restartOrFail(rows[0], rows[0].Issue)
	}
	d.decision.Paced = true
	return d.record(append(ops, d.blocked(replacing+rows[0].Issue.Message))...)
}
