package main

import (
	"context"
	"maps"
	"slices"

	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	"github.com/podsteward/podsteward/deletion"
)

func init() {
	register(row{id: "8", title: "delete and wait, 100 jobs × 4 pods, sharing an informer", measure: deletionShared})
}

func deletionShared(ctx context.Context) ([]finding, error) {
	const jobs, size = 100, 4
	stage, err := newTeardownStage()
	if err != nil {
		return nil, err
	}
	defer stage.cluster.Stop()
	peerLag, peer, err := stage.tearDown(ctx, jobs, size, stage.listAndWatch)
	if err != nil {
		return nil, err
	}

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

	lag, sent, err := stage.tearDown(ctx, jobs, size, deleterWaiter(deleter))
	if err != nil {
		return nil, err
	}
	mostLists := slices.Max(slices.Collect(maps.Values(sent.lists)))
	return []finding{
		check(sent.watches == 0, "%d watches besides the informer's (target 0)", sent.watches),
		check(mostLists <= 2, "at most %d reads per job (target ≤ 2)", mostLists),
		check(sent.gets == 0, "%d reads of single pods (target 0)", sent.gets),
		note("lag %.1f ms, against %.1f ms and %d watches for a list and watch per job", lag/1e6, peerLag/1e6, peer.watches),
	}, nil
}
