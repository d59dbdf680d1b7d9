package main

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
)

func init() {
	register(row{id: "18", title: "The pods of one job, beside a writer that never pauses", measure: cacheContendedRead})
}

func cacheContendedRead(ctx context.Context, s *session) ([]finding, error) {
	const rounds = 7
	c, err := newContenders()
	if err != nil {
		return nil, err
	}
	updates, err := newStatusUpdates(c.pods)
	if err != nil {
		return nil, err
	}
	jobs := shuffledJobs()
	var ourRates, peerRates []float64
	m, err := s.interleave(ctx, rounds,
		whileUpdating(timed(len(jobs), readEach(jobs, c.readOurs)), updates, c.ours.update, &ourRates),
		whileUpdating(timed(len(jobs), readEach(jobs, c.readPeer)), updates, c.updatePeer, &peerRates))
	if err != nil {
		return nil, err
	}
	return []finding{
		note("%.1f µs, at %.0f updates a second", m[0]/1e3, median(ourRates)),
		note("`Indexer.ByIndex` %.1f µs, at %.0f", m[1]/1e3, median(peerRates)),
	}, nil
}

// whileUpdating runs reads beside one writer, which is what an informer has, and
// appends the writer's updates per second to rates.
func whileUpdating(reads trial, updates statusUpdates, update func(before, after *corev1.Pod) error, rates *[]float64) trial {
	return func() (float64, error) {
		var (
			writer  errgroup.Group
			stop    atomic.Bool
			updated int
		)
		start := time.Now()
		writer.Go(func() error {
			for ; !stop.Load(); updated++ {
				i := updated % len(updates.after)
				if err := update(updates.before[i], updates.after[i]); err != nil {
					return err
				}
			}
			return nil
		})
		figure, err := reads()
		stop.Store(true)
		err = errors.Join(err, writer.Wait())
		*rates = append(*rates, float64(updated)/time.Since(start).Seconds())
		return figure, err
	}
}
