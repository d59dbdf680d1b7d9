package decide

import (
	"fmt"

	"github.com/podsteward/podsteward/internal/core/ledger"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// This file records what was asked for. To stop a job takes nothing else of the spec, so that
// works with one that cannot be followed.

func (d *decider) abort() bool {
	spec, state := &d.Spec, d.Status.State
	undecided := state.Outcome() == ""
	switch {
	case d.Call == members.Finalize:
		return undecided && state != "" && d.record(ledger.Abort{Message: "The job was deleted."})
	case !spec.Abort, d.HasStaleSpec():
		return false
	case state == "" && spec.Adopt != nil && spec.Adopt.State.Terminal():
		return false // its outcome was decided before it had a record
	case undecided:
		return d.record(ledger.Abort{Message: "The spec asks for an abort."}, d.revisionAlone())
	}
	return d.record(d.revisionAlone())
}

// revisionAlone leaves the restart key that of what has run.
func (d *decider) revisionAlone() ledger.Revise {
	return ledger.Revise{Revision: d.Spec.Revision, RestartKey: d.Status.RestartKey}
}

func (d *decider) isSuspended() bool { return d.Spec.Suspend && d.Status.PodOrigin != origin.External }

func (d *decider) suspend() bool {
	asked := d.isSuspended() && !d.HasStaleSpec()
	return asked && d.Status.State.Active() && d.setAside(lifecycle.Cause{Reason: jobstatus.ReasonSuspended, Message: "The job was suspended."}, d.revisionAlone())
}

// setAside restarts the job at no cost. What has ended in its groups stays so, unless the spec speaks of other pods.
func (d *decider) setAside(cause lifecycle.Cause, revise ledger.Revise) bool {
	restart := ledger.Recycle{Cause: cause, KeepsResults: !d.AsksForRestart()}
	if !restart.KeepsResults || d.Status.Groups == "" {
		return d.record(restart, revise)
	}
	// A result that the informer has yet to show would be lost. A list that fails delays no stop.
	if planned, _ := d.ListLive(); planned {
		return true
	}
	return d.recordWithProgress(restart, revise)
}

// revise acts on a higher revision.
func (d *decider) revise() bool {
	spec, status := &d.Spec, &d.Status
	if status.State == "" || spec.Revision <= status.Revision {
		return false
	}
	revise := ledger.Revise{Revision: spec.Revision, RestartKey: spec.RestartKey}
	cause := lifecycle.Cause{Reason: jobstatus.ReasonSpecChanged, Message: fmt.Sprintf("The spec changed to revision %d.", spec.Revision)}
	//safeguard:never no rerun while suspended
	heldUp := spec.Suspend || status.OutcomeUndelivered
	switch {
	case d.SpecErr() != nil, spec.Abort:
	case status.PodOrigin == origin.External:
		return status.State.Outcome() == "" && d.record(revise)
	case status.State.Active() && d.isResized() && d.AwaitsEarlierPods():
		return d.setAside(cause, revise) // a resize would count as a sign that those have gone
	case status.State.Active() && d.isResized():
		return d.recordWithProgress(ledger.Resize{Groups: spec.Groups}, revise)
	//safeguard:never no restart under the same key
	case !d.AsksForRestart():
		return d.record(revise)
	case status.State.Active():
		return d.setAside(cause, revise)
	case status.State == lifecycle.Restarting:
		return d.record(revise, ledger.Supersede{}) // so that a replica with an older spec opens nothing
	case status.State.Terminal() && spec.Rerun && !heldUp:
		return d.record(ledger.Rerun{Message: cause.Message}, revise)
	}
	return false
}
