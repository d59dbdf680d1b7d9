package main

import (
	"context"

	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/test/internal/meter"
)

func init() {
	register(row{id: "8", title: "Delete and wait, 100 jobs of 4 pods that share an informer, real server", measure: deletionShared})
}

func deletionShared(ctx context.Context, s *session) ([]finding, error) {
	const jobs, size = 100, 4
	stage, err := newTeardownStage()
	if err != nil {
		return nil, err
	}
	defer stage.close()
	deleter, err := deletion.New(stage.client.CoreV1(), deletion.Options{})
	if err != nil {
		return nil, err
	}
	factory := informers.NewSharedInformerFactory(stage.cluster.Client, 0)
	informer := factory.Core().V1().Pods().Informer()
	if err := deleter.Attach(informer); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer factory.Shutdown()
	defer cancel()
	factory.Start(ctx.Done())
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		return nil, ctx.Err()
	}

	through := func(waitFor waiter) func() (teardown, error) {
		return func() (teardown, error) { return stage.tearDown(ctx, jobs, size, waitFor) }
	}
	results, err := takeTurns(ctx, s.capped(serverRounds), through(deleterWaiter(deleter)), through(stage.listAndWatch))
	if err != nil {
		return nil, err
	}
	ours, peer := results[0], results[1]
	count := func(rounds []teardown, verb string) float64 {
		return medianOf(rounds, func(t teardown) int { return t.Calls[meter.Call{Verb: verb, Resource: "pods"}] })
	}
	lag := func(t teardown) float64 { return t.lag / 1e6 }
	megabytes := func(t teardown) float64 { return float64(t.Bytes) / 1e6 }
	watches, lists, gets := count(ours, "watch"), count(ours, "list")/jobs, count(ours, "get")
	return []finding{
		note("%.0f watches of its own", watches).against("0", watches == 0),
		note("%.2f lists a job", lists).against("≤ 2", lists <= 2),
		note("%.0f reads of single pods", gets).against("0", gets == 0),
		note("%.0f ms of lag and %.1f MB besides the informer's", medianOf(ours, lag), medianOf(ours, megabytes)),
		note("a list and a watch for each job: %.0f ms and %.1f MB, with %.0f watches", medianOf(peer, lag), medianOf(peer, megabytes), count(peer, "watch")),
	}, nil
}
