package members

import (
	"github.com/podsteward/podsteward/internal/layout"
	"github.com/podsteward/podsteward/internal/memberset"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/replacements"
	"github.com/podsteward/podsteward/lifecycle"
)

// This file takes in the status.

// Follow brings the table in line with a valid status and with the spec.
func (t *Table) Follow(status lifecycle.Status, policy Policy) {
	if t.hollow = t.hollow && t.needsNoRows(&status, policy); t.hollow {
		status = lifecycle.Status{}
	}
	old, oldPolicy, groups := t.status, t.policy, t.layout
	if t.policy = policy; status.Groups != old.Groups || status.Members != old.Members {
		groups = layout.Read(status.Groups, status.Members)
	}
	learnsMemberOf := status.PodOrigin != origin.Created && policy.FromSpec && !oldPolicy.FromSpec
	if shapeOf(&status) != shapeOf(&old) || !groups.HasShapeOf(t.layout) || learnsMemberOf {
		t.rebuild(status)
		old = lifecycle.Status{}
	} else if !policy.judgesAs(oldPolicy) {
		t.resetVerdict()
	}
	t.status, t.layout = status, groups
	t.followSlots(&old)
	if status.RecentFailures != old.RecentFailures {
		t.failures = status.RecentFailures.All()
	}
}

// needsNoRows reports whether the job is at rest and has no pod, so that a step need not pay for its size.
func (t *Table) needsNoRows(status *lifecycle.Status, policy Policy) bool {
	isDone := status.State.Terminal() && !status.OutcomeUndelivered
	atRest := status.State == "" || status.State == lifecycle.Suspended || isDone
	knowsNoPod := t.Learned == 0 && len(t.others) == 0
	return atRest && policy.FromSpec && knowsNoPod
}

func (t *Table) followSlots(old *lifecycle.Status) {
	status := &t.status
	if t.followSet(status.Created, old.Created, &t.created, func(p *Progress) *bool { return &p.Created }) != nil {
		t.createdCount = t.created.Len()
	}
	if t.followSet(status.GateLifted, old.GateLifted, &t.lifted, func(p *Progress) *bool { return &p.Lifted }) != nil {
		for _, g := range t.groups {
			g.LetGo = t.lifted.Count(g.Span) > 0
		}
	}
	if t.followSet(status.Failed, old.Failed, &t.failed, func(p *Progress) *bool { return &p.Failed }) != nil {
		for _, g := range t.groups {
			g.Failures = t.failed.Count(g.Span)
		}
	}
	var slice memberset.Span
	for _, r := range t.followSet(status.Finished, old.Finished, &t.finished, func(p *Progress) *bool { return &p.Finished }) {
		if !slice.Has(r.Member) {
			slice = r.Slice()
			t.followEnd(slice)
		}
	}
	t.followGroups()
	if status.Replacements != old.Replacements {
		t.followReplacements()
	}
}

// shape is the part of a status that says which pods are which members.
type shape struct {
	incarnation, submission, origin string
}

func shapeOf(s *lifecycle.Status) shape {
	return shape{s.Incarnation, s.Submission, s.PodOrigin}
}

// followSet returns the members that have joined or left a set.
func (t *Table) followSet(text, oldText lifecycle.MemberSet, held *memberset.Set, field func(*Progress) *bool) (changed []*Row) {
	if text == oldText {
		return nil
	}
	set := memberset.Read(text)
	for member := range set.Differences(*held) {
		r := t.rows[member]
		*field(&r.Recorded), *field(&r.Known) = set.Has(member), set.Has(member)
		r.Verified = false // a read from before the record cannot show that the pod is another
		changed = append(changed, r)
	}
	t.touchEach(changed)
	*held = set
	return changed
}

// followReplacements starts a new row for each member whose epoch has risen.
func (t *Table) followReplacements() {
	histories := replacements.Read(t.status.Replacements)
	for _, member := range histories.Differences(t.histories) {
		r, entry := t.rows[member], histories.At(member)
		if entry.Epoch > r.Replaced.Epoch {
			t.nextEpoch(r, entry)
		}
		entry.Epoch = r.Replaced.Epoch // the status forgets that of a slice which has ended
		r.Replaced = entry
		t.touch(r)
	}
	t.histories = histories
}

func (t *Table) nextEpoch(r *Row, entry replacements.Entry) {
	old := *r
	*r = Row{
		Name: t.podName(r, entry.Epoch), Member: r.Member, Group: r.Group, Follower: r.Follower, Replaced: entry,
		slot: r, formers: r.formers, ended: r.ended, id: r.id, dirty: r.dirty, blocker: r.blocker, queued: r.queued, reviewAt: r.reviewAt,
	}
	r.Recorded, r.Known = old.Recorded, old.Recorded
	t.touch(r)
	t.refile(&old)
	if early := t.others[r.Name]; early != nil {
		moved := *early
		t.drop(early)
		t.refile(&moved)
	}
	// The informer may never have shown the pod that this one must wait for.
	previous := t.podName(r, entry.Epoch-1)
	knownGone := previous == old.Name && old.Presence == Gone && !old.MayHaveSuccessor
	added := r.Group.Name != "" && entry.NotBefore == 0 // by a growth, for which there is Doubt
	if seen := t.others[previous]; seen != nil {
		seen.MayHaveSuccessor = !old.readAsRecorded
	} else if !r.Known.Created && !knownGone && !added {
		unseen := t.addOther(previous)
		unseen.Own, unseen.Submission, unseen.NeedsLiveRead = true, t.Submission.ID, true
	}
}
