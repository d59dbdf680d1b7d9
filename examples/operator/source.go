package main

import (
	"context"
	"errors"

	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/podcache"
)

// podSource enqueues a job when its pods change. Owns(&Pod{}) will not do: it could
// wake the job before the Steward has the change, and it misses orphaned pods.
type podSource struct {
	steward *podsteward.Steward
	pods    podcache.Informer
}

var _ source.TypedSyncingSource[grouping.Job] = podSource{}

// Start enqueues the job of every pod that exists too, so a GangJob that went while
// no operator ran has its pods released.
func (s podSource) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[grouping.Job]) error {
	return s.steward.Attach(s.pods, queue.Add)
}

// WaitForSync holds back the workers until the Steward has every pod. A shutdown
// meanwhile is no error.
func (s podSource) WaitForSync(ctx context.Context) error {
	if toolscache.WaitForCacheSync(ctx.Done(), s.steward.HasSynced) || errors.Is(ctx.Err(), context.Canceled) {
		return nil
	}
	return ctx.Err()
}

func (podSource) String() string { return "the Steward's pods" }
