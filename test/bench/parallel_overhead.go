package main

import (
	"context"
	"runtime"

	"github.com/sourcegraph/conc/iter"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/util/workqueue"

	"github.com/podsteward/podsteward/parallel"
)

func init() {
	register(row{id: "1", title: "`parallel`, 100,000 no-op items, limit 8", measure: parallelOverhead})
}

func parallelOverhead(ctx context.Context, s *session) ([]finding, error) {
	const size, limit, rounds = 100_000, 8, 51
	items := make([]int, size)

	ours := func() error {
		return parallel.ForEach(ctx, items, parallel.Options{Limit: limit}, func(context.Context, int) error { return nil })
	}
	withErrgroup := func() error {
		var group errgroup.Group
		group.SetLimit(limit)
		for range items {
			group.Go(func() error { return nil })
		}
		return group.Wait()
	}
	withWorkqueue := func(opts ...workqueue.Options) func() error {
		return func() error {
			workqueue.ParallelizeUntil(ctx, limit, size, func(int) {}, opts...)
			return nil
		}
	}
	withConc := func() error {
		iter.Iterator[int]{MaxGoroutines: limit}.ForEach(items, func(*int) {})
		return nil
	}
	// One contender's garbage must not be collected in the next one's time.
	perItem := func(work func() error) trial {
		return func() (float64, error) {
			runtime.GC()
			return timed(size, work)()
		}
	}

	// Chunks, here of √size items, are cheap but run slow neighbors one by one.
	m, err := s.interleave(ctx, rounds, perItem(ours), perItem(withErrgroup), perItem(withWorkqueue()), perItem(withConc),
		perItem(withWorkqueue(workqueue.WithChunkSize(316))), allocations(1, ours))
	if err != nil {
		return nil, err
	}
	ns, allocs := m[0], m[5]
	return []finding{
		note("%.1f ns an item", ns),
		note("%.2f× as fast as errgroup", m[1]/ns),
		note("%.2f× `ParallelizeUntil`", m[2]/ns),
		note("%.2f× conc's iter", m[3]/ns),
		note("%.0f allocations a call", allocs),
		note("%.2f× `ParallelizeUntil` in chunks", m[4]/ns),
	}, nil
}
