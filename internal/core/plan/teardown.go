package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/timestamp"
	"github.com/podsteward/podsteward/lifecycle"
)

// minObjectRecheck is the first wait for other objects, which no informer covers.
const minObjectRecheck = 50 * time.Millisecond

const confirming = "Confirming that the pods are gone."

// tearDown plans for a job whose fate is decided. Once nothing unwanted is left, it writes
// the outcome or opens the next submission.
func (p *planner) tearDown() {
	status := p.Status
	if status.State == lifecycle.Restarting && p.enforceDeadline() || p.deliver() {
		return
	}
	if status.PodOrigin == origin.External && p.saveEvidence() {
		return
	}
	planned, left, gone := p.remove(!p.informerProvesEnd() && !p.backsOff() && !p.Notes.Finalized)
	switch {
	case planned:
	case !gone && status.State == "":
		p.plan.Blocked = left
	case !gone:
		p.block(left)
	case status.State.Terminal() && status.OutcomeUndelivered:
		p.block(p.outcomeProblem())
	case status.State.Terminal(), status.State == "":
		// Only once: a replica that is still at work would write its own wait again, and wake this one.
		if status.Blocked = ""; p.Notes.Finalized || !p.write(status) {
			p.plan.Finalized, p.plan.Wake = true, time.Time{}
		}
	case status.State != lifecycle.Restarting:
		p.write(p.apply(status, lifecycle.Report{Submission: status.Submission, State: status.State.Outcome()}))
	case !p.Spec.Suspend && !p.reached(status.NotBefore.Time):
		p.block("")
	default:
		_ = p.open() || p.blockOnSpec()
	}
}

// backsOff reports whether a restart has made its first list, and need make no last one yet.
func (p *planner) backsOff() bool {
	list := &p.Notes.List
	return p.Status.State == lifecycle.Restarting && !p.Spec.Suspend && p.Now.Before(p.Status.NotBefore.Time) &&
		!list.At.IsZero() && list.ObjectsFailure == "" && len(p.remainingObjects()) == 0
}

// informerProvesEnd reports whether every member's pod is shown in its final phase, with nothing
// else to remove. No create can then land under a member's name, so a list would add nothing.
func (p *planner) informerProvesEnd() bool {
	s := &p.Status
	return (s.State == lifecycle.Succeeding || s.State == lifecycle.Failing) && s.PodOrigin == origin.Created && p.Call == Sync &&
		!p.Options.HasResources && p.count(members.Completed) == int(s.Members) && p.count(members.Present) == int(s.Members)
}

// remove deletes what the status has no use for. gone says that nothing of it is left, by a
// live list if mustList is set. Otherwise, if nothing is planned, left says what remains.
func (p *planner) remove(mustList bool) (planned bool, left string, gone bool) {
	list := &p.Notes.List
	if mustList && list.At.IsZero() && p.list() || p.cleanUp() {
		return true, "", false
	}
	if left = p.podsLeft(); left != "" {
		return p.recheckTeardown(), left, false
	}
	if mustList {
		if planned, complete := p.listLive(); !complete {
			return planned, cmp.Or(p.Status.Blocked, confirming), false
		}
	}
	if objects := p.remainingObjects(); len(objects) > 0 || list.ObjectsFailure != "" {
		p.wakeAt(p.Now.Add(p.objectRecheck()))
		if len(objects) == 0 {
			return false, list.ObjectsFailure, false
		}
		return false, fmt.Sprintf("Waiting for %d other resources to go, %s among them.", len(objects), objects[0].GetName()), false
	}
	// An active job's own members may need evidence, which comes once the way is clear.
	return false, "", p.count(Unread|members.ToRelease) == 0 && (p.Status.State.Active() || p.count(members.ToSaveEvidence) == 0)
}

// cleanUp does what single pods and objects need in any state: releases, deletes and reads.
// Other kinds go first, in case they own some pods.
func (p *planner) cleanUp() bool {
	if p.verify() || p.deleteObjects() || p.deletePods() || p.releasePods() || p.stopPods() || p.readPods() {
		return true
	}
	waits := p.count(members.Replacing) > 0 && p.count(members.Remaining) > 0 || p.count(members.ToDeleteAfterOwners) > 0
	return waits && p.recheckTeardown()
}

// verify reads the pods that are to be deleted.
func (p *planner) verify() bool {
	n := p.count(members.ToVerify)
	switch {
	case n == 0:
		return false
	case !p.Status.State.Active() || p.listIsCheaper(n):
		return p.list()
	case p.Options.HasResources && slices.ContainsFunc(p.Table.First(members.ToVerify, n), func(r *members.Row) bool { return !r.Own }):
		return p.list() // with its possible owners
	}
	return p.pick(&p.plan.Get, members.ToVerify, Getting)
}

func (p *planner) deletePods() bool {
	flags := members.ToDelete
	if p.count(members.ToDeleteAfterOwners) > 0 && (p.Call == Release || p.ownersAreGoing()) {
		flags |= members.ToDeleteAfterOwners
	}
	if p.pick(&p.plan.Delete, flags, Deleting) {
		p.plan.Delete = p.withoutPodsThatWouldReturn(p.plan.Delete)
	}
	return len(p.plan.Delete) > 0
}

// podsLeft words what a teardown waits for before its last list, or returns "".
func (p *planner) podsLeft() string {
	s := &p.Status
	switch {
	case p.count(members.Exiting) > 0:
		return "Waiting for the pods to exit, now that the outcome is reported."
	case p.ownersProblem() != "":
		return p.ownersProblem()
	case p.count(members.Remaining) > 0:
		total := 0
		if s.State == lifecycle.Restarting || s.State == lifecycle.Aborting {
			total = p.Table.RecordedCreated()
		}
		return p.Table.Remaining().Describe(p.Options.Teardown, total, nil)
	case s.State.Active():
		return ""
	case p.launchPending():
		return "Waiting for the launch to return."
	case p.count(members.Unanswered) > 0:
		return fmt.Sprintf("Waiting to learn whether unanswered create requests (%d) took effect.", p.count(members.Unanswered))
	case p.count(members.HeldForInspection) > 0:
		return fmt.Sprintf("Pod %s is held for inspection until %s.", s.Pod, s.NotBefore.UTC().Format(time.RFC3339))
	case p.count(members.Stopping) > 0:
		return "Waiting for the final phase of pods whose containers have exited."
	}
	return ""
}

// recheckTeardown lists again while pods remain, in case the informer has gone silent, and less
// often as the wait grows. Pods that wait for other kinds to be listed are seen to sooner.
func (p *planner) recheckTeardown() bool {
	notes := p.Notes
	last := notes.List.At
	if last.Before(notes.WaitingSince) {
		last = notes.WaitingSince
	}
	wait := recheckAfter(last.Sub(notes.WaitingSince))
	if p.count(members.ToDeleteAfterOwners) > 0 && !notes.List.ObjectsListed {
		last, wait = notes.List.At, max(p.objectRecheck(), lookSoon)
	}
	if due := last.Add(wait); p.Step.Listed { // a list that takes longer than the wait must not keep the step going
		p.wakeAt(timestamp.Latest(due, p.Now.Add(lookSoon)))
		return false
	}
	return p.reached(last.Add(wait)) && p.list()
}

func (p *planner) objectRecheck() time.Duration {
	// The status may be from a replica whose clock is ahead, and then says that no time has passed.
	since := timestamp.Earliest(p.Status.Since.Time, p.Notes.WaitingSince)
	return min(max(p.Now.Sub(since)/8, minObjectRecheck), maxRecheck)
}
