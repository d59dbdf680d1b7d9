package podcache

import (
	"cmp"
	"container/list"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/nilcheck"
	"github.com/podsteward/podsteward/internal/subscribers"
)

const (
	defaultAssumeTTL   = time.Minute
	defaultDeleteTTL   = 2 * time.Minute
	defaultParallelism = 16
)

// Options configures a [Cache]. The zero value works.
//
// Callbacks run outside the cache's lock and may call the cache. They can run
// concurrently, and must not block.
type Options struct {
	// Scheme says which job a pod belongs to. Pods without its keys are not kept.
	Scheme grouping.Scheme
	// AssumeTTL is how long the informer has to show a created pod before the
	// pod is read from the API server. The default is one minute.
	AssumeTTL time.Duration
	// DeleteTTL is how long a mark stops repeated delete calls. The default is
	// two minutes.
	DeleteTTL time.Duration
	// Parallelism limits the concurrent API calls of one Create or Expire. The
	// default is 16.
	Parallelism int
	// Clock defaults to the real clock.
	Clock clock.Clock
	// OnExpiry is called for each live read that says whether an assumed pod exists.
	OnExpiry func(found bool)
	// OnUpdate is called, before subscribers are told, when the informer shows a
	// pod or a new state of it. It follows OnRemove for a pod that it replaces.
	OnUpdate func(Entry)
	// OnRemove is called, before subscribers are told, when the informer shows
	// that a pod has left its submission: it was deleted, replaced under its
	// name, or its keys changed. The entry holds the pod's final known state.
	OnRemove func(last Entry)
}

// Cache holds one entry per pod. It is safe for concurrent use.
type Cache struct {
	pods typedcorev1.PodsGetter
	opts Options

	subscribers subscribers.List[grouping.Job] // notified without the lock

	mu            sync.RWMutex
	registrations []cache.ResourceEventHandlerRegistration
	jobs          map[grouping.Job]*jobEntries
	// The informer shows one pod per name at a time. It may be behind by
	// several, so a name can have assumed entries too.
	observed map[types.NamespacedName]*entry
	assumed  multiTable[types.NamespacedName, *entry]
	calls    multiTable[types.NamespacedName, *createCall]
	// expiries orders the assumed entries by Expires. They share one TTL, so
	// appending keeps the order.
	expiries list.List
	counts   [Deleting + 1]int
	hidden   int // of counts[Deleting]
	pending  map[grouping.Job]map[pendingName]*pendingCreates
	// gone has the pods of MarkGone, and until when the informer may yet show them.
	gone  map[types.UID]time.Time
	swept time.Time
}

// New returns an empty cache that creates and reads pods through pods. It
// starts nothing.
func New(pods typedcorev1.PodsGetter, opts Options) (*Cache, error) {
	switch {
	case nilcheck.IsNil(pods):
		return nil, errors.New("podcache: the pod client is nil")
	case opts.AssumeTTL < 0:
		return nil, fmt.Errorf("podcache: AssumeTTL %v is negative", opts.AssumeTTL)
	case opts.DeleteTTL < 0:
		return nil, fmt.Errorf("podcache: DeleteTTL %v is negative", opts.DeleteTTL)
	case opts.Parallelism < 0:
		return nil, fmt.Errorf("podcache: Parallelism %d is negative", opts.Parallelism)
	}
	opts.AssumeTTL = cmp.Or(opts.AssumeTTL, defaultAssumeTTL)
	opts.DeleteTTL = cmp.Or(opts.DeleteTTL, defaultDeleteTTL)
	opts.Parallelism = cmp.Or(opts.Parallelism, defaultParallelism)
	if opts.Clock == nil {
		opts.Clock = clock.RealClock{}
	}
	c := &Cache{
		pods: pods, opts: opts, jobs: map[grouping.Job]*jobEntries{}, observed: map[types.NamespacedName]*entry{},
		assumed: multiTable[types.NamespacedName, *entry]{}, calls: multiTable[types.NamespacedName, *createCall]{},
		pending: map[grouping.Job]map[pendingName]*pendingCreates{}, gone: map[types.UID]time.Time{},
	}
	return c, nil
}

// Subscribe calls changed after an informer event or an expiry has changed a
// job, and for both jobs when a pod moves. The caller's own Create and marks are
// not announced: a refused create would wake its job at once, without end.
//
// changed may call the cache, can run concurrently, and must not block. A
// notification that is under way can still arrive after cancel returns.
func (c *Cache) Subscribe(changed func(grouping.Job)) (cancel func()) {
	return c.subscribers.Add(changed)
}

// Scheme returns Options.Scheme.
func (c *Cache) Scheme() grouping.Scheme { return c.opts.Scheme }

// Job returns the entries of all of a job's submissions, in no particular
// order. Two entries share a name while the informer still shows an earlier pod
// of that name. Until [Cache.HasSynced], the result is incomplete.
func (c *Cache) Job(job grouping.Job) []Entry { return c.AppendJob([]Entry{}, job) }

// AppendJob appends what [Cache.Job] returns to dst. It does not allocate if
// dst has room.
func (c *Cache) AppendJob(dst []Entry, job grouping.Job) []Entry {
	c.mu.RLock()
	defer c.mu.RUnlock()
	held := c.jobs[job]
	if held == nil {
		return dst
	}
	dst = slices.Grow(dst, len(held.entries))
	for _, e := range held.entries {
		if !e.gone {
			dst = append(dst, e.Entry)
		}
	}
	return dst
}

// All yields the entries of all jobs, as of the call and in no particular order.
// They include pods that were just created, so usage summed over them is never too low.
func (c *Cache) All() iter.Seq[Entry] {
	c.mu.RLock()
	defer c.mu.RUnlock()
	all := make([]Entry, 0, c.counts[Assumed]+c.counts[Observed]+c.counts[Deleting])
	for _, job := range c.jobs {
		for _, e := range job.entries {
			if !e.gone {
				all = append(all, e.Entry)
			}
		}
	}
	return slices.Values(all)
}

// Stats counts a cache's entries by [State].
type Stats struct {
	Assumed, Observed, Deleting int
}

// Stats returns the current counts, in constant time.
func (c *Cache) Stats() Stats {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return Stats{Assumed: c.counts[Assumed], Observed: c.counts[Observed], Deleting: c.counts[Deleting] - c.hidden}
}
