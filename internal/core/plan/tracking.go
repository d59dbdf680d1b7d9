package plan

import (
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/timestamp"
)

// maxHold is how long our finalizer keeps a terminating pod whose result cannot be recorded.
const maxHold = time.Minute

func (m *marker) markTracking() {
	row := m.row
	if m.call == Observe || !row.IsTracked() {
		return
	}
	if m.state == "" && m.call == Sync && !row.Terminating() {
		return // the job may yet be adopted
	}
	// A decision or a replacement is the record of a pod that did not finish.
	recorded := !m.state.Active() || row.Member < 0 || row.Recorded.Finished
	if recorded || !m.tracks {
		m.set(members.ToRelease, true)
		return
	}
	// A verdict that waits for a deadline of its own will come.
	waits := !members.IsDue(row.Issue) && row.Issue.Deadline.After(m.Server())
	if row.Terminating() && !waits {
		from := row.TerminatingSince
		if row.Hooks != nil && row.Hooks.DueSince.After(from) {
			from = row.Hooks.DueSince
		}
		if exit := podstate.LastExit(row.Pod); row.Known.Finished && !podstate.Finished(row.Pod) && podstate.Exited(row.Pod) {
			from = timestamp.Latest(from, m.Local(podstate.FinalPhaseDeadline(row.Pod, exit))) // only then was the exit believed
		}
		m.set(members.ToRelease, m.reached(from.Add(maxHold)))
	}
}

// releasePods takes the tracking finalizer off pods that no longer need it.
func (p *planner) releasePods() bool { return p.pick(&p.plan.Release, members.ToRelease, Releasing) }

// releaseWithoutSpec plans for a job that the caller no longer knows.
func (p *planner) releaseWithoutSpec() {
	_ = p.deletePods() || p.releasePods() || p.verify() || p.readPods()
}
