package plan

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/memberset"
	"github.com/podsteward/podsteward/lifecycle"
)

// mergeDelay is how long progress waits for more, with Options.MergeWrites.
const mergeDelay = 2 * time.Second

// Unrecorded are the flags of members of which this process knows more than the status.
const Unrecorded = members.ToRecordCreated | members.ToRecordFinished | members.ToRecordLifted

func (m *marker) markProgress() {
	row := m.row
	m.set(members.Present, row.Present())
	if row.Pod != nil && m.table.IsCurrent(row) && (row.Member >= 0 || !row.Own) {
		m.set(members.Started, row.Pod.Status.Phase == corev1.PodRunning || row.Pod.Status.Phase == corev1.PodSucceeded)
	}
	if row.Member < 0 {
		return
	}
	m.set(members.Completed, row.Presence == members.Watched && !row.NeedsLiveRead && !row.Terminating() && podstate.Finished(row.Pod))
	if m.state.Active() {
		m.set(members.Deciding, !row.Follower && !row.Known.Finished)
		m.set(members.ToRecordCreated, row.Known.Created && !row.Recorded.Created)
		m.set(members.ToRecordFinished, row.Known.Finished && !row.Recorded.Finished)
		m.set(members.ToRecordLifted, row.Known.Lifted && !row.Recorded.Lifted && m.recordsLifts)
	}
}

// recordProgress writes how far the submission has come, and what it waits for.
func (p *planner) recordProgress(blocked string) bool {
	s := &p.Status
	starts := s.State == lifecycle.Pending && p.count(members.Started) > 0
	urgent := starts || p.refused() && s.CreateRefusedSince.IsZero() || p.createsAreUrgent()
	if !urgent {
		other := p.withBlocked(p.withoutRecovery(*s), blocked) != *s
		if !other && (p.count(Unrecorded) == 0 || p.Options.MergeWrites && !p.reached(p.Notes.UnrecordedSince.Add(mergeDelay))) {
			return false
		}
		if !p.mayWrite() {
			return false
		}
	}
	next := p.withoutRecovery(p.withProgress())
	if starts {
		next = p.apply(next, lifecycle.Report{Submission: s.Submission, State: lifecycle.Running})
	}
	p.plan.Paced = !urgent
	return p.write(p.withBlocked(next, blocked))
}

// createsAreUrgent reports whether pods that were created or lifted are recorded at once.
// Replacements come one by one as the old pods go, so those are paced.
func (p *planner) createsAreUrgent() bool {
	if p.count(members.ToRecordCreated|members.ToRecordLifted) == 0 || p.Status.Replacements != "" {
		return false
	}
	return !p.Options.MergeWrites || p.count(members.ToRecordCreated) > 0 && p.count(members.ToCreate|members.ToLift) > 0
}

// withProgress returns the status with all that this process knows of the members.
func (p *planner) withProgress() lifecycle.Status {
	s := p.Status
	created := p.indexes(members.ToRecordCreated)
	next := p.apply(s, lifecycle.Progress{
		Submission: s.Submission, Created: created, Finished: p.indexes(members.ToRecordFinished), CreateRefused: p.refused(),
	})
	if p.gangIsPartial() && !s.CreateRefusedSince.IsZero() {
		next.CreateRefusedSince = s.CreateRefusedSince // pods that it will give back are no progress
	}
	next.GateLifted = editSet(next.GateLifted, p.indexes(members.ToRecordLifted), (*memberset.Set).Add)
	return p.withoutBackoffs(next, created)
}

func (p *planner) indexes(flag members.Flags) []int {
	return indexesOf(p.Table.First(flag, p.count(flag)))
}

func indexesOf(rows []*members.Row) []int {
	indexes := make([]int, len(rows))
	for i, row := range rows {
		indexes[i] = row.Member
	}
	return indexes
}

func editSet(stored lifecycle.MemberSet, indexes []int, edit func(*memberset.Set, int)) lifecycle.MemberSet {
	if len(indexes) == 0 {
		return stored
	}
	set, _ := memberset.Parse(string(stored), lifecycle.MaxMembers) // the status is valid
	for _, index := range indexes {
		edit(&set, index)
	}
	return lifecycle.MemberSet(set.String())
}
