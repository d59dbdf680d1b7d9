package main

import (
	"context"
	"fmt"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/podcache"
)

func init() {
	register(row{id: "3", title: "the pods of one job, among 150,000", measure: cacheRead})
}

func cacheRead(ctx context.Context) ([]finding, error) {
	const rounds = 21
	c, err := newContenders()
	if err != nil {
		return nil, err
	}
	jobs := shuffledJobs()
	var entries []podcache.Entry
	appendJob := readEach(jobs, func(job grouping.Job) (int, error) {
		entries = c.ours.AppendJob(entries[:0], job)
		return len(entries), nil
	})
	// A result that outlives its function, like the peer's, must go on the heap.
	keepJob := readEach(jobs, func(job grouping.Job) (int, error) {
		entries = c.ours.Job(job)
		return len(entries), nil
	})
	m, err := interleave(ctx, rounds, timed(len(jobs), readEach(jobs, c.readOurs)), timed(len(jobs), readEach(jobs, c.readPeer)),
		timed(len(jobs), appendJob), allocations(len(jobs), appendJob), timed(len(jobs), keepJob))
	if err != nil {
		return nil, err
	}
	return []finding{
		note("%.0f ns", m[0]),
		atLeast(m[1]/m[0], 3, "Indexer.ByIndex"),
		note("%.2f× if the result escapes to the heap", m[1]/m[4]),
		note("AppendJob %.0f ns", m[2]),
		check(m[3] < 0.01, "%.0f allocations (target: none)", m[3]),
	}, nil
}

func (c contenders) readOurs(job grouping.Job) (int, error) { return len(c.ours.Job(job)), nil }

func (c contenders) readPeer(job grouping.Job) (int, error) {
	pods, err := c.peer.ByIndex("job", jobIndexKey(job))
	return len(pods), err
}

// readEach is the work of reading every job and checking that it is whole.
func readEach(jobs []grouping.Job, read func(grouping.Job) (pods int, err error)) func() error {
	return func() error {
		for _, job := range jobs {
			pods, err := read(job)
			if err != nil {
				return err
			}
			if pods != fleetJobSize {
				return fmt.Errorf("job %v has %d pods, want %d", job, pods, fleetJobSize)
			}
		}
		return nil
	}
}
