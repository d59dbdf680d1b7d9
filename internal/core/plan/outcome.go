package plan

// deliver gives an ended run's status to the outcome hook, and records that it has had it.
func (p *planner) deliver() bool {
	next := p.Status
	switch {
	case !next.OutcomeUndelivered || !next.State.Terminal():
		return false
	case p.Notes.Delivered:
		next.OutcomeUndelivered, next.Blocked = false, ""
		return p.write(next)
	}
	p.plan.Deliver = p.Options.HasOutcome && p.may(Delivering)
	return p.plan.Deliver
}

// outcomeProblem words an outcome that cannot be delivered, or returns "".
func (p *planner) outcomeProblem() string {
	if p.Status.OutcomeUndelivered && !p.Options.HasOutcome {
		return "The outcome has yet to be delivered, and this controller has no Hooks.Outcome."
	}
	return ""
}
