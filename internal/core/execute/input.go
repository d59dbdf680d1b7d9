package execute

import (
	"cmp"
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/core/plan"
	"github.com/podsteward/podsteward/lifecycle"
)

// This file brings the table and the notes up to date for the next plan.

// stage is a stretch of a job's life in which the same pods are wanted.
type stage struct {
	incarnation, submission string
	run                     int32
	state                   lifecycle.State // Running counts as Pending
}

func stageOf(status *lifecycle.Status) stage {
	s := stage{status.Incarnation, status.Submission, status.Run, status.State}
	if s.state.Active() {
		s.state = lifecycle.Pending
	}
	return s
}

// follow gives the table the status and the spec.
func (s *step) follow() {
	policy := s.request.Policy
	policy.FromSpec, policy.Judges = s.input.Call == plan.Sync, s.input.Judges()
	policy.ReadsEvents, policy.Budget = s.config.Plan.HasEvents, s.input.Spec.Budget
	if s.config.Plan.ObserveOnly {
		policy.OnIssue = nil
	}
	s.state.table.Follow(s.input.Status, policy)
	if now := stageOf(&s.input.Status); now != s.state.stage {
		s.state.stage, s.state.notes = now, plan.Notes{}
	}
}

// keepFirstList lets the list that allowed a job's first record also clear the way for its first pod, if that was just now.
func (s *step) keepFirstList() {
	if list := s.state.notes.List; s.now().Sub(list.At) <= stepTime {
		s.state.stage, s.state.notes = stageOf(&s.input.Status), plan.Notes{List: list}
	}
}

func (s *step) nextPlan() plan.Plan {
	in, table, notes := &s.input, s.state.table, &s.state.notes
	in.Clock = s.clock.moment()
	if l := s.state.launch; l != nil && !in.Now.Before(in.Status.LaunchDeadline.Time) {
		in.Launch = l.progress() // it may have returned in time, during a slow call
	}
	s.follow()
	if rules := in.Rules(); rules != s.state.rules {
		s.state.rules = rules
		table.TouchAll()
	}
	table.Review(in.Clock, s.state.rules.Mark)

	since(&notes.WaitingSince, in.Now, !in.Status.State.Active() || table.Count(members.Remaining) > 0)
	since(&notes.UnrecordedSince, in.Now, table.Count(plan.Unrecorded) > 0)
	since(&notes.StaleSince, in.Now, in.HasStaleSpec())
	notes.Finalized = notes.Finalized && table.Count(members.Remaining) == 0
	if table.Count(members.Recoverable) == 0 {
		notes.Recovery = plan.RecoveryAttempt{}
	}
	// Reads go stale, so what they were for is never left to the next step.
	in.Step.OutOfTime = s.budget.spent() && !s.justRead
	s.chooseIDs()

	p := plan.Next(in)
	if s.budget.spent() && p.Reads() {
		p = s.limitLateReads(p)
	}
	notes.Cleared = notes.Cleared || p.Cleared
	return p
}

// limitLateReads plans again if p's reads could keep a step going whose budget is spent.
func (s *step) limitLateReads(p plan.Plan) plan.Plan {
	switch s.lateReads++; {
	case s.state.table.Count(plan.Unread|members.ToVerify) > 0:
		s.input.Step.OutOfTime = true // these may take many steps
	case s.lateReads > maxLateReads:
		s.input.Step.Stopped, s.wake = s.input.Step.Stopped|plan.Getting|plan.Listing, s.now()
	default:
		return p
	}
	return plan.Next(&s.input)
}

// since keeps in start the time from which a condition has held.
func since(start *time.Time, now time.Time, holds bool) {
	if !holds {
		*start = time.Time{}
	} else if start.IsZero() {
		*start = now
	}
}

func (s *step) chooseIDs() {
	in := &s.input
	if state := in.Status.State; state != "" && state != lifecycle.Restarting || in.Call != plan.Sync {
		return
	}
	// A run that was read from a placeholder can still be aborted once it has started.
	in.Step.NewID = cmp.Or(in.Placeholder.Incarnation, s.config.NewID())
	if choose := s.request.SubmissionID; choose != nil && in.Spec.Err == nil {
		in.Step.ChosenID = choose(int(in.Status.Attempt) + 1)
	}
}
