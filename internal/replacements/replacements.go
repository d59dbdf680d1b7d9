// Package replacements reads and writes Status.Replacements.
package replacements

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/podsteward/podsteward/internal/memberset"
)

// MaxKind is how much of a kind is kept.
const MaxKind = 32

// Room returns the most text that keeps a status under 64 KiB, or with groups under 256 KiB.
func Room(grouped bool) int {
	if grouped {
		return 150 << 10
	}
	return 12 << 10
}

// Entry is what is recorded of a replaced member. The zero value is a member on its first pod.
type Entry struct {
	Epoch int
	// User and Infrastructure count the retries that the member has spent.
	User, Infrastructure int32
	// NotBefore is the Unix time at which its backoff ends, or 0 once it has its pod.
	NotBefore int64
	// Kind is that of its last failure. Version 2 has none.
	Kind string
}

// Run is members in a row that have the same entry.
type Run struct {
	memberset.Span
	Entry
}

// Runs holds the entries in ascending order, at a cost that follows the stored text and not the members.
type Runs []Run

// Parse reads the stored form for a job of that size.
func Parse(text string, size, room int) (runs Runs, err error) {
	if len(text) > room {
		return nil, fmt.Errorf("the replacements take %d bytes, and may take %d", len(text), room)
	}
	if text == "" {
		return nil, nil
	}
	for history := range strings.SplitSeq(text, ";") {
		head, members, _ := strings.Cut(history, "=")
		entry, ok := parseHead(head)
		if !ok || members == "" {
			return nil, fmt.Errorf("%.40q is not a history of replaced members", history)
		}
		if err := memberset.Scan(members, size, func(span memberset.Span) { runs = append(runs, Run{span, entry}) }); err != nil {
			return nil, err
		}
		if len(runs) > size {
			break // some overlap
		}
	}
	slices.SortFunc(runs, func(a, b Run) int { return cmp.Compare(a.First, b.First) })
	for i := 1; i < len(runs); i++ {
		if runs[i].First < runs[i-1].End {
			return nil, fmt.Errorf("member %d has two histories", runs[i].First)
		}
	}
	return runs, nil
}

// Read is Parse for a status that is valid.
func Read(text string) Runs {
	runs, _ := Parse(text, memberset.MaxMembers, Room(true))
	return runs
}

// At returns a member's entry.
func (r Runs) At(member int) Entry {
	i, _ := slices.BinarySearchFunc(r, member+1, func(run Run, end int) int { return cmp.Compare(run.End, end) })
	if i < len(r) && r[i].Has(member) {
		return r[i].Entry
	}
	return Entry{}
}

// With returns the entries after edits, by member. The zero entry removes one.
func (r Runs) With(edits map[int]Entry) (edited Runs) {
	var over Runs
	for _, member := range slices.Sorted(maps.Keys(edits)) {
		over = append(over, Run{memberset.Span{First: member, End: member + 1}, edits[member]})
	}
	align(r, over, func(span memberset.Span, old, edit *Entry) { edited = edited.Append(span, *cmp.Or(edit, old)) })
	return edited
}

// Append adds a run after the last, unless it is empty or its entry is zero.
func (r Runs) Append(span memberset.Span, entry Entry) Runs {
	switch last := len(r) - 1; {
	case entry == Entry{}, span.Len() <= 0:
	case last >= 0 && r[last].End == span.First && r[last].Entry == entry:
		r[last].End = span.End
	default:
		r = append(r, Run{span, entry})
	}
	return r
}

// Differences returns, in ascending order, the members whose entries are not the same in both.
func (r Runs) Differences(other Runs) (members []int) {
	align(r, other, func(span memberset.Span, a, b *Entry) {
		if a == nil || b == nil || *a != *b {
			members = append(members, span.Members()...)
		}
	})
	return members
}

// align visits each stretch in which either has an entry, and neither changes. One that has none is nil.
func align(a, b Runs, visit func(span memberset.Span, inA, inB *Entry)) {
	sides := [2]Runs{a, b}
	for at := 0; len(sides[0])+len(sides[1]) > 0; {
		var entries [2]*Entry
		end := math.MaxInt
		for i, side := range sides {
			switch {
			case len(side) == 0:
			case side[0].First > at:
				end = min(end, side[0].First)
			default:
				entries[i], end = &side[0].Entry, min(end, side[0].End)
			}
		}
		if entries != [2]*Entry{} {
			visit(memberset.Span{First: at, End: end}, entries[0], entries[1])
		}
		at = end
		for i, side := range sides {
			if len(side) > 0 && side[0].End == at {
				sides[i] = side[1:]
			}
		}
	}
}

func parseHead(head string) (Entry, bool) {
	counts, notBefore, timed := strings.Cut(head, "@")
	fields := strings.Split(counts, "/")
	if !timed {
		notBefore = "0"
	}
	if len(fields) == 3 {
		fields = append(fields, "")
	}
	if len(fields) != 4 || len(fields[3]) > MaxKind {
		return Entry{}, false
	}
	epoch, errEpoch := strconv.ParseUint(fields[0], 10, 30)
	user, errUser := strconv.ParseUint(fields[1], 10, 30)
	infrastructure, errInfrastructure := strconv.ParseUint(fields[2], 10, 30)
	unix, errTime := strconv.ParseUint(notBefore, 10, 40)
	entry := Entry{int(epoch), int32(user), int32(infrastructure), int64(unix), fields[3]}
	return entry, entry != Entry{} && cmp.Or(errEpoch, errUser, errInfrastructure, errTime) == nil
}

// String returns the stored form, in which members with equal entries share a history.
func (r Runs) String() string {
	spans := map[Entry][]memberset.Span{}
	var order []Entry
	for _, run := range r {
		if spans[run.Entry] == nil {
			order = append(order, run.Entry)
		}
		spans[run.Entry] = append(spans[run.Entry], run.Span)
	}
	parts := make([]string, len(order))
	for i, entry := range order {
		parts[i] = fmt.Sprintf("%d/%d/%d", entry.Epoch, entry.User, entry.Infrastructure)
		if entry.Kind != "" {
			parts[i] += "/" + entry.Kind
		}
		if entry.NotBefore > 0 {
			parts[i] += "@" + strconv.FormatInt(entry.NotBefore, 10)
		}
		parts[i] += "=" + memberset.Format(spans[entry])
	}
	return strings.Join(parts, ";")
}
