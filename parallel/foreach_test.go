package parallel_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/parallel"
)

// Tests in a synctest bubble also fail if a goroutine is left blocked.

var errBoom = errors.New("boom")

func upTo(n int) []int {
	items := make([]int, n)
	for i := range items {
		items[i] = i
	}
	return items
}

// A gauge records how many items ran, and how many at once.
type gauge struct {
	mu                   sync.Mutex
	running, peak, calls int
}

func (g *gauge) sleep(d time.Duration) {
	g.mu.Lock()
	g.calls++
	g.running++
	g.peak = max(g.peak, g.running)
	g.mu.Unlock()
	time.Sleep(d)
	g.mu.Lock()
	g.running--
	g.mu.Unlock()
}

func (g *gauge) second(context.Context, int) error {
	g.sleep(time.Second)
	return nil
}

// outcomes spells each item's end: d for done, f for failed, - for not attempted.
func outcomes(err error, size int) string {
	letters := make([]byte, size)
	for i := range letters {
		switch itemErr := parallel.ItemError(err, i); {
		case itemErr == nil:
			letters[i] = 'd'
		case errors.Is(itemErr, parallel.ErrNotAttempted):
			letters[i] = '-'
		default:
			letters[i] = 'f'
		}
	}
	return string(letters)
}

func TestMapRunsEachItemOnceAndKeepsTheOrder(t *testing.T) {
	for _, size := range []int{0, 1, 1023, 1024, 1025, 20_000} {
		var calls atomic.Int64
		results, err := parallel.Map(t.Context(), upTo(size), parallel.Options{}, func(_ context.Context, i int) (int, error) {
			calls.Add(1)
			return i, nil
		})
		require.NoError(t, err)
		assert.Equal(t, upTo(size), results)
		assert.EqualValues(t, size, calls.Load())
	}
}

func TestLimitIsReachedAndNotPassed(t *testing.T) {
	for limit, want := range map[int]int{0: 16, 1: 1, 7: 7, math.MaxInt: 100} {
		synctest.Test(t, func(t *testing.T) {
			var g gauge
			require.NoError(t, parallel.ForEach(t.Context(), upTo(100), parallel.Options{Limit: limit}, g.second))
			assert.Equal(t, want, g.peak, "limit %d", limit)
		})
	}
}

func TestLimitOfOneRunsInOrder(t *testing.T) {
	var order []int
	require.NoError(t, parallel.ForEach(t.Context(), upTo(3000), parallel.Options{Limit: 1}, func(_ context.Context, i int) error {
		order = append(order, i)
		return nil
	}))
	assert.Equal(t, upTo(3000), order)
}

func TestSlowItemsGetFullConcurrencyWhereverTheySit(t *testing.T) {
	const size, limit = 100_000, 8
	for name, isSlow := range map[string]func(int) bool{
		"first":  func(i int) bool { return i < 2*limit },
		"middle": func(i int) bool { return i >= 51_195 && i < 51_195+2*limit },
		"last":   func(i int) bool { return i >= size-2*limit },
		"spread": func(i int) bool { return i%(size/(2*limit)) == 0 },
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			require.NoError(t, parallel.ForEach(t.Context(), upTo(size), parallel.Options{Limit: limit}, func(_ context.Context, i int) error {
				if isSlow(i) {
					time.Sleep(time.Second)
				}
				return nil
			}))
			assert.Equal(t, 2*time.Second, time.Since(start), name)
		})
	}
}

func TestAFailureStopsNothingByDefault(t *testing.T) {
	results, err := parallel.Map(t.Context(), upTo(5), parallel.Options{}, func(_ context.Context, i int) (int, error) {
		if i%2 == 1 {
			return -i, fmt.Errorf("odd %d: %w", i, errBoom)
		}
		return i, nil
	})
	require.ErrorIs(t, err, errBoom)
	require.NotErrorIs(t, err, parallel.ErrNotAttempted)
	require.EqualError(t, err, "2 of 5 items failed: item 1: odd 1: boom")
	require.EqualError(t, parallel.ItemError(err, 3), "odd 3: boom")
	assert.Equal(t, "dfdfd", outcomes(err, 5))
	assert.Equal(t, []int{0, -1, 2, -3, 4}, results)
}

func TestStopOnErrorLetsRunningItemsFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := parallel.ForEach(t.Context(), upTo(6), parallel.Options{Limit: 3, StopOnError: true}, func(ctx context.Context, i int) error {
			if i == 1 {
				time.Sleep(time.Second)
				return errBoom
			}
			time.Sleep(time.Minute)
			return ctx.Err()
		})
		assert.Equal(t, "dfd---", outcomes(err, 6))
		require.EqualError(t, err, "1 of 6 items failed: item 1: boom; 3 of 6 items not attempted: another item failed")
		require.NotErrorIs(t, parallel.ItemError(err, 5), errBoom)
	})
}

func TestCancellationNeverPassesForSuccess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeoutCause(t.Context(), 1500*time.Millisecond, errBoom)
		defer cancel()
		var g gauge
		err := parallel.ForEach(ctx, upTo(7), parallel.Options{Limit: 2}, g.second)
		assert.Zero(t, g.running, "the call waits for running items")
		assert.Equal(t, "dddd---", outcomes(err, 7))
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.ErrorIs(t, parallel.ItemError(err, 6), errBoom)

		assert.Equal(t, "---", outcomes(parallel.ForEach(ctx, upTo(3), parallel.Options{}, g.second), 3))
		assert.Equal(t, 4, g.calls)
	})
}

func TestCancellationAfterTheLastItemStartedIsSuccess(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	require.NoError(t, parallel.ForEach(ctx, upTo(1), parallel.Options{}, func(context.Context, int) error {
		cancel()
		return nil
	}))
}

func TestSlowStartDoublesUpToTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var rounds [8]atomic.Int64
		require.NoError(t, parallel.ForEach(t.Context(), upTo(40), parallel.Options{Limit: 10, SlowStart: true}, func(context.Context, int) error {
			rounds[time.Since(start)/time.Second].Add(1)
			time.Sleep(time.Second)
			return nil
		}))
		for i, want := range []int64{1, 2, 4, 8, 10, 10, 5, 0} {
			assert.Equal(t, want, rounds[i].Load(), "round %d", i)
		}
	})
}

func TestSlowStartKeepsARefusalCheap(t *testing.T) {
	for quota, want := range map[int]int{0: 1, 3: 7} {
		synctest.Test(t, func(t *testing.T) {
			var g gauge
			opts := parallel.Options{Limit: 100, SlowStart: true, StopOnError: true}
			err := parallel.ForEach(t.Context(), upTo(500), opts, func(_ context.Context, i int) error {
				g.sleep(time.Second)
				if i >= quota {
					return errBoom
				}
				return nil
			})
			require.ErrorIs(t, err, errBoom)
			assert.Equal(t, want, g.calls)
		})
	}
}

func TestSlowStartDoesNotWaitForAStraggler(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		require.NoError(t, parallel.ForEach(t.Context(), upTo(50), parallel.Options{SlowStart: true}, func(_ context.Context, i int) error {
			if i == 1 {
				time.Sleep(time.Hour)
			}
			time.Sleep(time.Second)
			return nil
		}))
		assert.Equal(t, time.Hour+2*time.Second, time.Since(start))
	})
}

func TestBadArgumentsAttemptNothing(t *testing.T) {
	var g gauge
	for want, call := range map[string]func([]int) error{
		"limit -1 is negative": func(items []int) error {
			return parallel.ForEach(t.Context(), items, parallel.Options{Limit: -1}, g.second)
		},
		"not made by NewLimiter": func(items []int) error {
			return parallel.ForEach(t.Context(), items, parallel.Options{Shared: &parallel.Limiter{}}, g.second)
		},
		"the function is nil": func(items []int) error {
			return parallel.ForEach(t.Context(), items, parallel.Options{}, nil)
		},
		"function is nil": func(items []int) error {
			_, err := parallel.Map[int, int](t.Context(), items, parallel.Options{}, nil)
			return err
		},
	} {
		require.ErrorContains(t, call(nil), want)
		err := call(upTo(2))
		require.ErrorContains(t, err, want)
		assert.Equal(t, "--", outcomes(err, 2))
	}
	assert.Zero(t, g.calls)
}

func TestAllocationsDoNotGrowWithTheItems(t *testing.T) {
	items := upTo(100_000)
	allocs := testing.AllocsPerRun(5, func() {
		require.NoError(t, parallel.ForEach(t.Context(), items, parallel.Options{Limit: 8}, func(context.Context, int) error { return nil }))
	})
	assert.Less(t, allocs, 50.0)
}

func BenchmarkForEach(b *testing.B) {
	items := upTo(100_000)
	for b.Loop() {
		require.NoError(b, parallel.ForEach(b.Context(), items, parallel.Options{Limit: 8}, func(context.Context, int) error { return nil }))
	}
}
