package plan

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/timestamp"
)

// maxHold is how long our finalizer keeps a terminating pod whose result cannot be recorded.
const maxHold = time.Minute

func (m *marker) markTracking() {
	row := m.Row
	if m.call == members.Observe || !row.IsTracked() {
		return
	}
	if m.state == "" && m.call == members.Sync && !row.Terminating() {
		return // the job may yet be adopted
	}
	// A decision or a replacement is the record of a pod that did not finish.
	//safeguard:always record before release
	recorded := !m.state.Active() || row.Member < 0 || row.IsSettled()
	if recorded || !m.tracks {
		m.Set(members.ToRelease, true)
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
		m.Set(members.ToRelease, m.Reached(from.Add(maxHold)))
	}
}

// releasePods takes the tracking finalizer off pods that no longer need it.
func (p *planner) releasePods() bool {
	return p.Pick(&p.plan.Release, members.ToRelease, members.Releasing)
}

// releaseWithoutSpec plans for a job that the caller no longer knows.
func (p *planner) releaseWithoutSpec() {
	_ = p.deletePods() || p.releasePods() || p.verify() || p.ReadPods()
}

// Overdue returns the pods to release while the status cannot be read, as it has not been since that time,
// and when more will be due. No finalizer of ours holds up a drain for good.
func Overdue(pods []*corev1.Pod, clock members.Clock, since time.Time) (due []*corev1.Pod, wake time.Time) {
	for _, pod := range pods {
		if !podstate.IsTracked(pod) || pod.DeletionTimestamp == nil {
			continue
		}
		began := pod.DeletionTimestamp.Add(-time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second)
		if at := timestamp.Latest(since, clock.Local(began)).Add(maxHold); clock.Now.Before(at) {
			wake = timestamp.Earliest(wake, at)
		} else {
			due = append(due, pod)
		}
	}
	return due, wake
}
