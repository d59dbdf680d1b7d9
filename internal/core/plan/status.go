package plan

import (
	"cmp"
	"fmt"
	"time"

	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/statusformat"
	"github.com/podsteward/podsteward/lifecycle"
)

const (
	// writeInterval spaces the status writes that decide nothing.
	writeInterval = time.Second
	// staleSpecWait is how long a lower revision may last before the status says so.
	staleSpecWait = time.Minute
)

// apply returns status after events. An event that is refused leaves the step with its error.
func (p *planner) apply(status lifecycle.Status, events ...lifecycle.Event) lifecycle.Status {
	for _, event := range events {
		var err error
		if status, err = lifecycle.Transition(status, event, p.Now, cmp.Or(p.Step.NewID, "unused")); err != nil {
			p.plan.Err = cmp.Or(p.plan.Err, err)
			return p.Status
		}
	}
	return status
}

// write plans to store next, with what the job's features need recorded, unless that changes nothing.
func (p *planner) write(next lifecycle.Status) bool {
	if next.State == "" {
		return false
	}
	if next = p.withFeatures(next); next == p.Status {
		return false
	}
	p.plan.Status = &next
	return true
}

// recordFeatures writes what a feature needs in the status before anything is done for it.
func (p *planner) recordFeatures() bool { return p.write(p.Status) }

func (p *planner) withFeatures(s lifecycle.Status) lifecycle.Status {
	// A run that ended before the hook was configured is not delivered.
	s.OutcomeUndelivered = s.OutcomeUndelivered || p.Options.HasOutcome && !s.State.Terminal()
	if p.hasCurrentSpec() && s.State.Outcome() == "" {
		if p.Spec.Deadline > 0 && s.DeadlineStart.IsZero() {
			s.DeadlineStart = s.Since
		}
		if p.Spec.TrackPods || p.Spec.GatedStart {
			s.Version = statusformat.V2 // an older replica would leave our finalizers and gates on
		}
	}
	if s.PodOrigin != origin.Created || !s.DeadlineStart.IsZero() || s.OutcomeUndelivered || s.Replacements != "" {
		s.Version = statusformat.V2
	}
	return s
}

// block records what the job waits for, "" for nothing. A failure in this step comes first.
func (p *planner) block(message string) bool {
	return p.writePaced(p.withBlocked(p.Status, message))
}

func (p *planner) withBlocked(s lifecycle.Status, message string) lifecycle.Status {
	// A failure that lasts names now one pod and now another, and each write wakes the job for another try.
	justSaid := p.Step.Failure != "" && s.Blocked != "" && p.Now.Before(p.Notes.FailureWrittenAt.Add(recheck))
	if message = cmp.Or(p.Step.Failure, message); message == s.Blocked || s.State == "" || justSaid {
		return s
	}
	return p.apply(s, lifecycle.Block{Submission: s.Submission, State: s.State, Message: message})
}

// writePaced is write at most once in writeInterval, so that a stream of pod events costs few writes.
func (p *planner) writePaced(next lifecycle.Status) bool {
	if next == p.Status || !p.mayWrite() {
		return false
	}
	p.plan.Paced = true
	return p.write(next)
}

func (p *planner) mayWrite() bool { return p.reached(p.Notes.WrittenAt.Add(writeInterval)) }

// blockOnSpec records why the spec is not followed, if it is not. A lower revision says nothing
// at first, since it most likely comes from a cache that is about to catch up.
func (p *planner) blockOnSpec() bool {
	if problem := p.specProblem(); problem != "" || !p.HasStaleSpec() {
		return p.block(problem)
	}
	return p.reached(p.Notes.StaleSince.Add(staleSpecWait)) && p.block(fmt.Sprintf(
		"Spec.Revision is below the recorded %d, so the spec is not followed. Raise it to at least that, or call Steward.Abort.", p.Status.Revision))
}

// specProblem words a spec that cannot be followed, or returns "".
func (p *planner) specProblem() string {
	if err := cmp.Or(p.plan.Err, p.specErr()); err != nil {
		return "The spec cannot be followed: " + err.Error()
	}
	return ""
}
