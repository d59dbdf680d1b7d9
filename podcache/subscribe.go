package podcache

import (
	"slices"

	"github.com/podsteward/podsteward/grouping"
)

type subscriber struct{ changed func(grouping.Job) }

// Subscribe calls changed after an informer event or an expiry has changed a
// job, and for both jobs when a pod moves. The caller's own Create and marks are
// not announced: a refused create would wake its job at once, without end.
//
// changed may call the cache, can run concurrently, and must not block. A
// notification that is under way can still arrive after cancel returns.
func (c *Cache) Subscribe(changed func(grouping.Job)) (cancel func()) {
	if changed == nil {
		return func() {}
	}
	s := &subscriber{changed}
	c.editSubscribers(func(all []*subscriber) []*subscriber { return append(all, s) })
	return func() {
		c.editSubscribers(func(all []*subscriber) []*subscriber { return without(all, s) })
	}
}

func (c *Cache) editSubscribers(edit func([]*subscriber) []*subscriber) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edited := edit(slices.Clone(*c.subscribers.Load()))
	c.subscribers.Store(&edited)
}

// notify must be called without the lock.
func (c *Cache) notify(job grouping.Job) {
	for _, s := range *c.subscribers.Load() {
		s.changed(job)
	}
}
