package members

import (
	"slices"
	"time"

	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/kube/teardown"
	"github.com/podsteward/podsteward/internal/memberset"
)

// This file sums members up into slices, and gives those their places under Parallelism.

// markFacts flags what the row's slice and group are summed up from.
func (m *Marker) markFacts() {
	r := m.Row
	m.Set(Present, r.Present())
	unended := r.Present() && !podstate.Finished(r.Pod)
	active := unended && !r.Terminating()
	ready := active && podstate.IsReady(r.Pod)
	m.Set(Active, active)
	m.Set(Ready, ready)
	m.Set(Terminating, unended && !active)
	if r.Member < 0 {
		m.Set(Surplus, r.slot == nil && r.occupies())
		return
	}
	unfinished := !r.Known.Finished && !r.ended
	m.Set(Unfinished, unfinished)
	m.Set(Unready, unfinished && !ready)
	m.Set(Unbound, unfinished && (!active || r.Pod.Spec.NodeName == ""))
	m.Set(Begun, r.Known.Created || !r.UnansweredAt.IsZero())
	m.Set(Lifted, r.Known.Lifted)
	//safeguard:never a terminating pod keeps its place
	occupies := r.occupies() || slices.ContainsFunc(r.formers, (*Row).occupies)
	m.Set(Occupies, occupies)
}

func (r *Row) occupies() bool { return r.Present() && !r.Exited && !teardown.HasStopped(r.Pod) }

// sumUp brings the slices of rows that were marked up to date, and then the places under
// Parallelism. It touches the members for which that changes anything.
func (t *Table) sumUp(marked []*Row, now time.Time) {
	done := map[*slice]bool{}
	for _, r := range marked {
		if r.Group == nil || r.Group.Slice == 0 {
			continue
		}
		if r.Group.changed = true; r.Member >= 0 {
			s := r.Group.sliceOf(r.Member)
			if !done[s] {
				t.sumUpSlice(t.rows[r.Slice().First], s, now)
			}
			if r.Group.Slice > 1 {
				done[s] = true
			}
		}
	}
	for _, g := range t.groups {
		if g.changed && g.Slice > 0 {
			t.admit(g)
		}
		g.changed = false
	}
}

func (t *Table) sumUpSlice(first *Row, s *slice, now time.Time) {
	g, flags, old := first.Group, t.FlagsIn(first.Slice()), *s
	unfinished := flags&Unfinished != 0
	s.busy = flags&Occupies != 0 || unfinished && flags&Begun != 0
	s.running, s.succeeded = unfinished && flags&Unbound == 0, !unfinished && !first.Recorded.Failed
	g.busy, g.running, g.succeeded = g.busy+change(old.busy, s.busy), g.running+change(old.running, s.running), g.succeeded+change(old.succeeded, s.succeeded)
	if old.running {
		g.ranAt = now
	}
	if old.busy && !s.busy {
		g.FreedAt = now
	}
	own := t.flagsOf(first) &^ Idle
	if unfinished && !s.busy {
		own |= Idle
	}
	t.setFlags(first, own)
	s.Admitted = unfinished && (s.busy || first.Member < g.frontier)
	s.Wait, s.Whole = flags&Waits != 0, flags&ToLift != 0 && flags&NotWhole == 0
	if s.Peers != old.Peers && unfinished {
		t.touchEach(t.Members(first.Slice()))
	}
}

func change(was, is bool) int {
	switch {
	case was == is:
		return 0
	case is:
		return 1
	}
	return -1
}

// admit gives the free places to the lowest idle slices, those in their backoff among them. So a
// replica that is behind fills no place that another has: to it, the slice in that place is idle, and lower.
func (t *Table) admit(g *Group) {
	frontier := g.End
	switch room := (g.Parallelism-g.Count(Surplus))/g.Slice - g.busy; {
	//safeguard:never a group waits for those before it
	case !g.Started:
		frontier = g.First
	//safeguard:always no more pods than Parallelism
	case g.Parallelism == 0:
	case room <= 0:
		frontier = g.First
	default:
		if idle := t.FirstIn(g.Span, Idle, room); len(idle) == room {
			frontier = idle[room-1].Member + g.Slice
		}
	}
	moved := memberset.Span{First: min(frontier, g.frontier), End: max(frontier, g.frontier)}
	g.frontier = frontier
	for _, first := range t.FirstIn(moved, Idle, moved.Len()) {
		g.sliceOf(first.Member).Admitted = first.Member < frontier
		t.touchEach(t.Members(first.Slice()))
	}
}
