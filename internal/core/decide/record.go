package decide

import (
	"cmp"
	"time"

	"github.com/podsteward/podsteward/internal/core/ledger"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/lifecycle"
)

// writeInterval spaces the status writes that decide nothing.
const writeInterval = time.Second

// record decides on ops, with what the record must have of the spec, unless all that changes nothing.
func (d *decider) record(ops ...ledger.Op) bool {
	ops = append(ops, d.specOps()...)
	next := d.apply(d.Status, ops...)
	// An earlier release must not go on with a job beside this one, by other rules.
	upgrades := d.Outdated && !next.State.Terminal()
	if next.State == "" || next == d.Status && !upgrades {
		return false
	}
	d.decision.Ops, d.decision.Status = ops, &next
	return true
}

// recordPaced is record at most once in writeInterval, so that a stream of pod events costs few writes.
func (d *decider) recordPaced(ops ...ledger.Op) bool {
	d.decision.Paced = d.changes(ops...) && d.mayWrite() && d.record(ops...)
	return d.decision.Paced
}

func (d *decider) mayWrite() bool { return d.Reached(d.Notes.WrittenAt.Add(writeInterval)) }

func (d *decider) changes(ops ...ledger.Op) bool { return d.apply(d.Status, ops...) != d.Status }

// apply returns status after ops. If they are refused, it leaves the step with their error.
func (d *decider) apply(status lifecycle.Status, ops ...ledger.Op) lifecycle.Status {
	next, err := ledger.Apply(status, d.Now, d.Step.NewID, ops...)
	d.decision.Err = cmp.Or(d.decision.Err, err)
	return next
}

// noteSpec records what a feature needs in the status before anything is done for it.
func (d *decider) noteSpec() bool { return d.Status.State != "" && d.record() }

func (d *decider) specOps() (ops []ledger.Op) {
	spec := &d.Spec
	if d.Options.HasOutcome {
		ops = append(ops, ledger.OweOutcome{})
	}
	if d.Call != members.Sync {
		return ops
	}
	if spec.Owner != "" {
		ops = append(ops, d.own())
	}
	if d.HasStaleSpec() {
		return ops
	}
	if spec.RestartKey != "" && d.HasCurrentSpec() && !spec.Abort {
		ops = append(ops, ledger.TakeKey{Revision: spec.Revision, RestartKey: spec.RestartKey})
	}
	if hasDeadline := spec.Deadline > 0; hasDeadline || !d.Status.DeadlineStart.IsZero() {
		ops = append(ops, ledger.TimeRun{HasDeadline: hasDeadline, Suspended: d.isSuspended()})
	}
	return ops
}

func (d *decider) own() ledger.Own {
	return ledger.Own{Owner: d.Spec.Owner, Previous: cmp.Or(d.Predecessor.Owner, d.Placeholder.PreviousOwner)}
}
