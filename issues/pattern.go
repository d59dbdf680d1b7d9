package issues

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

const (
	maxPatternBytes = 4096
	// maxCompiledBytes bounds the memory of all of a Classifier's expressions. A
	// rule file of the largest size fits, unless repeats or Unicode classes blow it up.
	maxCompiledBytes = 64 << 20
)

// patternCompiler compiles the expressions of one set of rules.
type patternCompiler struct{ bytes int64 }

// compile returns nil for an empty pattern.
func (p *patternCompiler) compile(pattern string) (*regexp.Regexp, error) {
	switch {
	case pattern == "":
		return nil, nil
	case len(pattern) > maxPatternBytes:
		return nil, fmt.Errorf("the expression is longer than %d bytes", maxPatternBytes)
	case strings.ContainsRune(pattern, '\u00a0'):
		// Pasted from a web page, it looks like a space and matches none.
		return nil, errors.New(`the expression holds a no-break space; write a plain space, or \xa0`)
	case strings.HasSuffix(pattern, "\n"):
		// YAML's | and > add one, and few messages have it.
		return nil, errors.New(`the expression ends in a line break; in YAML write |- or >-, or \n to match one`)
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	if p.bytes += compiledSize(parsed); p.bytes > maxCompiledBytes {
		return nil, fmt.Errorf("the rules' expressions need more than the limit of %d MiB; write + or * in place of a large count such as {1,999}", maxCompiledBytes>>20)
	}
	return regexp.Compile(pattern)
}

// compiledSize estimates an expression's memory before it is compiled, which
// writes every counted repeat out.
func compiledSize(re *syntax.Regexp) int64 {
	const instruction, classBound = 48, 8
	size := int64(instruction)
	if re.Op == syntax.OpLiteral {
		return size * int64(len(re.Rune))
	}
	size += classBound * int64(len(re.Rune))
	for _, sub := range re.Sub {
		size += compiledSize(sub)
	}
	if re.Op == syntax.OpRepeat {
		size *= int64(max(re.Min, re.Max, 1))
	}
	return size
}

// matchesWhole needs an expression that prefers the longest match.
func matchesWhole(re *regexp.Regexp, text string) bool {
	return re.MatchString(text) && re.FindString(text) == text
}
