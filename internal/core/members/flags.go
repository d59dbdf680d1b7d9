package members

import (
	"math/bits"

	"github.com/podsteward/podsteward/internal/memberset"
)

// Flags are what packages decide and plan say of a row. The table counts and finds rows by each flag,
// which is how a step visits only those that need something.
type Flags uint64

// Facts.
const (
	Present       Flags = 1 << iota // has a pod
	NotInInformer                   // has a pod that the informer does not show
	Started                         // has a pod of this submission that has run
	Completed                       // a member whose pod the informer shows in its final phase
	SeenToGo                        // a member whose recorded pod has gone
	TakenAway                       // a member of an unsettled restart whose pod was disrupted or lost
	Working                         // a decider that has not ended
	Answered                        // a member whose issue is due, and to which the spec has an answer
	Deciding                        // a decider that has not finished
	Missing                         // a member that has had no pod, and is not held back
	HeldBack                        // a member that the spec holds back
	Replaced                        // an unfinished member that has been replaced
	Replacing                       // a member that waits for its new pod
	Lost                            // an unfinished member whose pod is going or gone
	Ignored                         // a member whose issue is due and ignored
	Replaceable                     // a member to replace
	Recoverable                     // a live pod whose issue is due
	PassedOver                      // a member that finishes once its issue is announced
	Unaccounted                     // a pod that keeps a job with no record from starting
	RunsOn                          // a pod that has its result, and that cannot be stopped
	Dependent                       // a pod that is kept, and that would go with an owner
	Stuck                           // a member of a slice whose pod has a problem that is not due
	Waits                           // a member whose new pod waits for its old one, or for a backoff

	// What slices and groups are summed up from.
	Unfinished  // a member that has yet to finish
	Unready     // an unfinished member that has no ready pod
	Unbound     // an unfinished member that has no pod on a node
	Begun       // a member that has had a pod in its epoch, or may have
	Lifted      // a member whose gate was lifted
	Occupies    // a member of which a pod, old or new, has yet to exit
	Surplus     // such a pod of a member that was removed
	Idle        // the first member of an unfinished slice that has no pod
	Active      // a pod that is neither finished nor going
	Ready       // an active pod that is ready
	Terminating // a pod that is going and has yet to finish

	// What a teardown waits for.
	Remaining         // a pod that must go
	Unanswered        // a create that may yet land
	Stopping          // a pod that has exited and lacks its final phase
	Exiting           // a pod that has its grace period to exit after a report
	HeldForInspection // a pod that is held for inspection
	KeptIfItExits     // a pod that must go only as long as it has not exited

	// Work.
	ToRead       // needs a live read
	ToReadByName // the same, and a list by labels has missed it
	ToVerify     // needs a live read before its delete
	ToFetchEvents
	ToFetchExitEvents
	ToAnnounce
	ToOffer // recovery
	ToSaveEvidence
	ToRecordCreated
	ToRecordFinished
	ToRecordLifted
	ToCreate
	ToLift
	ToLiftAlone // the gate of a replacement, or of a slice that is whole
	ToRelease
	ToStop
	ToDelete
	ToDeleteAfterOwners

	flagCount = iota
)

const (
	// Unread are the flags of rows that need a live read.
	Unread = ToRead | ToReadByName
	// NotWhole are the flags of members that keep a gated gang from being let go.
	NotWhole = Missing | Lost | ToRecordCreated | Replaceable
	// Unrecorded are the flags of members of which this process knows more than the status.
	Unrecorded = ToRecordCreated | ToRecordFinished | ToRecordLifted
)

const rowsPerBlock = 64

// flagIndex holds each row's flags by row ID.
type flagIndex struct {
	rows   []Flags
	blocks []Flags // the union of each rowsPerBlock rows, so that a search skips most
	counts flagCounts
}

type flagCounts [flagCount]int32

func (c *flagCounts) update(old, flags Flags) {
	for changed := old ^ flags; changed != 0; changed &= changed - 1 {
		if bit := bits.TrailingZeros64(uint64(changed)); flags&(1<<bit) != 0 {
			c[bit]++
		} else {
			c[bit]--
		}
	}
}

func (c *flagCounts) sum(flags Flags) (n int) {
	for ; flags != 0; flags &= flags - 1 {
		n += int(c[bits.TrailingZeros64(uint64(flags))])
	}
	return n
}

func (t *Table) setFlags(r *Row, flags Flags) {
	if r.Group != nil {
		r.Group.counts.update(t.flagsOf(r), flags)
	}
	t.index.set(r.id, flags)
}

func (t *Table) flagsOf(r *Row) Flags {
	if r.id >= len(t.index.rows) {
		return 0
	}
	return t.index.rows[r.id]
}

func (x *flagIndex) set(id int, flags Flags) {
	for id >= len(x.rows) {
		if x.rows = append(x.rows, 0); len(x.rows) > len(x.blocks)*rowsPerBlock {
			x.blocks = append(x.blocks, 0)
		}
	}
	old := x.rows[id]
	x.counts.update(old, flags)
	x.rows[id] = flags
	block := id / rowsPerBlock
	if x.blocks[block] |= flags; old&^flags != 0 {
		x.blocks[block] = 0
		for _, f := range x.rows[block*rowsPerBlock : min((block+1)*rowsPerBlock, len(x.rows))] {
			x.blocks[block] |= f
		}
	}
}

// Count returns the number of rows that have a flag. For several flags it adds up their counts.
func (t *Table) Count(flags Flags) int { return t.index.counts.sum(flags) }

// Has reports whether the row has any of flags.
func (t *Table) Has(r *Row, flags Flags) bool { return t.flagsOf(r)&flags != 0 }

// FlagsIn returns the flags that any of a span's members has.
func (t *Table) FlagsIn(span memberset.Span) (flags Flags) {
	for id := span.First; id < span.End; id++ {
		if id%rowsPerBlock == 0 && id+rowsPerBlock <= span.End {
			flags, id = flags|t.index.blocks[id/rowsPerBlock], id+rowsPerBlock-1
		} else {
			flags |= t.index.rows[id]
		}
	}
	return flags
}

// All returns the rows that have any of flags, members first and in order.
func (t *Table) All(flags Flags) []*Row { return t.First(flags, t.Count(flags)) }

// First is All for up to limit rows.
func (t *Table) First(flags Flags, limit int) []*Row { return t.FirstIn(t.everyRow(), flags, limit) }

// Next is First, beginning after the last row for which a call failed, so that calls
// which keep failing cannot starve the rest.
func (t *Table) Next(flags Flags, limit int) []*Row { return t.NextIn(t.everyRow(), flags, limit) }

// NoteFailure has Next begin after r.
func (t *Table) NoteFailure(r *Row) { t.resumeAt = r.id + 1 }

func (t *Table) everyRow() memberset.Span { return memberset.Span{End: len(t.index.rows)} }

// NextIn is Next among a span's members.
func (t *Table) NextIn(span memberset.Span, flags Flags, limit int) []*Row {
	from := min(max(t.resumeAt, span.First), span.End)
	rows := t.FirstIn(memberset.Span{First: from, End: span.End}, flags, limit)
	return append(rows, t.FirstIn(memberset.Span{First: span.First, End: from}, flags, limit-len(rows))...)
}

// FirstIn is First among a span's members.
func (t *Table) FirstIn(span memberset.Span, flags Flags, limit int) (rows []*Row) {
	limit = min(limit, t.Count(flags))
	for id := span.First; id < span.End && len(rows) < limit; id++ {
		switch {
		case t.index.blocks[id/rowsPerBlock]&flags == 0:
			id |= rowsPerBlock - 1
		case t.index.rows[id]&flags != 0:
			rows = append(rows, t.rows[id])
		}
	}
	return rows
}
