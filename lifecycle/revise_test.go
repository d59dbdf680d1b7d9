package lifecycle_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/lifecycle"
)

func TestReviseChangesOnlyTheRevisionOfADecidedRun(t *testing.T) {
	want := after(t, start, report(lifecycle.Succeeded))
	want.Revision = 2
	assert.Equal(t, want, after(t, start, report(lifecycle.Succeeded), lifecycle.Revise{Revision: 2}))

	_, err := next(want, lifecycle.Revise{Revision: 1})
	require.ErrorIs(t, err, lifecycle.ErrStale)
	_, err = next(after(t, start, resubmit, lifecycle.Abort{Run: lifecycle.RunRef{Number: 2}}), lifecycle.Revise{Revision: 2})
	require.ErrorIs(t, err, lifecycle.ErrStale)
	_, err = next(after(t, start), lifecycle.Revise{Revision: 2})
	require.ErrorIs(t, err, lifecycle.ErrBackward)
}
