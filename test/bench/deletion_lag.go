package main

import (
	"context"

	"github.com/podsteward/podsteward/deletion"
)

func init() {
	register(row{id: "7", title: "Delete and wait, 1 job of 200 pods, real server", measure: deletionLag})
}

func deletionLag(ctx context.Context, s *session) ([]finding, error) {
	const size, rounds = 200, 21 // a lag of a few milliseconds is noisy
	stage, err := newTeardownStage()
	if err != nil {
		return nil, err
	}
	defer stage.close()
	deleter, err := deletion.New(stage.client.CoreV1(), deletion.Options{})
	if err != nil {
		return nil, err
	}

	lagOf := func(waitFor waiter) trial {
		return func() (float64, error) {
			result, err := stage.tearDown(ctx, 1, size, waitFor)
			return result.lag, err
		}
	}
	m, err := s.interleave(ctx, rounds, lagOf(deleterWaiter(deleter)), lagOf(stage.pollEverySecond), lagOf(stage.listAndWatch))
	if err != nil {
		return nil, err
	}
	return []finding{
		note("%.1f ms of lag", m[0]/1e6),
		atLeast(m[1]/m[0], 20, "below polling every second"),
		atMost(m[0]/m[2], 1.5, "a bare list and watch"),
	}, nil
}
