// Package members holds what one process knows of one job's pods: a row for each member
// of the current submission, and one for each other pod of the job.
//
// The executor tells a [Table] what the informer, replies and hooks have shown. [Table.Review]
// then judges the rows that changed or are due, and has packages decide and plan flag each with what it
// needs. All else is counting and finding rows by flag, so a step costs what changed. A
// Table makes no call, reads no clock, and is not safe for concurrent use.
package members

import (
	"cmp"
	"slices"
	"time"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/kube/teardown"
	"github.com/podsteward/podsteward/internal/memberset"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/replacements"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

// Table is the rows of one job.
type Table struct {
	// Submission is the one that the member rows are of.
	Submission grouping.Submission
	// Learned counts the pods that the table has come to know.
	Learned int
	// DueSince is when an issue came to call for a decision, or zero while none does.
	DueSince time.Time
	// Unsettled says that the root cause is a plain exit, which a peer may yet explain.
	Unsettled bool

	scheme grouping.Scheme
	names  Names
	status lifecycle.Status
	policy Policy

	// rows begins with the members. The rest are other pods, or nil where free has the ID.
	rows []*Row
	free []int
	// others has the rows that are no members, and launched the members whose names are not ours.
	others, launched map[string]*Row

	created, finished, lifted memberset.Set
	createdCount              int

	tally   *issues.Tally
	verdict issues.Verdict
	cause   *Row

	dirty     []*Row
	deadlines deadlineQueue
	index     flagIndex
	remaining teardown.Summary
	resumeAt  int
	// reads rises whenever what was read goes stale.
	reads   int
	settled Settled
}

// New returns the table of a job that has no record.
func New(scheme grouping.Scheme, job grouping.Job) *Table {
	t := &Table{Submission: grouping.Submission{Job: job}, scheme: scheme, reads: 1}
	t.rebuild(lifecycle.Status{})
	return t
}

// Follow brings the table in line with a valid status and with the spec.
func (t *Table) Follow(status lifecycle.Status, policy Policy) {
	old, oldPolicy := t.status, t.policy
	t.policy = policy
	learnsMemberOf := status.PodOrigin != origin.Created && policy.FromSpec && !oldPolicy.FromSpec
	if shapeOf(&status) != shapeOf(&old) || learnsMemberOf {
		t.rebuild(status)
		old = lifecycle.Status{}
	} else if !policy.judgesAs(oldPolicy) {
		t.resetVerdict()
	}
	t.status = status
	t.followSet(status.Created, old.Created, &t.created, func(p *Progress) *bool { return &p.Created })
	if status.Created != old.Created {
		t.createdCount = t.created.Len()
	}
	t.followSet(status.Finished, old.Finished, &t.finished, func(p *Progress) *bool { return &p.Finished })
	t.followSet(status.GateLifted, old.GateLifted, &t.lifted, func(p *Progress) *bool { return &p.Lifted })
	if status.Replacements != old.Replacements {
		t.followReplacements()
	}
}

// shape is the part of a status that says which pods are which members.
type shape struct {
	incarnation, submission, origin string
	members                         int32
}

func shapeOf(s *lifecycle.Status) shape {
	return shape{s.Incarnation, s.Submission, s.PodOrigin, s.Members}
}

func (t *Table) followSet(text, oldText lifecycle.MemberSet, held *memberset.Set, field func(*Progress) *bool) {
	if text == oldText {
		return
	}
	set, _ := memberset.Parse(string(text), int(t.status.Members))
	for member := range set.Differences(*held) {
		r := t.rows[member]
		if *field(&r.Recorded) = set.Has(member); set.Has(member) {
			*field(&r.Known) = true
		}
		r.Verified = false // a read from before the record cannot show that the pod is another
		t.touch(r)
	}
	*held = set
}

// followReplacements starts a new row for each member whose epoch has risen.
func (t *Table) followReplacements() {
	replaced, _ := replacements.Parse(t.status.Replacements, int(t.status.Members))
	for member, entry := range replaced {
		r := t.rows[member]
		if r.Replaced == entry {
			continue
		}
		if entry.Epoch != r.Replaced.Epoch {
			t.nextEpoch(r, entry.Epoch)
		}
		r.Replaced = entry
		t.touch(r)
	}
}

func (t *Table) nextEpoch(r *Row, epoch int) {
	old := *r
	*r = Row{
		Name: t.names.Pod(r.Member, epoch), Member: r.Member, Follower: r.Follower, Replaced: replacements.Entry{Epoch: epoch},
		id: r.id, dirty: r.dirty, blocker: r.blocker, queued: r.queued, reviewAt: r.reviewAt,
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
	previous := t.names.Pod(r.Member, epoch-1)
	knownGone := previous == old.Name && old.Presence == Gone && !old.MayHaveSuccessor
	if seen := t.others[previous]; seen != nil {
		seen.MayHaveSuccessor = !old.readAsRecorded
	} else if !r.Known.Created && !knownGone {
		unseen := t.addOther(previous)
		unseen.Own, unseen.Submission, unseen.NeedsLiveRead = true, t.Submission.ID, true
	}
}

// rebuild makes rows for another submission, and keeps the pods that may still exist.
func (t *Table) rebuild(status lifecycle.Status) {
	old, submission := t.rows, grouping.Submission{Job: t.Submission.Job, ID: status.Submission}
	*t = Table{
		Submission: submission, Learned: t.Learned, scheme: t.scheme, names: NamesOf(submission), status: status, policy: t.policy,
		rows: make([]*Row, status.Members), others: map[string]*Row{}, reads: t.reads + 1, settled: t.settled,
	}
	members := make([]Row, status.Members)
	for i := range members {
		members[i] = Row{Member: i, id: i}
		if t.rows[i] = &members[i]; status.PodOrigin == origin.Created {
			members[i].Name = t.names.Pod(i, 0)
		}
	}
	t.resetVerdict()
	for _, r := range oldestFirst(old) {
		t.refile(r)
	}
}

// refile puts what a former row knew of its pod in the row that the pod now belongs to.
func (t *Table) refile(old *Row) {
	var r *Row
	switch {
	case old.Present():
		id := t.identify(old.Pod)
		if !id.ofJob {
			id = identity{ofJob: true, own: old.Own, submission: old.Submission}
		}
		r = t.rowFor(old.Pod, id)
		t.fill(r, old.Pod, id)
		r.inherit(old)
	case !old.UnansweredAt.IsZero():
		t.Unanswered(old.Name, old.UnansweredAt)
	}
}

func (t *Table) addOther(name string) *Row {
	r := &Row{Name: name, Member: -1, id: len(t.rows)}
	if last := len(t.free) - 1; last >= 0 {
		r.id, t.free = t.free[last], t.free[:last]
		t.rows[r.id] = r
	} else {
		t.rows = append(t.rows, r)
	}
	t.others[name] = r
	t.touch(r)
	return r
}

// drop forgets a row that is no member.
func (t *Table) drop(r *Row) {
	t.touch(r)
	t.mark(r, Marks{})
	delete(t.others, r.Name)
	t.rows[r.id], t.free = nil, append(t.free, r.id)
}

// holds reports whether r is still one of the table's rows.
func (t *Table) holds(r *Row) bool { return r.id < len(t.rows) && t.rows[r.id] == r }

// named returns the member and the other row of that name. Either may be nil.
func (t *Table) named(name string) (member, other *Row) {
	if t.status.PodOrigin != origin.Created {
		return t.launched[name], t.others[name]
	}
	if i, epoch, ok := t.names.parse(name); ok && i < int(t.status.Members) && t.rows[i].Replaced.Epoch == epoch {
		member = t.rows[i]
	}
	return member, t.others[name]
}

// Replaces returns the row of the pod that a member's next one replaces, while that may exist.
func (t *Table) Replaces(r *Row) *Row {
	if r.Replaced.Epoch == 0 {
		return nil
	}
	return t.others[t.names.Pod(r.Member, r.Replaced.Epoch-1)]
}

// Names returns those of the pods that the Steward creates for the submission.
func (t *Table) Names() Names { return t.names }

// RecordedCreated returns the number of members that the status has as created.
func (t *Table) RecordedCreated() int { return t.createdCount }

// Named returns the row of the pod of that name, or nil.
func (t *Table) Named(name string) *Row { return cmp.Or(t.named(name)) }

// PodOfSubmission returns the row of a pod that has that submission ID, or nil.
func (t *Table) PodOfSubmission(id string) *Row {
	rows := t.First(Present, t.Count(Present))
	if i := slices.IndexFunc(rows, func(r *Row) bool { return r.Submission == id }); i >= 0 {
		return rows[i]
	}
	return nil
}

// Member names a member's row for the spec's functions.
func (t *Table) Member(r *Row) Member {
	return Member{Submission: t.Submission, Attempt: int(t.status.Attempt), Index: r.Member, Replacements: r.Replaced.Epoch}
}

// Remaining sums up the pods that a teardown waits for.
func (t *Table) Remaining() teardown.Summary { return t.remaining }
