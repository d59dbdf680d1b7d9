package ledger

import (
	"errors"

	"github.com/podsteward/podsteward/internal/layout"
	"github.com/podsteward/podsteward/internal/memberset"
	"github.com/podsteward/podsteward/internal/replacements"
	"github.com/podsteward/podsteward/internal/statusformat"
	"github.com/podsteward/podsteward/lifecycle"
)

// ErrNoRoom means that the status cannot hold another history of a slot.
var ErrNoRoom = errors.New("the status has no room for more replacements")

// phase is how far a slot has come in its epoch.
type phase uint8

// The phases, in their order. A slot may skip some.
const (
	created  phase = iota // its pod was created
	lifted                // its pod's start gate was lifted
	finished              // it is never judged again
	failed                // it has finished with a failure that the job outlives
	phases
)

// slots is the members' part of a status, decoded.
type slots struct {
	groups layout.Layout
	// reached has the members of each phase.
	reached   [phases]memberset.Set
	histories replacements.Runs
	// edits overrule histories. recycles says that one of them must be stored, and adds that it is a slot's first.
	edits          map[int]replacements.Entry
	recycles, adds bool
}

func setsOf(s *lifecycle.Status) [phases]*lifecycle.MemberSet {
	return [...]*lifecycle.MemberSet{&s.Created, &s.GateLifted, &s.Finished, &s.Failed}
}

func slotsOf(s *lifecycle.Status) *slots {
	decoded := &slots{groups: layout.Read(s.Groups, s.Members), histories: replacements.Read(s.Replacements), edits: map[int]replacements.Entry{}}
	for i, set := range setsOf(s) {
		decoded.reached[i] = memberset.Read(*set)
	}
	return decoded
}

func (s *slots) history(member int) replacements.Entry {
	if entry, edited := s.edits[member]; edited {
		return entry
	}
	return s.histories.At(member)
}

// editHistory changes the history of a member that has one.
func (s *slots) editHistory(member int, change func(*replacements.Entry)) {
	if entry := s.history(member); entry != (replacements.Entry{}) {
		change(&entry)
		s.edits[member] = entry
	}
}

// forget drops the histories of members that will not run again.
func (s *slots) forget(span memberset.Span) {
	for member := span.First; member < span.End; member++ {
		s.editHistory(member, func(entry *replacements.Entry) { *entry = replacements.Entry{} })
	}
}

func (s *slots) add(to phase, members []int) {
	for _, member := range members {
		s.reached[to].Add(member)
	}
}

// restart has a member wait for a pod, under a history that is new.
func (s *slots) restart(member int, history replacements.Entry) {
	s.recycles, s.adds = true, s.adds || s.history(member) == replacements.Entry{}
	s.edits[member] = history
	for i := range s.reached {
		s.reached[i].Remove(member)
	}
}

func (s *slots) hasEnded(member int) bool {
	return s.groups.Of(member).HasEnded(member, s.reached[finished])
}

func (e *edit) slots() *slots {
	if e.decoded == nil {
		e.decoded = slotsOf(&e.Status)
	}
	return e.decoded
}

func (e *edit) storeSlots() {
	s := e.decoded
	if e.decoded = nil; s == nil || e.err != nil {
		return
	}
	e.Groups, e.Members = s.groups.String(), int32(s.groups.Members())
	for i, stored := range setsOf(&e.Status) {
		text := lifecycle.MemberSet(s.reached[i].String())
		if fits := phase(i) != failed || e.Groups != "" || len(text) <= statusformat.MaxFlatFailed; fits {
			*stored = text
		}
	}
	switch text := s.histories.With(s.edits).String(); {
	case len(text) <= room(&e.Status, s.adds):
		e.Replacements = text
	case s.recycles:
		e.err = ErrNoRoom
	}
}

// room keeps some back from first histories, so that slices which have one can go on, end and make room.
func room(s *lifecycle.Status, forFirst bool) int {
	all := replacements.Room(s.Groups != "")
	if forFirst && s.Groups != "" {
		return all - all/32
	}
	return all
}

// IsFull reports whether a slice's first retry may have to wait for room.
func IsFull(s *lifecycle.Status) bool {
	const longestHistory = 128
	return len(s.Replacements)+longestHistory > room(s, true)
}
