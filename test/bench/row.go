package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// A row is one piece of work and one line of output. Each lives in a file of
// its own, which registers it from init.
type row struct {
	id      string // a number for a row with targets, a word for one without
	title   string
	measure func(context.Context) ([]finding, error)
}

var registered []row

func register(r row) { registered = append(registered, r) }

// pick returns the rows with the comma-separated ids, or all for "". Shorter
// ids sort first, which puts numbers in order and ahead of words.
func pick(rows []row, ids string) ([]row, error) {
	rows = slices.SortedFunc(slices.Values(rows), func(a, b row) int {
		return cmp.Or(cmp.Compare(len(a.id), len(b.id)), cmp.Compare(a.id, b.id))
	})
	if ids == "" {
		return rows, nil
	}
	known := make([]string, len(rows))
	for i, r := range rows {
		known[i] = r.id
	}
	var picked []row
	for id := range strings.SplitSeq(ids, ",") {
		i := slices.Index(known, strings.TrimSpace(id))
		if i < 0 {
			return nil, fmt.Errorf("no row %q; the rows are %s", id, strings.Join(known, ", "))
		}
		picked = append(picked, rows[i])
	}
	return picked, nil
}

// line is MET only if the row has targets and meets all of them.
func (r row) line(findings []finding, err error) string {
	if err != nil {
		return fmt.Sprintf("%s  ERROR   %s: %v", r.id, r.title, err)
	}
	worst, texts := unscored, make([]string, len(findings))
	for i, f := range findings {
		worst, texts[i] = max(worst, f.score), f.text
	}
	return fmt.Sprintf("%s  %-6s  %s: %s", r.id, [...]string{"-", "MET", "MISSED"}[worst], r.title, strings.Join(texts, "; "))
}

type score int

const (
	unscored score = iota
	met
	missed
)

// A finding is a figure in a row's line, with or without a target.
type finding struct {
	text  string
	score score
}

// note is a figure without a target.
func note(format string, args ...any) finding {
	return finding{text: fmt.Sprintf(format, args...)}
}

// check is a figure whose target is met if ok.
func check(ok bool, format string, args ...any) finding {
	if !ok {
		return finding{text: fmt.Sprintf(format, args...) + " [missed]", score: missed}
	}
	return finding{text: fmt.Sprintf(format, args...), score: met}
}

// atLeast reads "31.00× errgroup (target ≥ 15×)".
func atLeast(ratio, target float64, of string) finding {
	return check(ratio >= target, "%.2f× %s (target ≥ %g×)", ratio, of, target)
}

// atMost reads "1.05× the ideal time (target ≤ 1.2×)".
func atMost(ratio, target float64, of string) finding {
	return check(ratio <= target, "%.2f× %s (target ≤ %g×)", ratio, of, target)
}
