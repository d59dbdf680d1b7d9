package jobstatus

import (
	"iter"

	"github.com/podsteward/podsteward/internal/layout"
	"github.com/podsteward/podsteward/internal/memberset"
)

// MemberSet is a set of member numbers in its stored form: ranges such as
// "0-63,70", or a bitmap where those would be long.
type MemberSet string

// Len returns the number of members in the set.
func (m MemberSet) Len() int { return memberset.Read(m).Len() }

// Has reports whether member is in the set. It decodes the whole set each time.
func (m MemberSet) Has(member int) bool { return memberset.Read(m).Has(member) }

// All yields the members in ascending order.
func (m MemberSet) All() iter.Seq[int] { return memberset.Read(m).All() }

// Ranges returns the set as ranges such as "0-63,70", however long those are.
func (m MemberSet) Ranges() string { return memberset.Read(m).Ranges() }

// GroupStatus is what is recorded of one group. Its sets hold indexes within the group.
type GroupStatus struct {
	Size int
	// Succeeded has the members that finished well, or whose issue was ignored. Those of a slice
	// count only once all of it has. Failed has the members of slices that ended in a fault.
	Succeeded, Failed MemberSet
}

// Group returns the group of that name, or zero if there is none. A flat job has one, named "".
func (s Status) Group(name string) GroupStatus {
	groups := layout.Read(s.Groups, s.Members)
	i, ok := groups.Named(name)
	if !ok {
		return GroupStatus{}
	}
	g, finished, failedInJob := groups[i], memberset.Read(s.Finished), memberset.Read(s.Failed)
	var succeeded, failed memberset.Set
	for run := range finished.Runs(g.Span) {
		for member := run.First; member < run.End; member++ {
			switch slice := g.SliceOf(member); {
			case failedInJob.Has(member):
				failed.Add(member - g.First)
			case slice.First >= run.First && slice.End <= run.End:
				succeeded.Add(member - g.First)
			}
		}
	}
	return GroupStatus{g.Len(), MemberSet(succeeded.String()), MemberSet(failed.String())}
}
