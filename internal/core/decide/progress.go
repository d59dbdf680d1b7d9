package decide

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/core/ledger"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/lifecycle"
)

// mergeDelay is how long progress waits for more, with Options.MergeWrites.
const mergeDelay = 2 * time.Second

func (m *marker) markProgress() {
	row := m.Row
	stray := row.Member < 0 && row.Own
	if row.Pod != nil && m.Table.IsCurrent(row) && !stray {
		m.Set(members.Started, row.Pod.Status.Phase == corev1.PodRunning || row.Pod.Status.Phase == corev1.PodSucceeded)
	}
	if row.Member < 0 || !m.active {
		return
	}
	deciding := !row.Follower && !row.Known.Finished && !row.HasEnded()
	m.Set(members.Deciding, deciding)
	m.Set(members.Replaced, row.IsReplaced() && !row.Known.Finished && !row.HasEnded())
	m.Set(members.Working, deciding && !row.AwaitsExitEvents() && !row.PassedOver())
	m.Set(members.ToRecordCreated, row.Known.Created && !row.Recorded.Created)
	// A group that has succeeded keeps no epochs, so a replica that was away cannot tell that its pod was superseded.
	m.Set(members.ToRecordFinished, row.Known.Finished && !row.IsSettled())
	m.Set(members.ToRecordLifted, row.Known.Lifted && !row.Recorded.Lifted)
}

// recordProgress writes how far the submission has come, and what it waits for.
func (d *decider) recordProgress(waitsFor string) bool {
	var ops []ledger.Op
	if d.Status.Recoveries > 0 && !d.hasProblem() {
		ops = append(ops, ledger.Recovery{})
	}
	ops = append(ops, d.blocked(waitsFor))
	switch {
	case d.Status.State == lifecycle.Pending && d.Count(members.Started) > 0:
		ops = append(ops, ledger.Start{})
	case d.Refused() && d.Status.CreateRefusedSince.IsZero(), d.CreatesAreUrgent():
	case (d.changes(ops...) || d.progressIsDue()) && d.mayWrite():
		d.decision.Paced = true
	default:
		return false
	}
	return d.recordWithProgress(ops...)
}

// recordBeforeRelease writes progress at once if a result would otherwise go with its pod, whose finalizer is overdue.
func (d *decider) recordBeforeRelease() bool {
	if !d.TakesResults() || d.Count(members.ToRecordFinished) == 0 {
		return false
	}
	isUnrecorded := func(r *members.Row) bool { return d.Table.Has(r, members.ToRecordFinished) }
	return slices.ContainsFunc(d.Table.All(members.ToRelease), isUnrecorded) && d.recordWithProgress()
}

func (d *decider) progressIsDue() bool {
	return d.Count(members.Unrecorded) > 0 && (!d.Options.MergeWrites || d.Reached(d.Notes.UnrecordedSince.Add(mergeDelay)))
}

func (d *decider) recordWithProgress(ops ...ledger.Op) bool {
	return d.record(append(d.progress(), ops...)...)
}

// progress returns all that this process knows of the members, and the status does not.
func (d *decider) progress() []ledger.Op {
	if !d.Status.State.Active() {
		return nil
	}
	progress := ledger.Progress{
		Created: d.indexes(members.ToRecordCreated), Lifted: d.indexes(members.ToRecordLifted), Finished: d.indexes(members.ToRecordFinished),
		CreateRefused: d.Refused(),
	}
	for _, row := range d.Table.First(members.ToRecordFinished, len(progress.Finished)) {
		if row.Tolerated != nil {
			progress.Tolerated = append(progress.Tolerated, d.logged(row, *row.Tolerated))
		}
	}
	if since := d.Status.CreateRefusedSince; !since.IsZero() && d.GangIsPartial() {
		return []ledger.Op{progress, ledger.Refused{Since: since.Time}} // pods that it will give back are no progress
	}
	return []ledger.Op{progress}
}

func (d *decider) indexes(flag members.Flags) (indexes []int) {
	for _, row := range d.Table.All(flag) {
		indexes = append(indexes, row.Member)
	}
	return indexes
}
