package ledger

import (
	"slices"

	"github.com/podsteward/podsteward/internal/layout"
	"github.com/podsteward/podsteward/internal/memberset"
	"github.com/podsteward/podsteward/internal/replacements"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// StartGroup lets the group of that index have pods.
type StartGroup struct{ Group int }

func (op StartGroup) apply(e *edit) { e.slots().groups[op.Group].Started = true }

// SucceedGroup ends a group, with any of its members that have yet to finish.
type SucceedGroup struct{ Group int }

func (op SucceedGroup) apply(e *edit) {
	s := e.slots()
	s.groups[op.Group].Succeeded = true
	s.forget(s.groups[op.Group].Span)
}

// FailSlice ends a slice whose fault is not retried. Failure is zero if a Fail follows, which logs it.
type FailSlice struct {
	Slice   memberset.Span
	Failure jobstatus.Failure
}

func (op FailSlice) apply(e *edit) {
	e.logFailure(op.Failure)
	s := e.slots()
	for _, to := range [...]phase{created, finished, failed} {
		s.reached[to].AddSpan(op.Slice)
	}
	s.forget(op.Slice)
}

// Resize gives groups that have slices other sizes.
type Resize struct{ Groups layout.Layout }

func (op Resize) apply(e *edit) {
	e.storeSlots()
	old := slotsOf(&e.Status)
	s := old.resized(op.Groups)
	var fresh []int
	namesAreUsed := e.LastEpoch > 0
	for i, g := range s.groups {
		was := old.groups[i]
		reopens := was.Succeeded && !g.Succeeded
		namesAreUsed = namesAreUsed || reopens || g.Len() < was.Len()
		for member := g.First; member < g.End; member++ {
			if member-g.First >= was.Len() || reopens && !s.hasEnded(member) {
				fresh = append(fresh, member)
			}
		}
	}
	// A slot may have had pods before, so it takes an epoch that none has had.
	//safeguard:never a new epoch after a shrink
	if namesAreUsed {
		e.LastEpoch++
		for _, member := range fresh {
			s.restart(member, replacements.Entry{Epoch: int(e.LastEpoch)})
		}
	}
	e.decoded, s.recycles, s.adds = s, true, false
}

// resized renumbers the slots for other sizes. A group that had succeeded, and grows, has yet to.
func (s *slots) resized(sizes layout.Layout) *slots {
	next := &slots{groups: slices.Clone(sizes), edits: map[int]replacements.Entry{}}
	for i := range next.groups {
		from, to := s.groups[i], &next.groups[i]
		to.Started, to.Succeeded = from.Started, from.Succeeded && to.Len() <= from.Len()
		kept := memberset.Span{First: from.First, End: from.First + min(from.Len(), to.Len())}
		moved := func(span memberset.Span) memberset.Span {
			return memberset.Span{First: max(span.First, kept.First) - from.First + to.First, End: min(span.End, kept.End) - from.First + to.First}
		}
		for p, set := range s.reached {
			for run := range set.Runs(kept) {
				next.reached[p].AddSpan(moved(run))
			}
		}
		for _, run := range s.histories {
			next.histories = next.histories.Append(moved(run.Span), run.Entry)
		}
	}
	return next
}

// results returns what a suspension keeps for the groups of the next submission: the slices
// and groups that have ended, and what the other slots have spent.
func (s *slots) results(groups layout.Layout) *slots {
	s = s.resized(groups)
	kept := &slots{groups: s.groups, recycles: true}
	for i := range kept.groups {
		g := &kept.groups[i]
		g.Started = groups[i].Started
		for run := range s.reached[finished].Runs(g.Span) {
			if !g.Succeeded { // only whole slices count
				run.First = g.SliceOf(run.First + max(g.Slice, 1) - 1).First
				run.End = g.SliceOf(run.End).First
			}
			if g.Succeeded || g.Slice > 0 {
				kept.reached[finished].AddSpan(run)
			}
		}
	}
	kept.reached[failed] = s.reached[failed]
	for _, run := range s.histories {
		run.Epoch, run.NotBefore = 0, 0
		kept.histories = kept.histories.Append(run.Span, run.Entry)
	}
	return kept
}
