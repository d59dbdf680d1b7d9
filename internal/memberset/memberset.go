// Package memberset holds a set of member numbers and its stored text form.
//
// The form is a list of ranges, "0-63,70", unless that would be long and a
// bitmap is shorter. The bitmap is "bits:" and unpadded base64, in which member
// i is bit i%8 of byte i/8. It caps a set at 17 kB.
package memberset

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// MaxMembers is the size of the largest job.
const MaxMembers = 100_000

const (
	bitmapPrefix = "bits:"
	// readableLen is the length up to which ranges win even over a shorter bitmap.
	readableLen = 256
)

// Span is the members from First up to, and without, End.
type Span struct{ First, End int }

// Len returns the number of members.
func (s Span) Len() int { return s.End - s.First }

// Has reports whether member is in the span.
func (s Span) Has(member int) bool { return member >= s.First && member < s.End }

// Members returns them in ascending order.
func (s Span) Members() []int {
	members := make([]int, s.Len())
	for i := range members {
		members[i] = s.First + i
	}
	return members
}

// Set is a bitmap of members. The nil Set is empty.
type Set []byte

// Has reports whether member is in the set.
func (s Set) Has(member int) bool {
	return member >= 0 && member/8 < len(s) && s[member/8]&(1<<(member%8)) != 0
}

// Add puts a member, which must not be negative, in the set.
func (s *Set) Add(member int) {
	if missing := member/8 + 1 - len(*s); missing > 0 {
		*s = append(*s, make([]byte, missing)...)
	}
	(*s)[member/8] |= 1 << (member % 8)
}

// Len returns the number of members.
func (s Set) Len() int {
	n := 0
	for _, b := range s {
		n += bits.OnesCount8(b)
	}
	return n
}

// Remove takes a member out of the set.
func (s *Set) Remove(member int) {
	if s.Has(member) {
		(*s)[member/8] &^= 1 << (member % 8)
		*s = bytes.TrimRight(*s, "\x00") // the stored bitmap ends at a member
	}
}

// All yields the members in ascending order.
func (s Set) All() iter.Seq[int] { return s.Differences(nil) }

// Differences yields, in ascending order, the members that are in just one of the sets.
func (s Set) Differences(other Set) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i < max(len(s), len(other)); i++ {
			for i+8 <= min(len(s), len(other)) && [8]byte(s[i:]) == [8]byte(other[i:]) {
				i += 8
			}
			for differ := s.byteAt(i) ^ other.byteAt(i); differ != 0; differ &= differ - 1 {
				if !yield(i*8 + bits.TrailingZeros8(differ)) {
					return
				}
			}
		}
	}
}

func (s Set) byteAt(i int) byte {
	if i < len(s) {
		return s[i]
	}
	return 0
}

// AddSpan puts a span's members in the set.
func (s *Set) AddSpan(span Span) {
	for i := span.End - 1; i >= span.First; i-- {
		if s.Add(i); i%8 == 7 && i-7 >= span.First {
			(*s)[i/8], i = 0xff, i-7
		}
	}
}

// HasAll reports whether each of the span's members is in the set.
func (s Set) HasAll(span Span) bool { return s.runEnd(span, true) == span.End }

// Count returns how many of the span's members are in the set.
func (s Set) Count(span Span) (n int) {
	for run := range s.Runs(span) {
		n += run.Len()
	}
	return n
}

// Runs yields the set's unbroken runs within a span, in ascending order.
func (s Set) Runs(within Span) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		end := min(within.End, len(s)*8)
		for first := s.runEnd(Span{within.First, end}, false); first < end; {
			run := Span{first, s.runEnd(Span{first, end}, true)}
			if !yield(run) {
				return
			}
			first = s.runEnd(Span{run.End, end}, false)
		}
	}
}

// runEnd returns the span's first member whose membership differs from in, or else its End.
func (s Set) runEnd(span Span, in bool) int {
	var same uint64
	if in {
		same = math.MaxUint64
	}
	for i := span.First; i < span.End; i = (i | 7) + 1 {
		for i/8+8 <= len(s) && i < span.End && binary.LittleEndian.Uint64(s[i/8:]) == same {
			i = i&^7 + 64
		}
		differ := s.byteAt(i / 8)
		if in {
			differ = ^differ
		}
		if differ >>= i % 8; differ != 0 {
			return min(i+bits.TrailingZeros8(differ), span.End)
		}
	}
	return span.End
}

// String returns the stored form.
func (s Set) String() string {
	return format(s.Runs(Span{0, len(s) * 8}), len(s), func() Set { return s })
}

// Ranges returns the form of ranges, whatever its length.
func (s Set) Ranges() string { return format(s.Runs(Span{0, len(s) * 8}), math.MaxInt32/8, nil) }

// Format returns the stored form of runs that ascend and do not touch.
func Format(runs []Span) string {
	return format(slices.Values(runs), (runs[len(runs)-1].End+7)/8, func() (s Set) {
		for _, run := range slices.Backward(runs) {
			s.AddSpan(run)
		}
		return s
	})
}

func format(runs iter.Seq[Span], bitmapLen int, bitmap func() Set) string {
	limit := max(readableLen, len(bitmapPrefix)+base64.RawStdEncoding.EncodedLen(bitmapLen))
	var text []byte
	for run := range runs {
		if len(text) > 0 {
			text = append(text, ',')
		}
		if text = strconv.AppendInt(text, int64(run.First), 10); run.Len() > 1 {
			text = strconv.AppendInt(append(text, '-'), int64(run.End-1), 10)
		}
		if len(text) > limit {
			return bitmapPrefix + base64.RawStdEncoding.EncodeToString(bitmap())
		}
	}
	return string(text)
}

// Read is Parse for a status that is valid. Damage reads as the empty set.
func Read[T ~string](text T) Set {
	s, _ := Parse(string(text), MaxMembers)
	return s
}

// Parse reads the stored form of a set whose members are all below size.
func Parse(text string, size int) (Set, error) {
	if encoded, ok := strings.CutPrefix(text, bitmapPrefix); ok {
		return parseBitmap(encoded, size)
	}
	var s Set
	if highest, err := strconv.Atoi(text[strings.LastIndexAny(text, ",-")+1:]); err == nil && highest < size {
		s = make(Set, 0, highest/8+1)
	}
	err := scanRanges(text, size, (&s).AddSpan)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Covers reports whether a valid stored set has each of the members, at a cost that follows its text.
func Covers[T ~string](text T, members []int) bool {
	left := slices.Sorted(slices.Values(members))
	_ = Scan(string(text), MaxMembers, func(run Span) {
		for len(left) > 0 && run.Has(left[0]) {
			left = left[1:]
		}
	})
	return len(left) == 0
}

// Scan visits the runs of a stored set, at a cost that follows the text and not the set. visit may be nil.
func Scan(text string, size int, visit func(Span)) error {
	encoded, isBitmap := strings.CutPrefix(text, bitmapPrefix)
	if !isBitmap {
		return scanRanges(text, size, visit)
	}
	s, err := parseBitmap(encoded, size)
	if visit != nil {
		for run := range s.Runs(Span{0, size}) {
			visit(run)
		}
	}
	return err
}

func scanRanges(text string, size int, visit func(Span)) error {
	if text == "" {
		return nil
	}
	next := 0
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(part, "-")
		first, err := strconv.Atoi(from)
		last := first
		if isRange && err == nil {
			last, err = strconv.Atoi(to)
		}
		if err != nil || first < next || last < first || last >= size {
			return fmt.Errorf("%.20q is not an ascending range of members below %d", part, size)
		}
		if next = last + 1; visit != nil {
			visit(Span{first, next})
		}
	}
	return nil
}

func parseBitmap(encoded string, size int) (Set, error) {
	raw, err := base64.RawStdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, fmt.Errorf("member bitmap: %w", err)
	}
	if n := len(raw); n == 0 || raw[n-1] == 0 || (n-1)*8+bits.Len8(raw[n-1]) > size {
		return nil, fmt.Errorf("member bitmap does not end at a member below %d", size)
	}
	return raw, nil
}
