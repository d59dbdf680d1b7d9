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

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/kube/teardown"
	"github.com/podsteward/podsteward/internal/layout"
	"github.com/podsteward/podsteward/internal/memberset"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/replacements"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// Table is the rows of one job.
type Table struct {
	// Submission is the one that the member rows are of.
	Submission grouping.Submission
	// Learned counts the pods that the table has come to know.
	Learned int
	// DueSince is when an issue came to call for a decision, or zero while none does.
	DueSince time.Time

	scheme grouping.Scheme
	names  Names
	status lifecycle.Status
	policy Policy

	// rows begins with the members. The rest are other pods, or nil where free has the ID.
	rows []*Row
	free []int
	// others has the rows that are no members, and launched the members whose names are not ours.
	others, launched map[string]*Row

	layout layout.Layout
	groups []*Group

	created, finished, lifted, failed memberset.Set
	createdCount                      int
	histories                         replacements.Runs
	failures                          []jobstatus.Failure
	// hollow says that the table has followed no status yet, as none has needed its rows.
	hollow bool
	// doubted says that a slice may have a pod which only a list would show.
	doubted bool

	// unsliced is the part of tally whose faults restart the job.
	tally, unsliced *issues.Tally
	fault           Fault
	// sliceFaults has those of slices by their first members, and escalated the ones that end the submission.
	sliceFaults, escalated map[int]Fault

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
	t.hollow = true
	return t
}

// rebuild makes rows for another submission, and keeps the pods that may still exist.
func (t *Table) rebuild(status lifecycle.Status) {
	old, submission := t.rows, grouping.Submission{Job: t.Submission.Job, ID: status.Submission}
	*t = Table{
		Submission: submission, Learned: t.Learned, scheme: t.scheme, names: NamesOf(submission), status: status, policy: t.policy,
		rows: make([]*Row, status.Members), others: map[string]*Row{}, reads: t.reads + 1, settled: t.settled,
		layout: layout.Read(status.Groups, status.Members), doubted: status.Groups != "" && (status.LastEpoch > 0 || status.Failed != ""),
	}
	members := make([]Row, status.Members)
	for i := range members {
		members[i] = Row{Member: i, id: i, slot: &members[i]}
		t.rows[i] = &members[i]
	}
	if t.buildGroups(); status.PodOrigin == origin.Created {
		for _, r := range t.rows {
			r.Name = t.podName(r, 0)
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
		r.UnansweredAt = time.Time{} // another former row's: a pod has the name now, as in place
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
	if r.Group, r.slot = t.locate(name); r.slot != nil {
		r.slot.formers = append(r.slot.formers, r)
	} else if t.status.Groups == "" {
		r.Group = t.groups[0]
	}
	t.others[name] = r
	t.touch(r)
	return r
}

// drop forgets a row that is no member.
func (t *Table) drop(r *Row) {
	t.touch(r)
	t.mark(r, Marks{})
	if delete(t.others, r.Name); r.slot != nil {
		r.slot.formers = slices.DeleteFunc(r.slot.formers, func(former *Row) bool { return former == r })
	}
	t.rows[r.id], t.free = nil, append(t.free, r.id)
}

// holds reports whether r is still one of the table's rows.
func (t *Table) holds(r *Row) bool { return r.id < len(t.rows) && t.rows[r.id] == r }

// named returns the member and the other row of that name. Either may be nil.
func (t *Table) named(name string) (member, other *Row) {
	if t.status.PodOrigin != origin.Created {
		return t.launched[name], t.others[name]
	}
	if _, r := t.locate(name); r != nil && r.Name == name {
		member = r
	}
	return member, t.others[name]
}

// Doubt notes that another writer has ended or renamed slots, whose last pods the informer need not have shown.
func (t *Table) Doubt() { t.doubted = true }

// IsDoubted reports whether a list must come before the next create.
func (t *Table) IsDoubted() bool { return t.doubted }

// Names returns those of the pods that the Steward creates for the submission.
func (t *Table) Names() Names { return t.names }

// RecordedCreated returns the number of members that the status has as created.
func (t *Table) RecordedCreated() int { return t.createdCount }

// Named returns the row of the pod of that name, or nil.
func (t *Table) Named(name string) *Row { return cmp.Or(t.named(name)) }

// DecidingPod returns the last known state of the pod that the status names, or else of the first decider's, or nil.
func (t *Table) DecidingPod() *corev1.Pod {
	for _, r := range t.rows {
		if r == nil || r.Pod == nil {
			continue
		}
		decides := r.Member >= 0 && !r.Follower && !r.Group.Auxiliary
		if r.Pod.Name == t.status.Pod || t.status.Pod == "" && decides {
			return r.Pod
		}
	}
	return nil
}

// PodOfSubmission returns the row of a pod that has that submission ID, or nil.
func (t *Table) PodOfSubmission(id string) *Row {
	rows := t.All(Present)
	if i := slices.IndexFunc(rows, func(r *Row) bool { return r.Submission == id }); i >= 0 {
		return rows[i]
	}
	return nil
}

// Member names a member's row for the spec's functions.
func (t *Table) Member(r *Row) Member {
	m := Member{
		Submission: t.Submission, Attempt: int(t.status.Attempt), Group: r.Group.Name, Index: r.Member - r.Group.First,
		Replacements: r.Replaced.Epoch, Spent: r.Spent(), LastFailure: jobstatus.Failure{Kind: r.Replaced.Kind},
	}
	if !r.InSlice() {
		m.Spent.User, m.Spent.Infrastructure = m.Spent.User+t.status.Retries.User, m.Spent.Infrastructure+t.status.Retries.Infrastructure
	}
	for _, failure := range t.failures {
		if t.concerns(failure, r) {
			m.LastFailure = failure
		}
	}
	return m
}

// concerns reports whether the member's pod is a retry for the failure.
func (t *Table) concerns(failure jobstatus.Failure, r *Row) bool {
	if r.Replaced.Kind != "" {
		return failure.Group == r.Group.Name && r.Slice().Has(r.Group.First+failure.Member)
	}
	i, known := t.layout.Named(failure.Group)
	wasInSlice := known && t.layout[i].Slice != 0
	return !r.InSlice() && t.status.Totals.Restarts > 0 && !wasInSlice
}

// Remaining sums up the pods that a teardown waits for.
func (t *Table) Remaining() teardown.Summary { return t.remaining }
