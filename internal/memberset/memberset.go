// Package memberset holds a set of member numbers and its stored text form.
//
// The form is a list of ranges, "0-63,70", unless that would be long and a
// bitmap is shorter. The bitmap is "bits:" and unpadded base64, in which member
// i is bit i%8 of byte i/8. It caps a set at 17 kB.
package memberset

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"iter"
	"math/bits"
	"strconv"
	"strings"
)

const (
	bitmapPrefix = "bits:"
	// readableLen is the length up to which ranges win even over a shorter bitmap.
	readableLen = 256
)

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
		for i := range max(len(s), len(other)) {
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

// runEnd returns the first index from i on whose membership differs from in.
func (s Set) runEnd(i int, in bool) int {
	whole := byte(0)
	if in {
		whole = 0xff
	}
	for i < len(s)*8 && s.Has(i) == in {
		if i%8 == 0 && s[i/8] == whole {
			i += 7
		}
		i++
	}
	return i
}

// String returns the stored form.
func (s Set) String() string {
	limit := max(readableLen, len(bitmapPrefix)+base64.RawStdEncoding.EncodedLen(len(s)))
	var text []byte
	for first := s.runEnd(0, false); first < len(s)*8; {
		end := s.runEnd(first, true)
		if len(text) > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(text, int64(first), 10)
		if end-1 > first {
			text = strconv.AppendInt(append(text, '-'), int64(end-1), 10)
		}
		if len(text) > limit {
			return bitmapPrefix + base64.RawStdEncoding.EncodeToString(s)
		}
		first = s.runEnd(end, false)
	}
	return string(text)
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
	err := scanRanges(text, size, func(first, last int) {
		s.Add(last)
		for i := first; i < last; i++ {
			if i%8 == 0 && i+8 <= last {
				s[i/8], i = 0xff, i+7
			} else {
				s.Add(i)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Check returns the error that Parse would, at a cost that follows the text and not the set.
func Check(text string, size int) error {
	if encoded, ok := strings.CutPrefix(text, bitmapPrefix); ok {
		_, err := parseBitmap(encoded, size)
		return err
	}
	return scanRanges(text, size, func(int, int) {})
}

func scanRanges(text string, size int, visit func(first, last int)) error {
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
		visit(first, last)
		next = last + 1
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
