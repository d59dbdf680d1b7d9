package parallel_test

import (
	"context"
	"flag"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/podsteward/podsteward/parallel"
)

// TestMain fixes the property test's seed; -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func TestTheErrorTellsWhatHappenedToEveryItem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(1, 5000).Draw(t, "size")
		faults := rapid.MapOfN(rapid.IntRange(0, size-1), rapid.SampledFrom([]string{"error", "panic", "exit", "cancel"}), 0, 4).Draw(t, "faults")
		opts := parallel.Options{
			Limit:       rapid.IntRange(0, 20).Draw(t, "limit"),
			StopOnError: rapid.Bool().Draw(t, "stop"),
			SlowStart:   rapid.Bool().Draw(t, "slow start"),
		}
		if slots := rapid.IntRange(0, 3).Draw(t, "slots"); slots > 0 {
			opts.Shared = limiter(t, slots)
		}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()

		happened := []byte(strings.Repeat("-", size))
		var calls atomic.Int64
		err := parallel.ForEach(ctx, upTo(size), opts, func(_ context.Context, i int) error {
			calls.Add(1)
			happened[i] = 'f'
			switch faults[i] {
			case "error":
				return errBoom
			case "panic":
				explode()
			case "exit":
				runtime.Goexit()
			case "cancel":
				cancel()
			}
			happened[i] = 'd'
			return nil
		})

		skipped := strings.Count(string(happened), "-")
		require.Equal(t, string(happened), outcomes(err, size))
		require.EqualValues(t, size-skipped, calls.Load())
		require.Equal(t, strings.Count(string(happened), "d") == size, err == nil)
		if ctx.Err() == nil && !opts.StopOnError {
			require.Zero(t, skipped)
		}
	})
}
