// Package layout reads and writes Status.Groups, which divides a job's members into groups and slices.
package layout

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/podsteward/podsteward/internal/memberset"
)

// MaxGroups keeps the status small.
const MaxGroups = 128

// Group is a named span of the job's members.
type Group struct {
	Name string
	memberset.Span
	// Slice is how many members restart together, or 0 if a fault restarts the job.
	Slice int
	// Started says that the groups which it waits for have let it start.
	Started, Succeeded bool
}

// SliceOf returns the member's slice, or the member alone if the group has none.
func (g Group) SliceOf(member int) memberset.Span {
	size := max(g.Slice, 1)
	first := member - (member-g.First)%size
	return memberset.Span{First: first, End: first + size}
}

// HasEnded reports whether the member's result stands through a suspension: its group
// has succeeded, or all of its slice has finished.
func (g Group) HasEnded(member int, finished memberset.Set) bool {
	return g.Succeeded || g.Slice > 0 && finished.HasAll(g.SliceOf(member))
}

// Layout is a job's groups, in the order of their members. A flat job has one, with no name.
type Layout []Group

// Parse reads the stored form of a job of that size.
func Parse(text string, members int) (Layout, error) {
	if text == "" {
		return Layout{{Span: memberset.Span{End: members}, Started: true}}, nil
	}
	if n := strings.Count(text, ";") + 1; n > MaxGroups {
		return nil, fmt.Errorf("it has %d groups, and may have %d", n, MaxGroups)
	}
	var l Layout
	for part := range strings.SplitSeq(text, ";") {
		g, ok := parseGroup(part, l.Members())
		if _, repeated := l.Named(g.Name); !ok || repeated {
			return nil, fmt.Errorf("%.80q is not a group", part)
		}
		l = append(l, g)
	}
	if l.Members() != members {
		return nil, fmt.Errorf("its groups have %d members, and not %d", l.Members(), members)
	}
	return l, nil
}

func parseGroup(text string, first int) (g Group, ok bool) {
	if text, g.Succeeded = strings.CutSuffix(text, "!"); !g.Succeeded {
		text, g.Started = strings.CutSuffix(text, "+")
	}
	name, numbers, _ := strings.Cut(text, "=")
	sizeText, sliceText, _ := strings.Cut(numbers, "/")
	size, sizeErr := strconv.ParseUint(sizeText, 10, 20)
	slice, sliceErr := strconv.ParseUint(sliceText, 10, 20)
	g.Name, g.Span, g.Slice, g.Started = name, memberset.Span{First: first, End: first + int(size)}, int(slice), g.Started || g.Succeeded
	return g, cmp.Or(sizeErr, sliceErr) == nil && size%max(slice, 1) == 0 && len(validation.IsDNS1123Label(name)) == 0
}

// Read is Parse for a status that is valid. Damage reads as no group at all.
func Read(text string, members int32) Layout {
	l, _ := Parse(text, int(members))
	return l
}

// String returns the stored form.
func (l Layout) String() string {
	var parts []string
	for _, g := range l {
		mark := ""
		switch {
		case g.Name == "":
			return ""
		case g.Succeeded:
			mark = "!"
		case g.Started:
			mark = "+"
		}
		parts = append(parts, fmt.Sprintf("%s=%d/%d%s", g.Name, g.Len(), g.Slice, mark))
	}
	return strings.Join(parts, ";")
}

// Members returns the job's size.
func (l Layout) Members() int {
	if len(l) == 0 {
		return 0
	}
	return l[len(l)-1].End
}

// Of returns the group of one of the job's members.
func (l Layout) Of(member int) *Group {
	i, _ := slices.BinarySearchFunc(l, member+1, func(g Group, end int) int { return cmp.Compare(g.End, end) })
	return &l[i]
}

// Named returns the index of the group of that name.
func (l Layout) Named(name string) (int, bool) {
	i := slices.IndexFunc(l, func(g Group) bool { return g.Name == name })
	return i, i >= 0
}

// ResizesTo reports whether the other differs at most in the sizes of groups that have slices.
func (l Layout) ResizesTo(other Layout) bool {
	return slices.EqualFunc(l, other, func(a, b Group) bool {
		return a.Name == b.Name && a.Slice == b.Slice && (a.Slice > 0 || a.Len() == b.Len())
	})
}

// HasShapeOf reports whether the other has the same groups, slices and sizes.
func (l Layout) HasShapeOf(other Layout) bool {
	return slices.EqualFunc(l, other, func(a, b Group) bool { return a.Name == b.Name && a.Slice == b.Slice && a.Span == b.Span })
}
