package printable_test

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/podsteward/podsteward/internal/printable"
)

func TestLine(t *testing.T) {
	for name, tc := range map[string]struct {
		in   string
		max  int
		want string
	}{
		"plain text is kept":          {"pod 日本 failed", 64, "pod 日本 failed"},
		"lines are joined":            {" a\r\n\tb\u2028c\n", 64, "a b c"},
		"escapes are disarmed":        {"a\x1b[2Jb\u009b1m\x07", 64, "a [2Jb 1m"},
		"colour codes are dropped":    {"\x1b[1;35mKey\x1b[0mError \x1b[\x1b[m2J", 64, "KeyError [2J"},
		"bidi controls are dropped":   {"a\u202eb\u2066c", 64, "abc"},
		"invalid bytes are replaced":  {"a\xffb", 64, "a\ufffdb"},
		"an exact fit is not cut":     {"abcdef\n", 6, "abcdef"},
		"long text gets an ellipsis":  {"abcdefg", 6, "abc…"},
		"the cut does not split rune": {"日本語です", 8, "日…"},
		"no room for an ellipsis":     {"abcdef", 2, ""},
		"negative limit":              {"abc", -1, ""},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, tc.want, printable.Line(tc.in, tc.max))
		})
	}
}

func FuzzLine(f *testing.F) {
	f.Add("a\x1b[0m\u202e\xff 日本語\n", 9)
	f.Fuzz(func(t *testing.T, s string, maxBytes int) {
		got := printable.Line(s, maxBytes)
		assert.LessOrEqual(t, len(got), max(0, maxBytes))
		assert.True(t, utf8.ValidString(got))
		assert.False(t, strings.ContainsFunc(got, func(r rune) bool {
			return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
		}))
		assert.Equal(t, got, printable.Line(got, maxBytes), "a second pass changes nothing")
	})
}
