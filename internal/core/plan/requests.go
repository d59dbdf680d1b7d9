package plan

import (
	"fmt"

	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/lifecycle"
)

// followRequests records what Finalize, or the spec's Abort, Rerun, Suspend or Revision, asks for.
// To stop a job takes nothing else of the spec, so that works with one that cannot be followed.
func (p *planner) followRequests() bool {
	spec, status, run := &p.Spec, p.Status, p.Status.CurrentRun()
	undecided := status.State.Outcome() == ""
	if p.Call == Finalize {
		return undecided && status.State != "" && p.write(p.apply(status, lifecycle.Abort{Run: run, Message: "The job was deleted."}))
	}
	newer := spec.Revision > status.Revision
	switch {
	case spec.Revision < status.Revision:
		return false
	case status.State == "" && spec.Adopt != nil && spec.Adopt.State.Terminal():
		return false // its outcome was decided before it had a record
	case spec.Abort && undecided:
		abort := lifecycle.Abort{Run: run, Message: "The spec asks for an abort."}
		return p.write(p.apply(status, abort, lifecycle.Revise{Run: run, Revision: spec.Revision}))
	case spec.Abort:
		return p.write(p.apply(status, lifecycle.Revise{Run: run, Revision: spec.Revision}))
	case spec.Suspend && status.State.Active() && status.PodOrigin != origin.External:
		return p.restartFree(status, "Suspended", "The job was suspended.")
	case !newer || p.specErr() != nil || status.State == "":
		return false
	}
	changed := fmt.Sprintf("The spec changed to revision %d.", spec.Revision)
	switch {
	case status.PodOrigin == origin.External:
		status.Revision = spec.Revision
		return undecided && p.write(status)
	case status.State.Active(), status.State == lifecycle.Restarting:
		// In Restarting this records only the revision, so that a replica with an older spec opens nothing.
		return p.restartFree(status, "SpecChanged", changed)
	case spec.Rerun && status.State.Terminal() && !spec.Suspend && !status.OutcomeUndelivered:
		return p.restartFree(p.apply(status, lifecycle.Resubmit{Run: run, Message: changed}), "", "")
	}
	return false
}

func (p *planner) restartFree(status lifecycle.Status, reason, message string) bool {
	next := p.apply(status, lifecycle.Restart{
		Submission: status.Submission, Revision: p.Spec.Revision, Cause: lifecycle.Cause{Reason: reason, Message: message},
	})
	next.CreateRefusedSince.Reset() // a gated gang keeps it through a restart, but not for a new spec
	return p.write(next)
}
