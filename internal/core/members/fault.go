package members

import (
	"maps"
	"slices"
	"time"

	"github.com/podsteward/podsteward/issues"
)

// This file finds the root cause among the members that restart together: a slice, or all that are in none.

// Fault is what is most wrong among them. Members that get a new pod alone, or whose issue is ignored, have no part in it.
type Fault struct {
	// Row is nil unless a pod has a problem.
	Row   *Row
	Issue issues.Issue
	// Cause, if set, is a member elsewhere whose CauseIssue explains the exit.
	Cause      *Row
	CauseIssue issues.Issue
	// Unsettled says that the issue is a plain exit, which a peer may yet explain.
	Unsettled bool
}

// RootCause returns the fault for which the submission would restart or fail.
func (t *Table) RootCause() Fault { return t.fault }

// FaultAround returns that of the member's slice, or else the submission's.
func (t *Table) FaultAround(r *Row) Fault {
	if r.InSlice() {
		return t.sliceFaults[r.Slice().First]
	}
	return t.fault
}

func (t *Table) partOf(has func(*Group) bool, more ...[2]int) *issues.Tally {
	for _, g := range t.groups {
		if has(g) {
			more = append(more, [2]int{g.First, g.End})
		}
	}
	return t.tally.Part(more...)
}

// peersOf returns the members that restart with this one.
func (t *Table) peersOf(r *Row) *issues.Tally {
	if !r.InSlice() {
		return t.unsliced
	}
	return t.tally.Part([2]int{r.Slice().First, r.Slice().End})
}

// MayExplain reports whether a fault in the group can be why the member has exited.
func (t *Table) MayExplain(g *Group, r *Row) bool {
	return !r.InSlice() || slices.ContainsFunc(r.Group.AfterReady, func(i int) bool { return t.groups[i] == g })
}

// touchCauses has each root cause judged again that the rows which have changed may displace or explain.
func (t *Table) touchCauses() {
	t.touch(t.fault.Row)
	if len(t.sliceFaults) == 0 {
		return
	}
	changed := map[*Group]bool{}
	for _, r := range t.dirty {
		if changed[r.Group] = true; r.InSlice() {
			t.touch(t.FaultAround(r).Row)
		}
	}
	for _, g := range t.groups {
		if slices.ContainsFunc(g.AfterReady, func(i int) bool { return changed[t.groups[i]] }) {
			t.touchEach(t.FirstIn(g.Span, Stuck|Replaceable, g.Len()))
		}
	}
}

// conclude finds the root cause in each slice that has changed, and then the submission's.
func (t *Table) conclude(clock Clock) {
	if t.tally == nil {
		return
	}
	done := map[int]bool{}
	for _, r := range t.dirty {
		if r.InSlice() && !done[r.Slice().First] {
			t.concludeSlice(r, clock)
			if r.Group.Slice > 1 {
				done[r.Slice().First] = true
			}
		}
	}
	if t.fault = t.faultAmong(t.unsliced, clock); !IsDue(t.fault.Issue) && len(t.escalated) > 0 {
		t.fault = t.escalated[slices.Min(slices.Collect(maps.Keys(t.escalated)))]
	}
	if !IsDue(t.fault.Issue) {
		t.DueSince = time.Time{}
	} else if t.DueSince.IsZero() {
		t.DueSince = clock.Now
	}
}

func (t *Table) concludeSlice(r *Row, clock Clock) {
	first := r.Slice().First
	delete(t.escalated, first)
	f := t.faultAmong(t.peersOf(r), clock)
	switch t.sliceFaults[first] = f; {
	case f.Row == nil:
		delete(t.sliceFaults, first)
	case !IsDue(f.Issue):
	case f.Row.Response.EndsTheSubmission():
		t.escalated[first] = f
	default:
		f.Row.Replaceable = true
	}
}

// faultAmong finds the root cause. Its peers can make an issue due that is not by itself,
// and the spec then has its say on that one too.
func (t *Table) faultAmong(peers *issues.Tally, clock Clock) Fault {
	for {
		verdict := peers.Verdict(clock.Server())
		if verdict.Cause < 0 {
			return Fault{Issue: verdict.Issue}
		}
		f := t.lookFurther(Fault{Row: t.rows[verdict.Cause], Issue: verdict.Issue}, clock)
		t.touch(f.Row)
		settling := f.Row.Due && IsPlainExit(f.Issue) && !IsDue(f.Issue)
		if f.Unsettled = settling && t.policy.RestartsAnyway && !f.Row.InSlice(); f.Unsettled {
			f.Issue.Action, f.Issue.Deadline = issues.ActionFail, time.Time{}
		}
		if f.Row.Due || !IsDue(f.Issue) {
			return f
		}
		if f.Row.Issue = f.Issue; !t.respond(f.Row, clock) {
			return f
		}
	}
}

// lookFurther seeks the cause of a program's exit in the groups that it depends on. No other
// issue is judged in their light, so that one slice's fault never hurries a verdict on another member.
func (t *Table) lookFurther(f Fault, clock Clock) Fault {
	r := f.Row
	exited := IsPlainExit(f.Issue) || f.Issue.Kind == issues.KindCrashLoop && f.Issue.Rule == ""
	if !exited || len(t.groups) == 1 {
		return f
	}
	var own [][2]int
	if r.InSlice() {
		own = append(own, [2]int{r.Slice().First, r.Slice().End})
	}
	wider := t.partOf(func(g *Group) bool { return t.MayExplain(g, r) }, own...)
	verdict := wider.Verdict(clock.Server())
	cause := t.rows[verdict.Cause]
	if cause.InSlice() == r.InSlice() && (!r.InSlice() || r.Slice().Has(cause.Member)) {
		return Fault{Row: cause, Issue: verdict.Issue}
	}
	if f.Issue = wider.Issue(r.Member, clock.Server()); IsDue(verdict.Issue) {
		f.Cause, f.CauseIssue = cause, verdict.Issue
	}
	return f
}
