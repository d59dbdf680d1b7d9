package ledger

import (
	"maps"
	"slices"

	"github.com/podsteward/podsteward/internal/memberset"
	"github.com/podsteward/podsteward/internal/replacements"
	"github.com/podsteward/podsteward/lifecycle"
)

// Phase is how far a slot has come in its epoch.
type Phase uint8

// The phases, in their order. A slot may skip some.
const (
	Waiting  Phase = iota // for its pod
	Created               // its pod was created
	Lifted                // its pod's start gate was lifted
	Finished              // it is never judged again
	Failed                // it has finished with a failure that is tolerated
)

// Slot is what is recorded of one member.
type Slot struct {
	Phase Phase
	Epoch int
	Spent lifecycle.Retries
}

// slots is the members' part of a status, decoded.
type slots struct {
	// reached has the members of each phase after Waiting.
	reached   [Failed]memberset.Set
	histories replacements.Members
}

func slotsOf(s *lifecycle.Status, withHistories bool) (decoded slots) {
	for i, set := range [...]lifecycle.MemberSet{s.Created, s.GateLifted, s.Finished, s.Failed} {
		decoded.reached[i] = parseSet(set)
	}
	if withHistories {
		decoded.histories, _ = replacements.Parse(s.Replacements, int(s.Members)) // the status is valid
	}
	return decoded
}

func (s *slots) at(member int) Slot {
	history := s.histories[member]
	slot := Slot{Epoch: history.Epoch, Spent: lifecycle.Retries{User: history.User, Infrastructure: history.Infrastructure}}
	for i, set := range s.reached {
		if set.Has(member) {
			slot.Phase = Phase(i + 1)
		}
	}
	return slot
}

// changedFrom returns the members whose slots may differ.
func (s *slots) changedFrom(old *slots) []int {
	members := slices.AppendSeq(slices.Collect(maps.Keys(s.histories)), maps.Keys(old.histories))
	for i, set := range s.reached {
		members = slices.AppendSeq(members, set.Differences(old.reached[i]))
	}
	return members
}

func parseSet(stored lifecycle.MemberSet) memberset.Set {
	set, _ := memberset.Parse(string(stored), lifecycle.MaxMembers) // the status is valid
	return set
}

func editSet(stored lifecycle.MemberSet, members []int, edit func(*memberset.Set, int)) lifecycle.MemberSet {
	if len(members) == 0 {
		return stored
	}
	set := parseSet(stored)
	for _, member := range members {
		edit(&set, member)
	}
	return lifecycle.MemberSet(set.String())
}
