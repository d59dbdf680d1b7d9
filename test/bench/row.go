package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// A row is one piece of work and one line of output. Each lives in a file of
// its own, which registers it from init.
type row struct {
	id      string
	title   string
	measure func(context.Context, *session) ([]finding, error)
}

var registered []row

func register(r row) { registered = append(registered, r) }

// pick returns the rows with the comma-separated ids, or all for "". Shorter
// ids sort first, which puts numbers in order.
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

const tableHeader = "| Row | Work | Measured | Target | Result |\n|---|---|---|---|---|\n"

// line is the row in Markdown. It is MET only if the row has targets and meets all
// of them. A figure that missed is in bold.
func (r row) line(findings []finding, err error) string {
	if err != nil {
		return fmt.Sprintf("| %s | %s | | | ERROR |", r.id, r.title)
	}
	var texts, targets []string
	result := ""
	for _, f := range findings {
		if f.target != "" {
			targets, result = append(targets, f.target), cmp.Or(result, "MET")
		}
		if f.missed {
			f.text, result = "**"+f.text+"**", "MISSED"
		}
		texts = append(texts, f.text)
	}
	return fmt.Sprintf("| %s | %s | %s | %s | %s |", r.id, r.title, strings.Join(texts, "; "), strings.Join(targets, "; "), result)
}

// A finding is a figure in a row's line, with or without a target.
type finding struct {
	text, target string
	missed       bool
}

// note is a figure without a target.
func note(format string, args ...any) finding {
	return finding{text: message.NewPrinter(language.English).Sprintf(format, args...)}
}

// against gives a figure a target.
func (f finding) against(target string, met bool) finding {
	return finding{text: f.text, target: target, missed: !met}
}

// atLeast reads "31.00× errgroup", against "≥ 15×".
func atLeast(ratio, target float64, of string) finding {
	return note("%.2f× %s", ratio, of).against(fmt.Sprintf("≥ %g×", target), ratio >= target)
}

// noSlower compares two times under one rate limit, at the two places that it prints.
func noSlower(peer, ours float64) finding {
	return atLeast(math.Round(100*peer/ours)/100, 1, "as fast")
}

// atMost reads "1.05× the ideal time", against "≤ 1.2×".
func atMost(ratio, target float64, of string) finding {
	return note("%.2f× %s", ratio, of).against(fmt.Sprintf("≤ %g×", target), ratio <= target)
}
