package plan

import (
	"slices"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/podstate"
)

func (m *marker) markGate() {
	row := m.Row
	if over := row.Known.Finished || row.HasEnded(); over || !m.createsPods() || !row.Known.Created {
		return
	}
	switch {
	case !row.Present() || row.Terminating() || row.NeedsLiveRead:
		m.Set(members.Lost, true)
	case !podstate.HasGate(row.Pod):
	//safeguard:never no lift for a late create
	case row.Recorded.Lifted:
		m.Set(members.ToRead, true) // the informer is behind, or this is a late create
	default:
		m.Set(members.ToLift, true)
		//safeguard:always a whole slice before the lift
		mayGo := row.Peers().Whole || !row.InSlice() && row.Replaced.Epoch > 0
		m.Set(members.ToLiftAlone, mayGo && row.Recorded.Created)
	}
}

// liftGates lets a gang go once the status has a pod for each of its members that is not held back. The groups of which
// nothing was let go are one gang. In the others, a slice or a replacement waits for no other.
func (p *planner) liftGates() bool {
	if !p.Spec.GatedStart || p.Count(members.ToLift) == 0 {
		return p.Pick(&p.plan.Lift, members.ToLift, members.Lifting)
	}
	groups := p.Table.Groups()
	lacksPods := func(g *members.Group) bool { return g.Count(members.NotWhole) > 0 }
	//safeguard:always whole gang before the lift
	firstIsWhole := !slices.ContainsFunc(groups, func(g *members.Group) bool { return !g.LetGo && lacksPods(g) })
	var rows []*members.Row
	for _, g := range groups {
		flags := members.ToLiftAlone
		switch {
		case !g.LetGo && !firstIsWhole:
			continue
		case !g.LetGo || !lacksPods(g):
			flags = members.ToLift
		}
		rows = append(rows, p.Table.NextIn(g.Span, flags, p.Step.Batch-len(rows))...)
	}
	if len(rows) > 0 && p.May(members.Lifting) {
		p.plan.Lift = rows
	}
	return len(p.plan.Lift) > 0
}
