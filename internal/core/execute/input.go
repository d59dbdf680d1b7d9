package execute

import (
	"cmp"
	"time"

	"github.com/podsteward/podsteward/internal/core"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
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
	s.input.Follow()
	if now := stageOf(&s.input.Status); now != s.state.stage {
		s.state.stage, s.state.notes = now, members.Notes{}
	}
}

// keepFirstList lets the list that allowed a job's first record also clear the way for its first pod, if that was just now.
func (s *step) keepFirstList() {
	if list := s.state.notes.List; s.now().Sub(list.At) <= stepTime {
		s.state.stage, s.state.notes = stageOf(&s.input.Status), members.Notes{List: list}
	}
}

func (s *step) nextMove() core.Move {
	in, table, notes := &s.input, s.state.table, &s.state.notes
	in.Clock = s.clock.moment()
	if l := s.state.launch; l != nil && !in.Now.Before(in.Status.LaunchDeadline.Time) {
		in.Launch = l.progress() // it may have returned in time, during a slow call
	}
	s.follow()
	s.chooseIDs()
	in.Review(&s.state.rules)

	notes.FirstSeen = cmp.Or(notes.FirstSeen, in.Now)
	since(&notes.WaitingSince, in.Now, !in.Status.State.Active() || table.Count(members.Remaining) > 0)
	since(&notes.UnrecordedSince, in.Now, table.Count(members.Unrecorded) > 0)
	since(&notes.StaleSince, in.Now, in.HasStaleSpec())
	notes.Finalized = notes.Finalized && table.Count(members.Remaining) == 0
	if notes.Refusal.Invalid && notes.Refusal.Revision != in.Spec.Revision {
		notes.Refusal = members.Refusal{} // the failure was never written, and the spec may have been corrected
	}
	if table.Count(members.Recoverable) == 0 {
		notes.Recovery = members.RecoveryAttempt{}
	}
	// Reads go stale, so what they were for is never left to the next step.
	in.Step.OutOfTime = s.budget.spent() && !s.justRead

	p := in.Next()
	if s.budget.spent() && p.Any() {
		p = s.limitLateReads(p)
	}
	notes.Cleared = notes.Cleared || p.Cleared
	return p
}

// limitLateReads plans again if p's reads could keep a step going whose budget is spent.
func (s *step) limitLateReads(p core.Move) core.Move {
	switch s.lateReads++; {
	case s.state.table.Count(members.Unread|members.ToVerify) > 0:
		s.input.Step.OutOfTime = true // these may take many steps
	case s.lateReads > maxLateReads:
		s.input.Step.Stopped, s.wake = s.input.Step.Stopped|members.Getting|members.Listing, s.now()
	default:
		return p
	}
	return s.input.Next()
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
	if in.Status.PodOrigin == origin.Launched && in.Status.LaunchDeadline.IsZero() {
		in.Step.Token = cmp.Or(s.state.claim, in.Step.Token, lifecycle.NewID()) // replicas must differ, even with Options.NewID
	}
	in.Claim, in.Step.ChosenID = s.state.claim, ""
	if state := in.Status.State; state != "" && state != lifecycle.Restarting || in.Call != members.Sync {
		return
	}
	// A run that was read from a placeholder can still be aborted once it has started.
	in.Step.NewID = cmp.Or(in.Placeholder.Incarnation, s.config.NewID())
	if choose := s.request.SubmissionID; choose != nil && in.Spec.Err == nil {
		in.Step.ChosenID = choose(int(in.Status.Attempt) + 1)
	}
}
