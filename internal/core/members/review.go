package members

import (
	"container/heap"
	"time"

	"github.com/podsteward/podsteward/internal/kube/teardown"
	"github.com/podsteward/podsteward/internal/timestamp"
)

// Clock is one moment, by this process's clock and by the API server's, from which pods have their timestamps.
type Clock struct {
	Now time.Time
	// Skew is how far the API server's clock is ahead.
	Skew time.Duration
}

// Server returns the moment by the API server's clock.
func (c Clock) Server() time.Time { return c.Now.Add(c.Skew) }

// Local converts a time from the API server's clock. Zero stays zero.
func (c Clock) Local(server time.Time) time.Time {
	if server.IsZero() {
		return server
	}
	return server.Add(-c.Skew)
}

// Marks is what is said of one row.
type Marks struct {
	Flags Flags
	// Blocker is why a pod that must go remains.
	Blocker teardown.Blocker
	// Unwanted says that the status has no use for the pod.
	Unwanted bool
	// Until is when time alone changes these marks.
	Until time.Time
}

// Marker builds one row's marks.
type Marker struct {
	Clock
	Table *Table
	Row   *Row
	Marks Marks
}

// Set gives the row flags, if when holds.
func (m *Marker) Set(flags Flags, when bool) {
	if when {
		m.Marks.Flags |= flags
	}
}

// Reached reports whether t has come, and otherwise has the row marked again then.
func (m *Marker) Reached(t time.Time) bool {
	if m.Now.Before(t) {
		m.Marks.Until = timestamp.Earliest(m.Marks.Until, t)
		return false
	}
	return true
}

// Review judges the rows that have changed or are due, and stores what mark says of each.
func (t *Table) Review(clock Clock, mark func(*Marker)) {
	for len(t.deadlines) > 0 && !t.deadlines[0].reviewAt.After(clock.Now) {
		r := t.deadlines[0]
		t.schedule(r, time.Time{})
		t.touch(r)
	}
	// What a row's marks do to its slice and its group can change those of its peers.
	for again := true; again; again = len(t.dirty) > 0 {
		t.sumUp(t.reviewRows(clock, mark), clock.Now)
	}
}

func (t *Table) reviewRows(clock Clock, mark func(*Marker)) (marked []*Row) {
	t.touchCauses()
	for _, r := range t.dirty {
		if t.holds(r) {
			t.noteExit(r)
			t.judge(r, clock)
		}
	}
	t.conclude(clock)
	m := &Marker{Clock: clock, Table: t}
	for _, r := range t.dirty {
		if r.dirty = false; !t.holds(r) {
			continue
		}
		if r.Terminating() && r.TerminatingSince.IsZero() {
			r.TerminatingSince = clock.Now
		}
		if r.Presence != Unwatched {
			r.UnwatchedSince = time.Time{}
		} else if r.UnwatchedSince.IsZero() {
			r.UnwatchedSince = clock.Now
		}
		t.noteIssue(r, clock)
		m.Row, m.Marks = r, Marks{}
		m.markFacts()
		mark(m)
		m.Reached(r.judgeAt)
		t.mark(r, m.Marks)
	}
	marked, t.dirty = t.dirty, nil
	return marked
}

func (t *Table) mark(r *Row, marks Marks) {
	t.setFlags(r, marks.Flags|t.flagsOf(r)&Idle)
	t.remaining.Add(r.blocker, -1)
	t.remaining.Add(marks.Blocker, 1)
	r.blocker, r.Verified = marks.Blocker, r.Verified && marks.Unwanted
	t.schedule(r, marks.Until)
}

// touch has the row reviewed, and with a former pod its member.
func (t *Table) touch(r *Row) {
	if r == nil || r.dirty {
		return
	}
	r.dirty, t.dirty = true, append(t.dirty, r)
	t.touch(r.slot)
}

func (t *Table) touchEach(rows []*Row) {
	for _, r := range rows {
		t.touch(r)
	}
}

// TouchAll has every row reviewed, as after a change of state.
func (t *Table) TouchAll() { t.touchEach(t.rows) }

// NextDeadline returns when a row is next due a review, or zero.
func (t *Table) NextDeadline() time.Time {
	if len(t.deadlines) == 0 {
		return time.Time{}
	}
	return t.deadlines[0].reviewAt
}

func (t *Table) schedule(r *Row, at time.Time) {
	r.reviewAt = at
	switch {
	case r.queued > 0 && at.IsZero():
		heap.Remove(&t.deadlines, r.queued-1)
	case r.queued > 0:
		heap.Fix(&t.deadlines, r.queued-1)
	case !at.IsZero():
		heap.Push(&t.deadlines, r)
	}
}

// deadlineQueue is a container/heap of rows by reviewAt.
type deadlineQueue []*Row

func (q deadlineQueue) Len() int           { return len(q) }
func (q deadlineQueue) Less(i, j int) bool { return q[i].reviewAt.Before(q[j].reviewAt) }

func (q deadlineQueue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].queued, q[j].queued = i+1, j+1
}

func (q *deadlineQueue) Push(x any) {
	r, _ := x.(*Row)
	*q = append(*q, r)
	r.queued = len(*q)
}

func (q *deadlineQueue) Pop() any {
	last := len(*q) - 1
	r := (*q)[last]
	(*q)[last], *q, r.queued = nil, (*q)[:last], 0
	return r
}
