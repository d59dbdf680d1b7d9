package main

import (
	"context"
	"runtime"
	"slices"
	"time"
)

// A trial does a piece of work once and returns a figure for it.
type trial func() (float64, error)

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
// Taking turns spreads the machine's drift evenly, and a different trial opens
// each round.
func interleave(ctx context.Context, rounds int, trials ...trial) ([]float64, error) {
	samples := make([][]float64, len(trials))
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
	medians := make([]float64, len(trials))
	for i := range samples {
		medians[i] = median(samples[i])
	}
	return medians, nil
}

// median needs at least one sample.
func median(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
