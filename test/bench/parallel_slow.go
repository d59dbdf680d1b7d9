package main

import (
	"context"
	"slices"
	"time"

	"github.com/podsteward/podsteward/parallel"
)

func init() {
	register(row{id: "2", title: "`parallel`, 64 items of 10 ms, limit 64", measure: parallelSlowItems})
}

func parallelSlowItems(ctx context.Context, s *session) ([]finding, error) {
	const limit, rounds, ideal = 64, 51, 10 * time.Millisecond
	slow := slices.Repeat([]time.Duration{ideal}, limit)
	slowLast := append(make([]time.Duration, 10_000), slow...)

	sleepThrough := func(items []time.Duration) trial {
		return timed(1, func() error {
			return parallel.ForEach(ctx, items, parallel.Options{Limit: limit}, func(_ context.Context, d time.Duration) error {
				time.Sleep(d)
				return nil
			})
		})
	}
	m, err := s.interleave(ctx, rounds, sleepThrough(slow), sleepThrough(slowLast))
	if err != nil {
		return nil, err
	}
	return []finding{
		atMost(m[0]/float64(ideal), 1.2, "the ideal time"),
		atMost(m[1]/float64(ideal), 1.2, "when they follow 10,000 no-op items"),
	}, nil
}
