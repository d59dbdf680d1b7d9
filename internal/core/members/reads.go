package members

import (
	"slices"

	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/issues"
)

// podsPerPage is how many pods one call of a list returns.
const podsPerPage = 500

// Reads is what to read from the API server. List lists the job's pods, after its other objects if
// ListObjects is set. ListNamespace lists all pods, whatever their labels, and Get reads pods by name.
// With Unbound, those of Get can have no node and a list has missed them, so they are sought among the other unbound pods.
type Reads struct {
	List, ListObjects, ListNamespace, Unbound bool
	Get                                       []*Row
}

// Any reports whether anything is to be read.
func (r *Reads) Any() bool { return r.List || r.ListNamespace || len(r.Get) > 0 }

// ReadPods makes the reads that rows ask for, in the fewest calls: by name for a few, by a
// list for many, and by a list of the whole namespace for many that a list by labels has missed.
func (p *Pass) ReadPods() bool {
	if p.Count(Unread) == 0 {
		return false
	}
	if n := p.Count(ToRead); n > 0 && (p.ListIsCheaper(max(n, p.Count(NotInInformer))) || p.lacksNames(n)) {
		return p.List()
	}
	// The gate may have been turned on after a create that got no answer, so an outcome looks among the bound pods too.
	refused, ends := p.neverLetIn(), p.Status.State.Outcome() != ""
	if len(refused) > unboundLists && !ends && p.May(Getting) {
		p.Reads.Get, p.Reads.Unbound = refused, true
		return true
	}
	if p.Count(ToReadByName) > p.Step.Batch || ends && len(refused) > maxRefusedReads {
		p.Reads.ListNamespace = p.May(Listing)
		return p.Reads.ListNamespace
	}
	return p.Pick(&p.Reads.Get, Unread, Getting)
}

// lacksNames reports whether only a list can find the pods that are to be read. While a launched
// submission runs, a member's pod may have a successor of another name.
func (p *Pass) lacksNames(toRead int) bool {
	if p.Status.PodOrigin == origin.Created {
		return false
	}
	return p.Status.State.Active() || slices.ContainsFunc(p.Table.First(ToRead, toRead), func(r *Row) bool { return !r.Present() })
}

const (
	// unboundLists is what a search among the unbound pods costs, at most.
	unboundLists = 2
	// maxRefusedReads is how many members of a refused gang its outcome reads by name, in place of one list.
	maxRefusedReads = 32
)

// neverLetIn returns the members that are still to be read, of a gated gang that was refused. The status
// has no pod of theirs, so no gate of theirs was lifted. A quota turns such a gang away again and again.
func (p *Pass) neverLetIn() []*Row {
	if !p.Spec.GatedStart || !p.HasCurrentSpec() || p.Status.Reason != string(issues.KindCreateRefused) {
		return nil
	}
	return slices.DeleteFunc(p.Table.All(ToReadByName), func(r *Row) bool { return r.Member < 0 || r.Recorded.Created || r.Pod != nil })
}

// ListIsCheaper reports whether a list costs less than so many reads by name.
func (p *Pass) ListIsCheaper(reads int) bool {
	return reads > min(p.Step.Batch, 2+p.Count(Present)/podsPerPage*8)
}

// List lists the job's pods, and its other objects if those may have to go.
func (p *Pass) List() bool {
	if !p.May(Listing) {
		return false
	}
	p.Reads.List, p.Reads.ListObjects = true, p.needsObjects()
	return true
}

func (p *Pass) needsObjects() bool {
	switch state := p.Status.State; {
	case !p.Options.HasResources || p.Call == Release:
		return false
	case state == "":
		// The list that lets a job start serves its first pod too. Finalize cannot tell whose the objects are.
		return p.Call == Sync && p.Spec.Adopt == nil && p.Count(Unaccounted) == 0
	case state.Active():
		return p.Status.Created == "" && !p.Notes.Cleared || p.Count(Remaining) > 0
	}
	return true
}

// ListLive sees to it that the table is as the API server has it, with nothing done since.
func (p *Pass) ListLive() (planned, complete bool) {
	list := &p.Notes.List
	objectsUntried := !list.ObjectsListed && list.ObjectsFailure == ""
	if !list.Fresh || objectsUntried && p.needsObjects() {
		return p.List(), false
	}
	return p.ReadPods(), p.Count(Unread) == 0
}

// ReadLive is ListLive for some rows alone.
func (p *Pass) ReadLive(rows []*Row) (planned, complete bool) {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r *Row) bool { return !p.NeedsLiveRead(r) })
	switch {
	case len(rows) == 0:
		return false, true
	case p.ListIsCheaper(len(rows)) && !p.Notes.List.Fresh:
		return p.List(), false
	case p.May(Getting):
		p.Reads.Get = rows
	}
	return len(p.Reads.Get) > 0, false
}

// NeedsLiveRead reports whether ReadLive has yet to read the row.
func (p *Pass) NeedsLiveRead(r *Row) bool {
	return r.Presence != Gone && !p.Table.WasJustRead(r)
}
