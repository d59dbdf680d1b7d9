// Package plan decides what a job needs next. It is pure: [Next] turns data into a [Plan],
// which package execute performs. Each file is one feature. It has up to two parts: what
// the feature says of a single pod, on [Rules], and what it plans for the job, on planner.
package plan

import (
	"cmp"
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/timestamp"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

const (
	// recheck and maxRecheck bound the wait for something that the informer may not report.
	recheck    = 30 * time.Second
	maxRecheck = 15 * time.Minute
)

// Plan is the next thing to do for a job. It holds one kind of work, since what comes of
// that may change the rest: the executor performs it, and asks for another. A plan with nothing to do ends the step.
type Plan struct {
	// List lists the job's pods live, after its other objects if ListObjects is set.
	// ListNamespace lists all pods, whatever their labels, and Get reads pods by name.
	List, ListObjects, ListNamespace bool
	Get                              []*members.Row

	// Hooks to call. Refusal is an issue to announce that has no pod.
	FetchEvents, Announce, Recover, SaveEvidence []*members.Row
	Refusal                                      *issues.Issue

	// Status replaces the one that the plan was made from, if no other writer has.
	// Launch follows it only then. Paced says that the write could have waited.
	Status        *lifecycle.Status
	Launch, Paced bool

	// These need a status that is confirmed to be current.
	// Stop stops pods in place, and Keep has them outlive their owners.
	Deliver                                   bool
	DeleteObjects                             []Object
	Create, Lift, Release, Stop, Keep, Delete []*members.Row

	// Cleared is to be kept in the notes.
	Cleared bool

	// The rest counts only in a step's last plan.
	Wake      time.Time
	Finalized bool
	Err       error
	// Blocked says what a job with no record waits for.
	Blocked string
}

// Reads reports whether the plan reads from the API server.
func (p *Plan) Reads() bool { return p.List || p.ListNamespace || len(p.Get) > 0 }

// CallsHooks reports whether the plan calls a hook about pods.
func (p *Plan) CallsHooks() bool {
	return len(p.FetchEvents)+len(p.Announce)+len(p.Recover)+len(p.SaveEvidence) > 0 || p.Refusal != nil
}

// Acts reports whether the plan changes the cluster, or tells of the outcome.
func (p *Plan) Acts() bool {
	return p.Deliver || len(p.DeleteObjects)+len(p.Create) > 0 || p.ChangesPods()
}

// ChangesPods reports whether the plan patches or deletes a pod.
func (p *Plan) ChangesPods() bool {
	return len(p.Lift)+len(p.Release)+len(p.Stop)+len(p.Keep)+len(p.Delete) > 0
}

// Idle reports whether there is nothing to do.
func (p *Plan) Idle() bool { return !p.Reads() && !p.CallsHooks() && p.Status == nil && !p.Acts() }

// Next returns the next thing to do.
func Next(in *Input) Plan {
	p := planner{Input: in}
	p.wakeAt(in.Table.NextDeadline())
	switch state := in.Status.State; {
	case in.Call == Observe:
		_ = p.fetchEvents() || p.announce()
	case in.Step.Stopped&Writing != 0:
		p.releasePods() // all else may rest on what was not written, but no finalizer waits for good
	case in.Call == Release:
		p.releaseWithoutSpec()
	case p.followRequests() || p.recordFeatures() || p.recordLaunchReturn():
	case state == "" && in.Call == Sync:
		p.startJob()
	case state == lifecycle.Suspended:
		_ = p.open() || p.cleanUp() || p.blockOnSpec()
	case state.Active():
		p.run()
	case state.Terminal() && in.Call == Sync:
		_ = p.deliver() || p.cleanUp() || p.block(cmp.Or(p.outcomeProblem(), p.ownersProblem(), p.runningOn()))
	default:
		p.tearDown()
	}
	if p.plan.Err == nil && in.Call == Sync {
		p.plan.Err = in.specErr()
	}
	return p.plan
}

// planner builds one plan. Its methods that return a bool report whether they planned
// something, so that a chain of them stops at the first that did.
type planner struct {
	*Input
	plan Plan
}

// may reports whether work of that kind can still be planned in this step.
func (p *planner) may(work Work) bool {
	if p.Step.Stopped&work != 0 {
		return false
	}
	if p.Step.OutOfTime {
		p.wakeAt(p.Now)
	}
	return !p.Step.OutOfTime
}

// pick fills a field of the plan with a batch of the rows that have one of flags.
func (p *planner) pick(field *[]*members.Row, flags members.Flags, work Work) bool {
	if p.count(flags) == 0 || !p.may(work) {
		return false
	}
	*field = p.Table.Next(flags, p.Step.Batch)
	return true
}

func (p *planner) count(flags members.Flags) int { return p.Table.Count(flags) }

// wakeAt asks for another step no later than t. The zero time asks for none.
func (p *planner) wakeAt(t time.Time) { p.plan.Wake = timestamp.Earliest(p.plan.Wake, t) }

// reached reports whether t has come, and otherwise asks for a step then.
func (p *planner) reached(t time.Time) bool {
	if p.Now.Before(t) {
		p.wakeAt(t)
		return false
	}
	return true
}

// recheckAfter returns how long to wait before looking again, which grows with the wait so far.
func recheckAfter(waited time.Duration) time.Duration { return min(max(waited/2, recheck), maxRecheck) }
