package main

import (
	"context"

	"github.com/podsteward/podsteward/deletion"
)

func init() {
	register(row{id: "7", title: "delete and wait on a real server, 1 job × 200 pods", measure: deletionLag})
}

func deletionLag(ctx context.Context) ([]finding, error) {
	const rounds, size = 7, 200
	stage, err := newTeardownStage()
	if err != nil {
		return nil, err
	}
	defer stage.cluster.Stop()
	deleter, err := deletion.New(stage.client.CoreV1(), deletion.Options{})
	if err != nil {
		return nil, err
	}

	lagOf := func(waitFor waiter) trial {
		return func() (float64, error) {
			lag, _, err := stage.tearDown(ctx, 1, size, waitFor)
			return lag, err
		}
	}
	m, err := interleave(ctx, rounds, lagOf(deleterWaiter(deleter)), lagOf(stage.pollEverySecond), lagOf(stage.listAndWatch))
	if err != nil {
		return nil, err
	}
	return []finding{
		note("lag %.1f ms, polling %.0f ms, list and watch %.1f ms", m[0]/1e6, m[1]/1e6, m[2]/1e6),
		atLeast(m[1]/m[0], 20, "below polling every second"),
		atMost(m[0]/m[2], 1.5, "a bare list and watch"),
	}, nil
}
