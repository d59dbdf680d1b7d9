// Package core joins the pure parts of the Steward, in their one order: the table is reviewed,
// a verdict is sought, calls are planned, and what they have come to is recorded.
package core

import (
	"time"

	"github.com/podsteward/podsteward/internal/core/decide"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/core/plan"
)

// Input is a view of a job, with the spec's policies.
type Input struct {
	members.View
	Matching members.Policy
	Retrying decide.Policy
}

// Rules is what the table was last reviewed by.
type Rules struct {
	decide decide.Rules
	plan   plan.Rules
}

// Move is the next thing to do for a job. It holds one kind of work, and one with none ends the step.
type Move struct {
	members.Reads
	decide.Decision
	plan.Plan
	// Wake counts only in a step's last move.
	Wake time.Time
}

// Idle reports whether there is nothing to do.
func (m *Move) Idle() bool {
	decides, plans := m.CallsHooks() || m.Status != nil, m.Acts() || m.AskAgain
	return !m.Any() && !decides && !plans
}

// Follow gives the table the status and the spec.
func (in *Input) Follow() {
	matching, retrying := in.Matching, in.Retrying
	sameGang := in.Spec.Suspend && in.Spec.Members == int(in.Status.Members) && in.HasShapeOfSpec()
	if in.TakesResults() && in.AsksForRestart() && !sameGang {
		// The spec speaks of other pods. These have succeeded only if all of them have.
		matching.Deciders, matching.Containers, matching.Groups, retrying.OnIssue = nil, nil, nil, nil
	}
	if !in.Layout().ResizesTo(in.Spec.Groups) || in.Spec.Err != nil {
		matching.Groups = nil
	}
	if in.Options.ObserveOnly {
		retrying.OnIssue = nil
	}
	matching.FromSpec, matching.Judges, matching.ReadsEvents = in.Call == members.Sync, in.Judges(), in.Options.HasEvents
	matching.Respond, matching.RestartsAnyway = retrying.Responder(&in.View), retrying.RestartsAnyway(&in.View)
	in.Table.Follow(in.Status, matching)
}

// Review brings the table's marks up to date. It visits every row only if the rules are not the last ones.
func (in *Input) Review(last *Rules) {
	rules := Rules{decide.RulesOf(&in.View, in.Retrying), plan.RulesOf(&in.View)}
	if rules != *last {
		*last = rules
		in.Table.TouchAll()
	}
	in.Table.Review(in.Clock, func(row *members.Marker) {
		rules.decide.Mark(row)
		rules.plan.Mark(row)
	})
}

// Next returns the next move. It changes nothing.
func (in *Input) Next() Move {
	move := in.next(&in.View)
	if move.Cleared {
		view, notes := in.View, *in.Notes
		view.Notes, notes.Cleared = &notes, true
		move = in.next(&view)
		move.Cleared = true
	}
	if move.Err == nil && in.Call == members.Sync {
		move.Err = in.SpecErr()
	}
	return move
}

func (in *Input) next(view *members.View) (move Move) {
	pass := &members.Pass{View: view, Wake: view.Table.NextDeadline()}
	idle := func() bool {
		move.Reads = pass.Reads
		return move.Idle() && !move.Cleared
	}
	if move.Decision = decide.Next(pass, in.Retrying); idle() {
		if move.Plan = plan.Next(pass); idle() {
			move.Decision = decide.Settle(pass, in.Retrying, move.Decision)
		}
	}
	move.Reads, move.Wake = pass.Reads, pass.Wake
	return move
}
