// Package plan says which calls make the cluster match a job's status. It is pure, and sets no field
// of the status. Each file is one feature, with up to two parts: what the feature says of a single
// pod, on marker, and what it plans for the job, on planner.
package plan

import (
	"cmp"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/lifecycle"
)

// Plan holds one kind of work, since what comes of that may change the rest. Reads are asked for in the Pass.
type Plan struct {
	// These need a status that is confirmed to be current.
	// Stop stops pods in place, and Keep has them outlive their owners.
	Deliver                                   bool
	DeleteObjects                             []members.Object
	Create, Lift, Release, Stop, Keep, Delete []*members.Row

	// AskAgain has Spec.Pod asked again for the members that it holds back.
	AskAgain bool
	// Cleared is to be kept in the notes.
	Cleared bool
}

// Acts reports whether the plan changes the cluster, or tells of the outcome.
func (p *Plan) Acts() bool {
	return p.Deliver || len(p.DeleteObjects)+len(p.Create) > 0 || p.ChangesPods()
}

// ChangesPods reports whether the plan patches or deletes a pod.
func (p *Plan) ChangesPods() bool {
	return len(p.Lift)+len(p.Release)+len(p.Stop)+len(p.Keep)+len(p.Delete) > 0
}

// Next returns the next calls. If there are none, pass says what is left to wait for.
func Next(pass *members.Pass) Plan {
	p := planner{Pass: pass}
	switch state := p.Status.State; {
	case p.Call == members.Observe:
	case p.Step.Stopped&members.Writing != 0:
		p.releasePods() // all else may rest on what was not written, but no finalizer waits for good
	case p.Call == members.Release:
		//safeguard:never release without a record
		p.releaseWithoutSpec()
	case state == "" && p.Call == members.Sync:
		// Releases come before the first record, since in a namespace that is being deleted none can be written.
		_ = p.releasePods() || p.freeChosenID()
	case state == lifecycle.Suspended, state.Active() && !p.RunsSpec():
		p.cleanUp()
	case state.Active():
		p.run()
	case p.deliver():
	case state.Terminal() && p.Call == members.Sync:
		p.cleanUp()
		p.Left = cmp.Or(p.ownersProblem(), p.runningOn())
	default:
		p.Left, p.Gone = p.remove(!p.informerProvesEnd() && !p.backsOff() && !p.Notes.Finalized)
	}
	return p.plan
}

// planner builds one plan. Its methods that return a bool report whether they planned
// something, so that a chain of them stops at the first that did.
type planner struct {
	*members.Pass
	plan Plan
}

// deliver gives an ended run's status to the outcome hook.
func (p *planner) deliver() bool {
	owed := p.Status.OutcomeUndelivered && p.Status.State.Terminal()
	p.plan.Deliver = owed && p.Options.HasOutcome && p.May(members.Delivering)
	return p.plan.Deliver
}
