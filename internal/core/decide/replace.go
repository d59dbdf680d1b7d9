package decide

import (
	"errors"
	"slices"

	"github.com/podsteward/podsteward/internal/core/ledger"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// replaceMembers is resolveIssues for slices, and for members that get a new pod alone. Only their own
// pods are looked at, and all that are ready share one write.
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
	rows = slices.DeleteFunc(rows, func(r *members.Row) bool {
		return d.Table.FlagsIn(r.Slice())&members.ToSaveEvidence != 0 || r.AwaitsExitEvents()
	})
	// A pod whose finalizer is overdue would go before a write that waited.
	isLeaving := func(r *members.Row) bool { return d.Table.FlagsIn(r.Slice())&members.ToRelease != 0 }
	if len(rows) == 0 || !d.mayWrite() && !slices.ContainsFunc(rows, isLeaving) {
		return false
	}
	if planned, _ := d.ReadLive(d.withPeers(rows...)); planned {
		return true
	}
	var faults []members.Fault
	for _, row := range rows {
		switch {
		case slices.ContainsFunc(d.withPeers(row), d.NeedsLiveRead):
		case row.InSlice():
			faults = append(faults, d.explained(d.Table.FaultAround(row)))
		default:
			faults = append(faults, members.Fault{Row: row, Issue: row.Issue})
		}
	}
	return len(faults) > 0 && d.recycle(faults, ledger.Recovery{})
}

// withPeers adds the other pods of the rows' slices, one of which may hold the true cause.
func (d *decider) withPeers(rows ...*members.Row) (all []*members.Row) {
	for _, row := range rows {
		for _, peer := range d.Table.Members(row.Slice()) {
			if peer == row || peer.Present() && !peer.Known.Finished {
				all = append(all, peer)
			}
		}
	}
	return all
}

// recycle has each fault's slice run again, or fails it, or the job.
func (d *decider) recycle(faults []members.Fault, first ledger.Op) bool {
	ops, retries, repeats := []ledger.Op{first}, []ledger.Op(nil), []ledger.Op(nil)
	totals, failed := d.Status.Totals, map[*members.Group]int{}
	for _, found := range faults {
		row, asked := found.Row, found.Row.Response == members.Replace
		f, answer := d.faultOfPod(row, found.Issue), d.retrySlice(found, totals)
		if totals.Failures++; answer.Again {
			totals.Retries = ledger.Sum(totals.Retries, answer.Charge)
			retries = append(retries, ledger.Recycle{Slots: row.Slice().Members(), Charge: answer.Charge, Failure: f.logged, NotBefore: d.Now.Add(answer.After)})
			if row.Replaced.Epoch > 0 {
				repeats = append(repeats, retries[len(retries)-1])
			}
			continue
		}
		f, g := d.givenUp(f, found.Issue, asked, answer), row.Group
		failsSlice := row.InSlice() && !answer.FailJob
		if failed[g] += g.Slice; failsSlice && g.Failures+failed[g] <= g.MaxFailed {
			ops = append(ops, ledger.FailSlice{Slice: row.Slice(), Failure: f.logged})
			continue
		}
		if d.Count(members.ToSaveEvidence) > 0 { // the teardown would take those pods too
			break
		}
		if f.first = ops[1:]; d.fits(retries...) {
			f.first = append(f.first, retries...)
		}
		if failsSlice {
			f.first, f.Member = append(f.first, ledger.FailSlice{Slice: row.Slice()}), -1
		}
		if failsSlice && g.MaxFailed > 0 && answer.Message == "" {
			f.Message = tooManyFailed(g, g.Failures+failed[g]) + " The last: " + f.Message
		}
		return d.fail(f)
	}
	return d.recordRetries(faults, ops, retries, repeats)
}

// retrySlice lets a slice go free whose exit is explained by a group that it depends on. That group's own rule applies to it.
func (d *decider) retrySlice(f members.Fault, totals jobstatus.Totals) Retry {
	if f.Cause != nil {
		return Retry{Again: true, After: backoff(d.View, int32(f.Row.Replaced.Epoch))}
	}
	return d.policy.retrySlot(d.View, f.Row, f.Issue, totals, f.Row.Response == members.Replace)
}

// recordRetries records as many as the status has room for. The rest wait, but a flat job restarts, and so begins with no histories.
// repeats are the retries of slices that have a history already, for which room is kept back.
func (d *decider) recordRetries(faults []members.Fault, ops, retries, repeats []ledger.Op) bool {
	if !d.fits(retries...) {
		if d.Status.Groups == "" {
			planned, complete := d.ListLive()
			return planned || complete && d.restartOrFail(faults[0])
		}
		retries = append(repeats, retries[0])
		i := slices.IndexFunc(retries, func(op ledger.Op) bool { return d.fits(op) })
		retries = retries[max(i, 0) : i+1]
	}
	if len(ops) == 1 && len(retries) == 0 {
		return false
	}
	if ops = append(ops, retries...); len(retries) > 0 {
		ops = append(ops, d.blocked(replacing+faults[0].Issue.Message))
	}
	d.decision.Paced = true
	return d.recordWithProgress(ops...)
}

// fits reports whether the status has room for the histories that ops write.
func (d *decider) fits(ops ...ledger.Op) bool {
	_, err := ledger.Apply(d.Status, d.Now, "", append(d.progress(), ops...)...)
	return !errors.Is(err, ledger.ErrNoRoom)
}
