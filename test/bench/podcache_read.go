package main

import (
	"context"
	"fmt"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/podcache"
)

func init() {
	register(row{id: "3", title: "The pods of one job, among 150,000", measure: cacheRead})
}

func cacheRead(ctx context.Context, s *session) ([]finding, error) {
	const rounds = 11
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
	m, err := s.interleave(ctx, rounds,
		timed(len(jobs), readEach(jobs, c.readOurs)), timed(len(jobs), readEach(jobs, c.readPeer)), timed(len(jobs), appendJob))
	if err != nil {
		return nil, err
	}
	return []finding{
		note("%.1f µs, with the result on the heap", m[0]/1e3),
		note("%.2f× as fast as `Indexer.ByIndex`", m[1]/m[0]),
		note("`AppendJob` %.1f µs", m[2]/1e3),
	}, nil
}

// lastRead makes a result outlive its function, as the peer's does.
var lastRead []podcache.Entry

func (c contenders) readOurs(job grouping.Job) (int, error) {
	lastRead = c.ours.Job(job)
	return len(lastRead), nil
}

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
