// Package printable makes text from a cluster safe to put in a status, a log
// line or a terminal.
package printable

import (
	"math"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const ellipsis = "…"

var colourCode = regexp.MustCompile("\x1b\\[[0-9;:]*m")

// Line returns s as one line of valid UTF-8, at most maxBytes long.
//
// Each run of white space or control characters becomes one space, and none is
// left at either end. Colour codes are dropped, as are bidirectional controls,
// which reorder what a reader sees. Invalid bytes become U+FFFD. Text that is too
// long is cut at a rune boundary and ends in an ellipsis, if there is room for one.
func Line(s string, maxBytes int) string {
	if strings.Contains(s, "\x1b") {
		s = colourCode.ReplaceAllLiteralString(s, "")
	}
	var b strings.Builder
	b.Grow(max(0, min(len(s), maxBytes)))
	gap := false
	for _, r := range s {
		switch {
		case unicode.IsSpace(r) || unicode.IsControl(r):
			gap = b.Len() > 0
		case unicode.Is(unicode.Bidi_Control, r):
		default:
			if gap {
				b.WriteByte(' ')
				gap = false
			}
			b.WriteRune(r)
			if b.Len() > maxBytes {
				return cut(b.String(), maxBytes)
			}
		}
	}
	return b.String()
}

// cut shortens s, which is valid UTF-8 and longer than maxBytes.
func cut(s string, maxBytes int) string {
	end := maxBytes - len(ellipsis)
	if end < 0 {
		return ""
	}
	for !utf8.RuneStart(s[end]) {
		end--
	}
	return strings.TrimSuffix(s[:end], " ") + ellipsis
}

// Abridge returns s as one printable line of at most maxBytes. It cuts the
// middle, since wrapped errors and stack traces give their cause last.
func Abridge(s string, maxBytes int) string {
	line := Line(s, math.MaxInt)
	if len(line) <= maxBytes {
		return line
	}
	tail := strings.ToValidUTF8(line[len(line)-maxBytes/2:], "")
	return Line(line, maxBytes-len(tail)) + tail
}
