package main

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// A trial does a piece of work once and returns a figure for it.
type trial = func() (float64, error)

// timed is the trial whose figure is work's time in nanoseconds per operation.
func timed(operations int, work func() error) trial {
	return func() (float64, error) {
		start := time.Now()
		err := work()
		return float64(time.Since(start)) / float64(operations), err
	}
}

// allocations is the trial whose figure is the heap objects that the whole
// process allocates during work, per operation.
func allocations(operations int, work func() error) trial {
	return func() (float64, error) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := work()
		runtime.ReadMemStats(&after)
		return float64(after.Mallocs-before.Mallocs) / float64(operations), err
	}
}

// interleave runs every trial once per round and returns each one's median.
func (s *session) interleave(ctx context.Context, rounds int, trials ...trial) ([]float64, error) {
	samples, err := takeTurns(ctx, s.capped(rounds), trials...)
	medians := make([]float64, len(samples))
	for i := range samples {
		medians[i] = median(samples[i])
	}
	return medians, err
}

func (s *session) capped(rounds int) int { return min(rounds, cmp.Or(s.maxRounds, rounds)) }

// takeTurns returns each trial's results, one per round. Taking turns spreads the
// machine's drift evenly, and a different trial opens each round.
func takeTurns[R any](ctx context.Context, rounds int, trials ...func() (R, error)) ([][]R, error) {
	samples := make([][]R, len(trials))
	for round := range rounds {
		for turn := range trials {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			i := (round + turn) % len(trials)
			figure, err := trials[i]()
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], figure)
		}
	}
	return samples, nil
}

// medianOf returns the median of one figure of each result.
func medianOf[R any, N int | float64](results []R, figure func(R) N) float64 {
	samples := make([]float64, len(results))
	for i, result := range results {
		samples[i] = float64(figure(result))
	}
	return median(samples)
}

// cpuTime is the whole process's.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// median needs at least one sample.
func median(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
