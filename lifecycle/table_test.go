package lifecycle_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/lifecycle"
)

type moves = map[string][]string

type move struct {
	from, to string
	attempts int // how far the attempt advances
	want     error
}

func checkMoves(t *testing.T, steps, loops moves, cases []move, neverSkipped ...string) {
	t.Helper()
	table, err := lifecycle.NewTable(steps, loops, neverSkipped...)
	require.NoError(t, err)
	for _, c := range cases {
		err := table.Check(lifecycle.Position[string]{Attempt: 2, Phase: c.from}, lifecycle.Position[string]{Attempt: 2 + c.attempts, Phase: c.to})
		assert.ErrorIs(t, err, c.want, "%+v", c)
	}
}

func TestTheSparkOperatorsPhases(t *testing.T) {
	checkMoves(t, moves{
		"new":          {"submitted"},
		"submitted":    {"running"},
		"running":      {"succeeding", "failing", "invalidating"},
		"succeeding":   {"completed", "pending rerun"},
		"failing":      {"failed", "pending rerun"},
		"invalidating": {"pending rerun"},
	}, moves{"pending rerun": {"submitted"}}, []move{
		{"new", "running", 0, nil},
		{"running", "running", 0, nil},
		{"submitted", "invalidating", 0, nil},
		{"pending rerun", "submitted", 1, nil},
		{"pending rerun", "running", 1, nil},
		{"failing", "running", 1, lifecycle.ErrBackward},
		{"invalidating", "failed", 0, lifecycle.ErrBackward},
		{"succeeding", "failing", 0, lifecycle.ErrBackward},
		{"pending rerun", "submitted", 0, lifecycle.ErrBackward},
		{"pending rerun", "new", 1, lifecycle.ErrBackward},
		{"pending rerun", "submitted", 2, lifecycle.ErrBackward},
		{"completed", "submitted", 1, lifecycle.ErrBackward},
		{"running", "failing", -1, lifecycle.ErrStale},
		{"running", "unknown", 0, lifecycle.ErrInvalid},
	})
}

func TestMLRunsPhases(t *testing.T) {
	checkMoves(t, moves{
		"created":  {"pending"},
		"pending":  {"running"},
		"running":  {"aborting", "completed", "error"},
		"aborting": {"aborted"},
	}, nil, []move{
		{"created", "aborting", 0, nil},
		{"pending", "completed", 0, nil},
		{"aborting", "aborted", 0, nil},
		{"aborting", "completed", 0, lifecycle.ErrBackward},
		{"aborted", "completed", 0, lifecycle.ErrBackward},
		{"completed", "error", 0, lifecycle.ErrBackward},
		{"running", "pending", 0, lifecycle.ErrBackward},
		{"error", "pending", 1, lifecycle.ErrBackward},
	})
}

func TestATableMayLoopOnlyIntoTheNextAttempt(t *testing.T) {
	_, err := lifecycle.NewTable(moves{"a": {"b"}, "b": {"c"}, "c": {"a"}}, nil)
	require.ErrorContains(t, err, "leads back to itself")
	_, err = lifecycle.NewTable(moves{}, nil)
	require.ErrorIs(t, err, lifecycle.ErrInvalid)
}

func TestABuildIsNotCanceledWithoutItsTeardown(t *testing.T) {
	steps := moves{"queued": {"running"}, "running": {"canceling", "passed", "failed"}, "canceling": {"canceled"}, "retrying": {"queued"}}
	checkMoves(t, steps, moves{"failed": {"retrying"}, "canceled": {"queued"}}, []move{
		{"queued", "canceling", 0, nil},
		{"queued", "passed", 0, nil},
		{"canceling", "canceled", 0, nil},
		{"canceled", "running", 1, nil},
		{"failed", "retrying", 1, nil},
		{"running", "canceled", 0, lifecycle.ErrBackward},
		{"queued", "canceled", 0, lifecycle.ErrBackward},
		{"canceled", "canceled", 1, lifecycle.ErrBackward},
		{"failed", "queued", 1, lifecycle.ErrBackward},
		{"canceling", "passed", 1, lifecycle.ErrBackward},
		{"running", "queued", 1, lifecycle.ErrBackward},
	}, "canceling", "retrying")
	_, err := lifecycle.NewTable(steps, nil, "cancelling")
	require.ErrorContains(t, err, "cancelling is never to be skipped, but the table lacks it")
}
