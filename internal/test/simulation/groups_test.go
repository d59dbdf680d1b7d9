package simulation

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/lifecycle"
)

// This file plays jobs with groups, and reads their statuses without the library.

// stride numbers a group's members for the checker, from its position times stride, so that a resize moves none.
const stride = 16

// group is one of an owner's. It is unused while its Size is 0. The After fields name the group before it.
type group struct {
	Size, Slice, Parallelism, MaxFailed, MinSucceeded int
	Auxiliary, AfterReady, AfterSucceeded             bool
}

func groupName(i int) string { return "g" + strconv.Itoa(i) }

func groupIndex(name string) int {
	i, _ := strconv.Atoi(strings.TrimPrefix(name, "g"))
	return i
}

func (g group) maxFailed() int {
	if g.MinSucceeded > 0 {
		return max(g.MaxFailed, g.Size-g.MinSucceeded)
	}
	return g.MaxFailed
}

func (o owner) hasGroups() bool { return o.Groups[0].Size > 0 }

func (o *owner) drawGroups(r stream) {
	o.Driver, o.Templates = false, o.Flaw == "" && !o.Ordered && r.chance(0.4)
	if o.Templates || r.chance(0.5) {
		o.Key = fmt.Sprint("template ", r.IntN(1<<30))
	}
	n := pick(r, 1, 1, 2, 2, 3)
	for i := range n {
		g := &o.Groups[i]
		g.Slice, g.Auxiliary = pick(r, 0, 1, 1, 2, 2, 3), i < n-1 && r.chance(0.3)
		g.drawCounts(r)
		if i > 0 {
			before := o.Groups[i-1]
			g.AfterReady = before.Parallelism == 0 && r.chance(0.4)
			g.AfterSucceeded = !before.Auxiliary && r.chance(0.4)
		}
	}
	o.countMembers()
}

func (g *group) drawCounts(r stream) {
	g.Size, g.Parallelism, g.MaxFailed, g.MinSucceeded = pick(r, 1, 2, 2, 3), 0, 0, 0
	if g.Slice > 0 {
		g.Size = g.Slice * (1 + r.IntN(6/g.Slice))
		g.Parallelism, g.MaxFailed = g.Slice*pick(r, 0, 0, 1, 2), g.Slice*pick(r, 0, 1, 6)
	}
	if r.chance(0.2) {
		g.MinSucceeded = 1 + r.IntN(g.Size)
	}
}

// resize edits what applies to a running job.
func (o *owner) resize(r stream) {
	for i := range o.Groups {
		if g := &o.Groups[i]; g.Slice > 0 && r.chance(0.7) {
			if g.drawCounts(r); i+1 < len(o.Groups) && o.Groups[i+1].AfterReady {
				g.Parallelism = 0
			}
		}
	}
	o.countMembers()
}

func (o *owner) countMembers() {
	o.Members = 0
	for _, g := range o.Groups {
		o.Members += g.Size
	}
}

func (o owner) specGroups() (groups []podsteward.Group) {
	for i, g := range o.Groups {
		if g.Size == 0 {
			break
		}
		spec := podsteward.Group{
			Name: groupName(i), Size: g.Size, Slice: g.Slice, Parallelism: g.Parallelism, MaxFailed: g.MaxFailed,
			MinSucceeded: g.MinSucceeded, Auxiliary: g.Auxiliary,
		}
		if g.AfterReady {
			spec.AfterReady = []string{groupName(i - 1)}
		}
		if g.AfterSucceeded {
			spec.AfterSucceeded = []string{groupName(i - 1)}
		}
		if o.Templates {
			spec.Template.Spec = o.pod(i*stride, 0).Spec
			spec.Template.Spec.Containers[0].Command = []string{o.Key}
		}
		groups = append(groups, spec)
	}
	return groups
}

// serves reports whether the member's pod runs until it is deleted. A slice that did would keep its peers' timers from running.
func (o owner) serves(member int) bool {
	return o.hasGroups() && o.Groups[member/stride].Auxiliary && o.Groups[member/stride].Slice == 0
}

// storedGroup is an entry of Status.Groups.
type storedGroup struct {
	size, slice        int
	started, succeeded bool
}

func groupsOf(status lifecycle.Status) (groups []storedGroup) {
	for text := range strings.SplitSeq(status.Groups, ";") {
		if text != "" { // as in "g0=4/2+"
			mark := text[len(text)-1]
			groups = append(groups, storedGroup{int(text[3] - '0'), int(text[5] - '0'), mark == '+' || mark == '!', mark == '!'})
		}
	}
	return groups
}

// groupOf returns a flat job's only group too, and zero for a group that the status lacks.
func groupOf(status lifecycle.Status, member int) storedGroup {
	if status.Groups == "" {
		return storedGroup{size: int(status.Members), started: true}
	}
	if groups := groupsOf(status); member >= 0 && member/stride < len(groups) {
		return groups[member/stride]
	}
	return storedGroup{}
}

func membersOf(status lifecycle.Status) (members []int) {
	if status.Groups == "" {
		return span(0, int(status.Members))
	}
	for i, g := range groupsOf(status) {
		members = append(members, span(i*stride, g.size)...)
	}
	return members
}

func span(first, n int) (members []int) {
	for i := range n {
		members = append(members, first+i)
	}
	return members
}

func hasMember(status lifecycle.Status, member int) bool {
	if status.Groups == "" {
		return member < int(status.Members)
	}
	return member%stride < groupOf(status, member).size
}

// sliceOf returns the member alone if it is in none.
func sliceOf(status lifecycle.Status, member int) []int {
	size := max(groupOf(status, member).slice, 1)
	return span(member-member%stride%size, size)
}

func isSliced(status lifecycle.Status, member int) bool { return groupOf(status, member).slice > 0 }

// isOver reports whether the member's slice or group has ended.
func isOver(status lifecycle.Status, member int) bool {
	if status.Groups == "" || !hasMember(status, member) {
		return false
	}
	isUnfinished := func(peer int) bool { return !status.Finished.Has(peer) }
	return groupOf(status, member).succeeded || isSliced(status, member) && !slices.ContainsFunc(sliceOf(status, member), isUnfinished)
}

// strided renumbers the members in a status's sets.
func strided(status lifecycle.Status) lifecycle.Status {
	if status.Groups == "" {
		return status
	}
	renumber := func(set lifecycle.MemberSet) lifecycle.MemberSet {
		var numbers []string
		for stored, member := range membersOf(status) {
			if set.Has(stored) {
				numbers = append(numbers, strconv.Itoa(member))
			}
		}
		return lifecycle.MemberSet(strings.Join(numbers, ","))
	}
	var histories []string
	for history := range strings.SplitSeq(status.Replacements, ";") {
		if head, set, ok := strings.Cut(history, "="); ok {
			histories = append(histories, head+"="+string(renumber(lifecycle.MemberSet(set))))
		}
	}
	status.Replacements = strings.Join(histories, ";")
	status.Created, status.GateLifted = renumber(status.Created), renumber(status.GateLifted)
	status.Finished, status.Failed = renumber(status.Finished), renumber(status.Failed)
	return status
}
