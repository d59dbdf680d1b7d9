package controller

import (
	"cmp"
	"context"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

// guardedStore returns the store, which makes no record for an object that is gone. A replica whose cache is behind
// would otherwise run a job again, once another has removed it with its record.
func (c *Controller[T]) guardedStore() lifecycle.Store {
	if c.source.confirm == nil || c.source.holds != nil {
		return c.opts.Store
	}
	store := guarded{c.opts.Store, c.source.confirm}
	if cache, ok := c.opts.Store.(lifecycle.CachedStore); ok {
		return guardedCache{store, cache}
	}
	return store
}

type guarded struct {
	lifecycle.Store
	isGone func(context.Context, grouping.Job) (bool, error)
}

func (g guarded) Swap(ctx context.Context, job grouping.Job, old lifecycle.Record, next lifecycle.Status) (lifecycle.Record, error) {
	if old.Status.State == "" {
		if gone, err := g.isGone(ctx, job); gone || err != nil {
			return lifecycle.Record{}, cmp.Or(err, ErrGone)
		}
	}
	return g.Store.Swap(ctx, job, old, next)
}

type guardedCache struct {
	guarded
	cache lifecycle.CachedStore
}

func (g guardedCache) GetCached(ctx context.Context, job grouping.Job) (lifecycle.Record, error) {
	return g.cache.GetCached(ctx, job)
}
