package plan

import (
	"fmt"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/origin"
)

// This file stops a pod in place that has its result and in which a proxy runs on. A delete would lose its log.

func (m *marker) markStop() {
	row := m.Row
	runsOn := row.HasResult() && !podstate.Exited(row.Pod) && !podstate.IsStopped(row.Pod)
	if !runsOn || m.Marks.Unwanted || !m.mayStop() {
		return
	}
	if m.obstacleToStop() != "" {
		m.Set(members.RunsOn, true)
	} else {
		m.Set(members.ToStop, true)
	}
}

// mayStop reports whether the pod's result is recorded, and it is the Steward's to stop.
func (m *marker) mayStop() bool {
	switch {
	case m.call != members.Sync, m.origin == origin.External, m.adoptedEnded:
		return false
	case m.state.Active():
		// A stopped pod has failed in Kueue's eyes, and the way to say that none will replace it holds for its whole group.
		//safeguard:always record before a stop
		return m.Row.IsSettled() && !podstate.InKueueGroup(m.Row.Pod)
	}
	return m.keepsFinishedPods() || m.keepsResultOf(m.Row)
}

// obstacleToStop says why the pod cannot be stopped, or returns "".
func (m *marker) obstacleToStop() string { return m.Rules.obstacleToStop(m.Table, m.Row) }

func (r Rules) obstacleToStop(table *members.Table, row *members.Row) string {
	if ref := controllerOf(row); ref != nil && !r.isJobsOwner(table, ref.UID) {
		return fmt.Sprintf("%s %s would run it again", ref.Kind, ref.Name)
	}
	return row.StopRefusal
}

func (p *planner) stopPods() bool {
	return p.Pick(&p.plan.Stop, members.ToStop, members.StoppingInPlace)
}

// runningOn words the pods that cannot be stopped, or returns "".
func (p *planner) runningOn() string {
	rows := p.Table.First(members.RunsOn, 1)
	if len(rows) == 0 {
		return ""
	}
	return fmt.Sprintf("Pod %s has finished, but a container runs on in it until the retention ends: %s",
		rows[0].Name, RulesOf(p.View).obstacleToStop(p.Table, rows[0]))
}
