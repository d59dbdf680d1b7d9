package plan

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/origin"
)

// This file stops a pod in place that has its result and in which a proxy runs on. A delete would lose its log.

func (m *marker) markStop() {
	row := m.row
	runsOn := row.Present() && row.Exited && !row.Terminating() && !podstate.Exited(row.Pod) && !podstate.IsStopped(row.Pod)
	if !runsOn || m.marks.Unwanted || !m.mayStop() {
		return
	}
	if m.obstacleToStop() != "" {
		m.set(members.RunsOn, true)
	} else {
		m.set(members.ToStop, true)
	}
}

// mayStop reports whether the pod's result is recorded, and it is the Steward's to stop.
func (m *marker) mayStop() bool {
	switch {
	case m.call != Sync, m.origin == origin.External, m.adoptedEnded:
		return false
	case m.state.Active():
		// A stopped pod has failed in Kueue's eyes, and the way to say that none will replace it holds for its whole group.
		return m.row.Recorded.Finished && !podstate.InKueueGroup(m.row.Pod)
	}
	return m.keepsFinishedPods()
}

// obstacleToStop says why the pod cannot be stopped, or returns "".
func (m *marker) obstacleToStop() string { return m.Rules.obstacleToStop(m.table, m.row) }

func (r Rules) obstacleToStop(table *members.Table, row *members.Row) string {
	if ref := metav1.GetControllerOfNoCopy(row.Pod); ref != nil && !row.Own && ref.Kind != "Pod" && !r.isJobsOwner(table, ref.UID) {
		return fmt.Sprintf("%s %s would run it again", ref.Kind, ref.Name)
	}
	return row.StopRefusal
}

func (p *planner) stopPods() bool { return p.pick(&p.plan.Stop, members.ToStop, StoppingInPlace) }

// runningOn words the pods that cannot be stopped, or returns "".
func (p *planner) runningOn() string {
	rows := p.Table.First(members.RunsOn, 1)
	if len(rows) == 0 {
		return ""
	}
	return fmt.Sprintf("Pod %s has finished, but a container runs on in it until the retention ends: %s",
		rows[0].Name, p.Rules().obstacleToStop(p.Table, rows[0]))
}
