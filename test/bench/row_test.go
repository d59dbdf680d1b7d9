package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReportScoresEachRowAndCarriesOnAfterAnError(t *testing.T) {
	broken := errors.New("no server")
	giving := func(id string, err error, findings ...finding) row {
		return row{id: id, title: "work", measure: func(context.Context, *session) ([]finding, error) { return findings, err }}
	}
	var out strings.Builder
	err := new(session).report(t.Context(), &out, io.Discard, []row{
		giving("1", nil, note("%d ns", 3000), atLeast(15, 15, "peer")),
		giving("2", broken),
		giving("3", nil, atMost(1.3, 1.2, "ideal"), note("no call").against("0", true)),
		giving("4", nil, atLeast(math.NaN(), 1, "peer")),
		giving("5", nil, note("3 ns")),
	})
	require.ErrorIs(t, err, broken)
	assert.Equal(t, tableHeader+`| 1 | work | 3,000 ns; 15.00× peer | ≥ 15× | MET |
| 2 | work | | | ERROR |
| 3 | work | **1.30× ideal**; no call | ≤ 1.2×; 0 | MISSED |
| 4 | work | **NaN× peer** | ≥ 1× | MISSED |
| 5 | work | 3 ns |  |  |
`, out.String())
}

func TestTheManualHasEveryRow(t *testing.T) {
	page, err := os.ReadFile("../../docs/performance.md")
	require.NoError(t, err)
	for _, r := range registered {
		assert.Equal(t, 1, strings.Count(string(page), fmt.Sprintf("| %s | %s |", r.id, r.title)), "row %s", r.id)
	}
}

func TestPickOrdersAndFiltersRows(t *testing.T) {
	rows := []row{{id: "reads"}, {id: "10"}, {id: "2"}}

	all, err := pick(rows, "")
	require.NoError(t, err)
	assert.Equal(t, []row{{id: "2"}, {id: "10"}, {id: "reads"}}, all)

	some, err := pick(rows, "2, reads")
	require.NoError(t, err)
	assert.Equal(t, []row{{id: "2"}, {id: "reads"}}, some)

	_, err = pick(rows, "2,7")
	require.EqualError(t, err, `no row "7"; the rows are 2, 10, reads`)
}

func TestInterleaveTakesTurnsAndReturnsMedians(t *testing.T) {
	var order string
	giving := func(name string, figures ...float64) trial {
		return func() (float64, error) {
			order += name
			figure := figures[0]
			figures = figures[1:]
			return figure, nil
		}
	}
	medians, err := new(session).interleave(t.Context(), 4, giving("a", 1, 900, 2, 4), giving("b", 7, 7, 0, 7))
	require.NoError(t, err)
	assert.Equal(t, "abbaabba", order)
	assert.Equal(t, []float64{3, 7}, medians)
}
