package parallel_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/parallel"
)

func explode() { panic(errBoom) }

func TestAnAbnormalExitFailsOnlyItsItem(t *testing.T) {
	for name, tc := range map[string]struct {
		exit         func()
		value, frame string
	}{
		"panic":     {explode, "boom", "parallel_test.explode"},
		"nil panic": {func() { panic(nil) }, "nil argument", "errors_test.go"},
		"Goexit":    {runtime.Goexit, "runtime.Goexit was called", "errors_test.go"},
	} {
		t.Run(name, func(t *testing.T) {
			// With one worker and one slot, losing either would strand the rest.
			err := parallel.ForEach(t.Context(), upTo(4), parallel.Options{Shared: limiter(t, 1)}, func(_ context.Context, i int) error {
				if i%2 == 0 {
					tc.exit()
				}
				return nil
			})
			assert.Equal(t, "fdfd", outcomes(err, 4))
			var panicked *parallel.PanicError
			require.ErrorAs(t, err, &panicked)
			assert.Contains(t, fmt.Sprint(panicked.Value), tc.value)
			assert.Contains(t, string(panicked.Stack), tc.frame)
			require.ErrorContains(t, err, tc.frame)
		})
	}
}

func TestAPanicStopsOnErrorAndMatchesItsValue(t *testing.T) {
	err := parallel.ForEach(t.Context(), upTo(3), parallel.Options{Limit: 1, StopOnError: true}, func(context.Context, int) error {
		explode()
		return nil
	})
	assert.Equal(t, "f--", outcomes(err, 3))
	require.ErrorIs(t, err, errBoom)
}

func TestAnItemWhoseNestedCallStoppedCountsAsFailed(t *testing.T) {
	err := parallel.ForEach(t.Context(), upTo(1), parallel.Options{}, func(ctx context.Context, _ int) error {
		return parallel.ForEach(ctx, upTo(3), parallel.Options{Limit: 1, StopOnError: true}, func(context.Context, int) error {
			explode()
			return nil
		})
	})
	assert.Equal(t, "f", outcomes(err, 1))
	require.ErrorIs(t, err, errBoom)
	assert.Equal(t, "f--", outcomes(parallel.ItemError(err, 0), 3))
}

func TestItemErrorNeverInventsSuccess(t *testing.T) {
	err := parallel.ForEach(t.Context(), []error{nil, errBoom}, parallel.Options{}, func(_ context.Context, err error) error { return err })
	assert.Equal(t, "df", outcomes(fmt.Errorf("wrapped: %w", err), 2))
	require.ErrorContains(t, parallel.ItemError(err, 2), "no item 2 among 2")
	require.ErrorContains(t, parallel.ItemError(err, -1), "no item -1")
	assert.Equal(t, errBoom, parallel.ItemError(errBoom, 0))
}
