package members

import (
	"time"

	"github.com/podsteward/podsteward/internal/layout"
	"github.com/podsteward/podsteward/internal/memberset"
	"github.com/podsteward/podsteward/lifecycle"
)

// GroupRules is what the spec says of a group, but for its shape. Other groups go by their indexes.
type GroupRules struct {
	Parallelism, MaxFailed, MinSucceeded int
	Auxiliary                            bool
	AfterReady, AfterSucceeded           []int
	Budget                               *lifecycle.Retries
}

// Group sums up the rows of one group. Only the Table writes to it.
type Group struct {
	layout.Group
	GroupRules
	// Failures counts the members that are recorded as failed. LetGo says that a lifted gate is recorded.
	Failures int
	LetGo    bool
	// FreedAt is when a slice last made room.
	FreedAt time.Time

	counts flagCounts
	slices []slice
	// busy, running and succeeded count slices. ranAt is when one last ran.
	busy, running, succeeded int
	ranAt                    time.Time
	// frontier is the first member past the idle slices that have a place under Parallelism.
	frontier int
	changed  bool
}

// slice is what is known of the members that restart together.
type slice struct {
	// busy says that it has had a pod in its epoch and has not ended, or that one has yet to exit.
	busy, running, succeeded bool
	Peers
}

// Peers is what a member's marks need to know of its slice.
type Peers struct {
	// Admitted says that its group has started, and that the slice has a place under Parallelism.
	Admitted bool
	// Wait says that one of them waits for its old pod, and Whole that they are gated and each has its recorded pod.
	Wait, Whole bool
}

// Count returns the number of the group's rows that have a flag.
func (g *Group) Count(flags Flags) int { return g.counts.sum(flags) }

// Successes counts the members that are known to have succeeded, each with all of its slice.
func (g *Group) Successes() int {
	if g.Slice == 0 {
		return g.Len() - g.Count(Unfinished)
	}
	return g.succeeded * g.Slice
}

// LastRan returns when the group last used the room that there is: all of one slice had nodes.
func (g *Group) LastRan(now time.Time) time.Time {
	if g.running > 0 {
		return now
	}
	return g.ranAt
}

func (g *Group) sliceOf(member int) *slice { return &g.slices[(member-g.First)/g.Slice] }

// InSlice reports whether the row is a member of a group that has slices.
func (r *Row) InSlice() bool { return r.Member >= 0 && r.Group.Slice > 0 }

// Slice returns the members that a new pod for this one takes along.
func (r *Row) Slice() memberset.Span { return r.Group.SliceOf(r.Member) }

// Peers returns what bears on a member of its slice, or else of its group.
func (r *Row) Peers() Peers {
	if r.InSlice() {
		return r.Group.sliceOf(r.Member).Peers
	}
	return Peers{Admitted: r.Group.Started}
}

// Groups returns the submission's. A flat job has one.
func (t *Table) Groups() []*Group { return t.groups }

// Members returns the rows of a span's members, which the caller must not change.
func (t *Table) Members(span memberset.Span) []*Row { return t.rows[span.First:span.End] }

func (t *Table) buildGroups() {
	for _, stored := range t.layout {
		g := &Group{Group: stored, frontier: stored.First}
		if g.Succeeded = false; g.Slice > 0 { // followGroups takes that in
			g.slices = make([]slice, g.Len()/g.Slice)
		}
		for _, r := range t.Members(g.Span) {
			r.Group = g
		}
		t.groups = append(t.groups, g)
	}
}

// followRules gives each group the spec's rules, or none if the spec speaks of other groups.
func (t *Table) followRules() {
	for i, g := range t.groups {
		if g.GroupRules, g.changed = (GroupRules{}), true; len(t.policy.Groups) == len(t.groups) {
			g.GroupRules = t.policy.Groups[i]
		}
	}
}

// followGroups takes in which groups have started and succeeded.
func (t *Table) followGroups() {
	for i, g := range t.groups {
		if g.Group != t.layout[i] {
			g.Group, g.changed = t.layout[i], true
			t.followEnd(g.Span)
			t.touchEach(t.Members(g.Span))
		}
	}
}

// followEnd notes which of the members have ended, with the pods that they have had.
func (t *Table) followEnd(span memberset.Span) {
	var slice memberset.Span
	var ended bool
	for _, r := range t.Members(span) {
		if !slice.Has(r.Member) {
			slice, ended = r.Slice(), r.Group.HasEnded(r.Member, t.finished)
		}
		if r.ended != ended {
			r.ended = ended
			t.touch(r)
			t.touchEach(r.formers)
		}
	}
}

// PodCounts is podsteward.PodCounts.
type PodCounts struct{ Active, Ready, Terminating int }

// PodCounts returns those of each group.
func (t *Table) PodCounts() map[string]PodCounts {
	counts := make(map[string]PodCounts, len(t.groups))
	for _, g := range t.groups {
		counts[g.Name] = PodCounts{g.Count(Active), g.Count(Ready), g.Count(Terminating)}
	}
	return counts
}
