package lifecycle

import (
	"fmt"
	"slices"
)

// Position is where a job stands in a controller's own phases.
type Position[P comparable] struct {
	Attempt int
	Phase   P
}

// Table is the forward-only check for a controller with phases of its own. It
// stores nothing: give its Check to a [GuardOf], or to a compare-and-swap of your own.
type Table[P comparable] struct {
	// ahead holds, for each phase, itself and all that it may move to in one attempt.
	ahead        map[P]map[P]bool
	loops        map[P][]P
	neverSkipped []P
}

// NewTable builds a Table. steps lists the phases that may follow each phase
// within an attempt, and must have no cycle. loops lists the moves that open the
// next attempt, and may be nil. A move may skip any phase but those in neverSkipped,
// such as the one in which a job's pods are deleted.
func NewTable[P comparable](steps, loops map[P][]P, neverSkipped ...P) (*Table[P], error) {
	if len(steps) == 0 {
		return nil, fmt.Errorf("%w: the table has no steps", ErrInvalid)
	}
	t := &Table[P]{ahead: map[P]map[P]bool{}, loops: map[P][]P{}, neverSkipped: slices.Clone(neverSkipped)}
	for phase := range steps {
		if err := t.explore(phase, steps); err != nil {
			return nil, err
		}
	}
	for from, targets := range loops {
		for _, phase := range append([]P{from}, targets...) {
			if err := t.explore(phase, steps); err != nil {
				return nil, err
			}
		}
		t.loops[from] = append(t.loops[from], targets...)
	}
	for _, phase := range neverSkipped {
		if t.ahead[phase] == nil {
			return nil, fmt.Errorf("%w: phase %v is never to be skipped, but the table lacks it", ErrInvalid, phase)
		}
	}
	return t, nil
}

// explore fills in t.ahead for phase. A nil entry marks a phase on the current path.
func (t *Table[P]) explore(phase P, steps map[P][]P) error {
	if ahead, seen := t.ahead[phase]; seen {
		if ahead == nil {
			return fmt.Errorf("%w: phase %v leads back to itself within one attempt; make one of those steps a loop", ErrInvalid, phase)
		}
		return nil
	}
	t.ahead[phase] = nil
	ahead := map[P]bool{phase: true}
	for _, next := range steps[phase] {
		if err := t.explore(next, steps); err != nil {
			return err
		}
		for p := range t.ahead[next] {
			ahead[p] = ahead[p] || t.reachesThrough(next, p)
		}
	}
	t.ahead[phase] = ahead
	return nil
}

// Check returns nil if a job may move from one position to the other, or stay
// where it is. The next attempt opens only from a phase that has a loop. Otherwise the error
// wraps ErrStale for an earlier attempt, ErrInvalid for a phase that the table
// lacks, or ErrBackward.
func (t *Table[P]) Check(from, to Position[P]) error {
	var cause error
	switch {
	case t.ahead[from.Phase] == nil || t.ahead[to.Phase] == nil:
		cause = fmt.Errorf("%w: the table lacks one of these phases", ErrInvalid)
	case to.Attempt < from.Attempt:
		cause = ErrStale
	case to.Attempt == from.Attempt && t.ahead[from.Phase][to.Phase],
		to.Attempt == from.Attempt+1 && slices.ContainsFunc(t.loops[from.Phase], func(first P) bool { return t.reachesThrough(first, to.Phase) }):
		return nil
	default:
		cause = ErrBackward
	}
	return fmt.Errorf("from %v in attempt %d to %v in attempt %d: %w", from.Phase, from.Attempt, to.Phase, to.Attempt, cause)
}

// reachesThrough reports whether a move to next may go on as far as phase.
func (t *Table[P]) reachesThrough(next, phase P) bool {
	return next == phase || t.ahead[next][phase] && !slices.Contains(t.neverSkipped, next)
}
