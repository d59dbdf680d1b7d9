package plan

import "github.com/podsteward/podsteward/internal/core/members"

// run plans for a submission that is active, and is what the spec asks for.
func (p *planner) run() {
	if p.AwaitsEarlierPods() {
		p.clearTheWay()
		return
	}
	switch p.Left = p.runningOn(); {
	case p.cleanUp(): // first, or a large job's start would put it off for minutes
	case p.MustDecide():
	case p.liftGates(), p.createPods(), p.askAgain():
	}
}

// clearTheWay removes what an earlier submission has left.
func (p *planner) clearTheWay() {
	left, gone := p.remove(true)
	switch p.plan.Cleared = gone; left {
	case "":
	case p.Status.Blocked, confirming:
		p.Left = p.Status.Blocked // the list is unfinished, and there is nothing new to say
	default:
		p.Left = "Waiting for an earlier submission: " + left
	}
}

// freeChosenID removes, before a job's first record, the leftover pods that have the ID which its spec chose.
func (p *planner) freeChosenID() bool {
	if p.Count(members.Remaining) == 0 || p.Count(members.Unaccounted) > 0 {
		return false
	}
	return p.cleanUp() || p.recheckTeardown()
}
