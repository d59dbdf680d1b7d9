// Package memberset holds a set of member numbers and its stored text form.
//
// The form is a list of ranges, "0-63,70", unless that would be long and a
// bitmap is shorter. The bitmap is "bits:" and unpadded base64, in which member
// i is bit i%8 of byte i/8. It caps a set at 17 kB.
package memberset

import (
	"encoding/base64"
	"fmt"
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

// String returns the stored form.
func (s Set) String() string {
	limit := max(readableLen, len(bitmapPrefix)+base64.RawStdEncoding.EncodedLen(len(s)))
	var text []byte
	for i := 0; i < len(s)*8; i++ {
		if !s.Has(i) {
			continue
		}
		first := i
		for s.Has(i + 1) {
			i++
		}
		if len(text) > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(text, int64(first), 10)
		if i > first {
			text = strconv.AppendInt(append(text, '-'), int64(i), 10)
		}
		if len(text) > limit {
			return bitmapPrefix + base64.RawStdEncoding.EncodeToString(s)
		}
	}
	return string(text)
}

// Parse reads the stored form of a set whose members are all below size.
func Parse(text string, size int) (Set, error) {
	if encoded, ok := strings.CutPrefix(text, bitmapPrefix); ok {
		return parseBitmap(encoded, size)
	}
	if text == "" {
		return nil, nil
	}
	var s Set
	next := 0
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.Atoi(from)
		last, errLast := strconv.Atoi(to)
		if errFirst != nil || errLast != nil || first < next || last < first || last >= size {
			return nil, fmt.Errorf("%.20q is not an ascending range of members below %d", part, size)
		}
		for i := first; i <= last; i++ {
			s.Add(i)
		}
		next = last + 1
	}
	return s, nil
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
