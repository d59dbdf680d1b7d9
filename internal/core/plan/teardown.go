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

// backsOff reports whether a restart has made its first list, and need make no last one yet.
func (p *planner) backsOff() bool {
	list := &p.Notes.List
	waits := p.Status.State == lifecycle.Restarting && !p.Spec.Suspend && p.Now.Before(p.Status.NotBefore.Time)
	listed := !list.At.IsZero() && list.ObjectsFailure == ""
	return waits && listed && len(p.remainingObjects()) == 0
}

// informerProvesEnd reports whether a last list would add nothing: there is nothing but the members' pods to
// remove, and each is shown in its final phase, which keeps its name taken, or was seen to go after the first list.
// A job that has ended, and never had pods of other names, was listed for its outcome.
func (p *planner) informerProvesEnd() bool {
	s, size := &p.Status, int(p.Status.Members)
	if s.PodOrigin != origin.Created || p.Options.HasResources {
		return false
	}
	if keepsPods := s.State == lifecycle.Succeeding || s.State == lifecycle.Failing; keepsPods && p.Call == members.Sync {
		return p.Count(members.Present) == size && p.Count(members.Completed) == size
	}
	oneNameEach := s.Attempt == 1 && s.Replacements == "" && s.LastEpoch == 0
	if oneNameEach && s.State.Terminal() {
		return p.Count(members.Present) == p.Count(members.Completed) // the others are read by name
	}
	eachWent := size > 0 && p.Count(members.SeenToGo) == size
	noneLeft := p.Count(members.Present) == 0 && (s.Unstarted || eachWent)
	return noneLeft && !p.Notes.List.At.IsZero()
}

// remove deletes what the status has no use for. gone says that nothing of it is left, by a
// live list if mustList is set. Otherwise, if nothing is planned, left says what remains.
func (p *planner) remove(mustList bool) (left string, gone bool) {
	list := &p.Notes.List
	firstList := mustList && list.At.IsZero()
	if firstList && p.List() || p.cleanUp() {
		return "", false
	}
	if left = p.podsLeft(); left != "" {
		p.recheckTeardown()
		return left, false
	}
	if mustList {
		if _, complete := p.ListLive(); !complete {
			return cmp.Or(p.Status.Blocked, confirming), false
		}
	}
	if objects := p.remainingObjects(); len(objects) > 0 || list.ObjectsFailure != "" {
		p.WakeAt(p.Now.Add(p.objectRecheck()))
		if len(objects) == 0 {
			return list.ObjectsFailure, false
		}
		return fmt.Sprintf("Waiting for %d other resources to go, %s among them.", len(objects), objects[0].GetName()), false
	}
	// An active job's own members may need evidence, which comes once the way is clear.
	saved := p.Status.State.Active() || p.Count(members.ToSaveEvidence) == 0
	//safeguard:always release before the outcome
	released := p.Count(members.ToRelease) == 0
	return "", p.Count(members.Unread) == 0 && released && saved
}

// cleanUp does what single pods and objects need in any state: releases, deletes and reads.
// Other kinds go first, in case they own some pods.
func (p *planner) cleanUp() bool {
	if p.verify() || p.deleteObjects() || p.deletePods() || p.releasePods() || p.stopPods() || p.ReadPods() {
		return true
	}
	holdsUp := p.Count(members.Replacing) > 0 || p.Status.Groups != "" && p.Status.State.Active()
	waits := holdsUp && p.Count(members.Remaining) > 0 || p.Count(members.ToDeleteAfterOwners) > 0
	return waits && p.recheckTeardown()
}

// verify reads the pods that are to be deleted.
func (p *planner) verify() bool {
	n := p.Count(members.ToVerify)
	switch {
	case n == 0:
		return false
	case !p.Status.State.Active() || p.ListIsCheaper(n):
		return p.List()
	case p.Options.HasResources && slices.ContainsFunc(p.Table.First(members.ToVerify, n), func(r *members.Row) bool { return !r.Own }):
		return p.List() // with its possible owners
	}
	return p.Pick(&p.Reads.Get, members.ToVerify, members.Getting)
}

func (p *planner) deletePods() bool {
	flags := members.ToDelete
	if p.Count(members.ToDeleteAfterOwners) > 0 && (p.Call == members.Release || p.ownersAreGoing()) {
		flags |= members.ToDeleteAfterOwners
	}
	if p.Pick(&p.plan.Delete, flags, members.Deleting) {
		p.plan.Delete = p.withoutPodsThatWouldReturn(p.plan.Delete)
	}
	return len(p.plan.Delete) > 0
}

// podsLeft words what a teardown waits for before its last list, or returns "".
func (p *planner) podsLeft() string {
	s := &p.Status
	switch {
	case p.Count(members.Exiting) > 0:
		return "Waiting for the pods to exit, now that the outcome is reported."
	case p.ownersProblem() != "":
		return p.ownersProblem()
	case p.Count(members.Remaining) > 0:
		total := 0
		if s.State == lifecycle.Restarting || s.State == lifecycle.Aborting {
			total = p.Table.RecordedCreated()
		}
		return p.Table.Remaining().Describe(p.Options.Teardown, total, nil)
	case s.State.Active():
		return ""
	//safeguard:never wait for a launch
	case p.LaunchPending():
		return "Waiting for the launch to return."
	case p.Count(members.Unanswered) > 0:
		return fmt.Sprintf("Waiting to learn whether unanswered create requests (%d) took effect.", p.Count(members.Unanswered))
	case p.Count(members.HeldForInspection) > 0:
		return fmt.Sprintf("Pod %s is held for inspection until %s.", s.Pod, s.NotBefore.UTC().Format(time.RFC3339))
	case p.Count(members.Stopping) > 0:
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
	wait := members.RecheckAfter(last.Sub(notes.WaitingSince))
	if p.Count(members.ToDeleteAfterOwners) > 0 && !notes.List.ObjectsListed {
		last, wait = notes.List.At, max(p.objectRecheck(), lookSoon)
	}
	if due := last.Add(wait); p.Step.Listed { // a list that takes longer than the wait must not keep the step going
		p.WakeAt(timestamp.Latest(due, p.Now.Add(lookSoon)))
		return false
	}
	return p.Reached(last.Add(wait)) && p.List()
}

func (p *planner) objectRecheck() time.Duration {
	// The status may be from a replica whose clock is ahead, and then says that no time has passed.
	since := timestamp.Earliest(p.Status.Since.Time, p.Notes.FirstSeen)
	return min(max(p.Now.Sub(since)/3, minObjectRecheck), members.MaxRecheck)
}
