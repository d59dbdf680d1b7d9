package parallel_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/parallel"
)

func limiter(t require.TestingT, size int) *parallel.Limiter {
	l, err := parallel.NewLimiter(size)
	require.NoError(t, err)
	return l
}

// occupy holds one of l's slots for an hour, after those already waiting.
func occupy(t *testing.T, wg *sync.WaitGroup, l *parallel.Limiter) {
	wg.Go(func() {
		assert.NoError(t, parallel.ForEach(t.Context(), upTo(1), parallel.Options{Shared: l}, func(context.Context, int) error {
			time.Sleep(time.Hour)
			return nil
		}))
	})
	synctest.Wait()
}

func TestLimiterNeedsAPositiveSize(t *testing.T) {
	for _, size := range []int{0, -1} {
		_, err := parallel.NewLimiter(size)
		require.ErrorContains(t, err, "not positive")
	}
}

func TestCallsShareOneLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared, start := limiter(t, 20), time.Now()
		var g gauge
		var wg sync.WaitGroup
		for range 3 {
			wg.Go(func() {
				assert.NoError(t, parallel.ForEach(t.Context(), upTo(40), parallel.Options{Shared: shared}, g.second))
			})
		}
		wg.Wait()
		assert.Equal(t, 20, g.peak)
		assert.Equal(t, 6*time.Second, time.Since(start))
	})
}

func TestTheLowerOfTheTwoLimitsHolds(t *testing.T) {
	for limit, want := range map[int]int{0: 20, 3: 3, 50: 20} {
		synctest.Test(t, func(t *testing.T) {
			var g gauge
			require.NoError(t, parallel.ForEach(t.Context(), upTo(60), parallel.Options{Limit: limit, Shared: limiter(t, 20)}, g.second))
			assert.Equal(t, want, g.peak)
		})
	}
}

func TestCancellationEndsTheWaitForASlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var wg sync.WaitGroup
		defer wg.Wait()
		shared, start := limiter(t, 1), time.Now()
		occupy(t, &wg, shared)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		err := parallel.ForEach(ctx, upTo(3), parallel.Options{Shared: shared}, new(gauge).second)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, "---", outcomes(err, 3))
		assert.Equal(t, time.Second, time.Since(start))
	})
}

func TestAFailureEndsTheWaitForASlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var wg sync.WaitGroup
		defer wg.Wait()
		shared, start := limiter(t, 3), time.Now()
		occupy(t, &wg, shared)
		occupy(t, &wg, shared)

		var g gauge
		err := parallel.ForEach(t.Context(), upTo(5), parallel.Options{Shared: shared, StopOnError: true}, func(context.Context, int) error {
			g.sleep(time.Second)
			return errBoom
		})
		require.ErrorContains(t, err, "4 of 5 items not attempted")
		assert.Equal(t, 1, g.calls)
		assert.Equal(t, time.Second, time.Since(start))
	})
}

func TestANestedCallOnTheSameLimiterIsRefusedAndDoesNotHang(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// through makes one call inside another, with a limiter for each level.
		var through func(ctx context.Context, limiters ...*parallel.Limiter) error
		through = func(ctx context.Context, limiters ...*parallel.Limiter) error {
			if len(limiters) == 0 {
				return nil
			}
			return parallel.ForEach(ctx, upTo(2), parallel.Options{Shared: limiters[0]}, func(ctx context.Context, _ int) error {
				return through(ctx, limiters[1:]...)
			})
		}
		one, other, roomy := limiter(t, 1), limiter(t, 1), limiter(t, 100)
		for _, limiters := range [][]*parallel.Limiter{{one, one}, {one, nil, one}, {one, other, one}, {roomy, roomy}} {
			err := through(t.Context(), limiters...)
			require.ErrorContains(t, err, "an enclosing call uses the same limiter")
			assert.Equal(t, "ff", outcomes(err, 2))
		}
		require.NoError(t, through(t.Context(), one, other))
		require.NoError(t, through(t.Context(), nil, one))
	})
}
