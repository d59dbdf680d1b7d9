package main

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReportScoresEachRowAndCarriesOnAfterAnError(t *testing.T) {
	broken := errors.New("no server")
	giving := func(id string, err error, findings ...finding) row {
		return row{id: id, title: "work", measure: func(context.Context) ([]finding, error) { return findings, err }}
	}
	var out strings.Builder
	err := report(t.Context(), &out, []row{
		giving("1", nil, note("3 ns"), atLeast(15, 15, "peer")),
		giving("2", broken),
		giving("3", nil, atMost(1.3, 1.2, "ideal"), check(true, "fine")),
		giving("4", nil, atLeast(math.NaN(), 1, "peer")),
		giving("reads", nil, note("3 ns")),
	})
	require.ErrorIs(t, err, broken)
	assert.Equal(t, `1  MET     work: 3 ns; 15.00× peer (target ≥ 15×)
2  ERROR   work: no server
3  MISSED  work: 1.30× ideal (target ≤ 1.2×) [missed]; fine
4  MISSED  work: NaN× peer (target ≥ 1×) [missed]
reads  -       work: 3 ns
`, out.String())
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
	medians, err := interleave(t.Context(), 4, giving("a", 1, 900, 2, 4), giving("b", 7, 7, 0, 7))
	require.NoError(t, err)
	assert.Equal(t, "abbaabba", order)
	assert.Equal(t, []float64{3, 7}, medians)
}
