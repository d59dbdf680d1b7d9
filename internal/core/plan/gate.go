package plan

import (
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/podstate"
)

func (m *marker) markGate() {
	row := m.Row
	if !m.createsPods() || !row.Known.Created || row.Known.Finished {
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
		m.Set(members.ToLiftAlone, row.Replaced.Epoch > 0 && row.Recorded.Created)
	}
}

// liftGates lets the gang go once the status has a pod for every member that is not held back.
// In a gang that has started, a replacement waits for no other.
func (p *planner) liftGates() bool {
	//safeguard:always whole gang before the lift
	whole := p.Count(members.Missing|members.Lost|members.ToRecordCreated|members.Replaceable) == 0
	if whole || !p.Spec.GatedStart {
		return p.Pick(&p.plan.Lift, members.ToLift, members.Lifting)
	}
	return p.Status.GateLifted != "" && p.Pick(&p.plan.Lift, members.ToLiftAlone, members.Lifting)
}
