// Package execute performs plans. It is the one place that knows the order of calls:
// take in what the informer has shown, read the status, and then for each plan read, call
// hooks, write the status, confirm that it is still current, and act. See [Executor.Step].
package execute

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"

	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/core/decide"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/server"
	"github.com/podsteward/podsteward/internal/nilcheck"
	"github.com/podsteward/podsteward/internal/subscribers"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podcache"
)

// Config is podsteward.Options, with its defaults filled in.
type Config struct {
	Plan                               members.Options
	Scheme                             grouping.Scheme
	Hooks                              Hooks
	Metrics                            Metrics
	Resources                          []deletion.Resource
	Until                              deletion.Condition
	Parallelism, MaxConcurrentLaunches int
	Clock                              clock.Clock
	NewID                              func() string
}

// Metrics is podsteward.Metrics.
type Metrics struct {
	Transition func(from, to lifecycle.State)
	Refusal    func(current lifecycle.State)
	Issue      func(kind issues.Kind)
	Teardown   func(state lifecycle.State, waited time.Duration)
	Forced     func()
	Expiry     func(found bool)
}

// Request is one call of the Steward, with its spec if it has one.
type Request struct {
	Call     members.Call
	Spec     members.Spec
	Matching members.Policy
	Retrying decide.Policy

	Pod             func(context.Context, members.Member) (*corev1.Pod, error)
	Prepare, Launch func(context.Context, grouping.Submission) error
	SubmissionID    func(attempt int) string
	Owner           *metav1.OwnerReference
}

// Result is podsteward.Result.
type Result struct {
	Status       lifecycle.Status
	RequeueAfter time.Duration
	Forced       []string
	Finalized    bool
	Pods         map[string]members.PodCounts
}

// Executor runs the steps of all of a Steward's jobs.
type Executor struct {
	config     Config
	clock      *serverClock
	pods       typedcorev1.PodsGetter
	server     server.Server
	rights     *rights
	cache      *podcache.Cache
	deleter    *deletion.Deleter
	records    records
	jobs       *jobs
	launcher   *launcher
	firstLists *firstLists
	hooks      *hookCaller
	// mayPatch has the namespaces in which permission to patch pods was seen lately.
	mayPatch *utilcache.LRUExpireCache

	queues subscribers.List[grouping.Job]
}

// New returns an Executor. It starts nothing.
func New(pods typedcorev1.PodsGetter, store lifecycle.Store, config Config) (*Executor, error) {
	if nilcheck.IsNil(pods) {
		return nil, errors.New("the pod client is nil")
	}
	hooks, options := config.Hooks, &config.Plan
	options.HasEvents, options.HasRecover, options.HasEvidence = hooks.Events != nil, hooks.Recover != nil, hooks.Evidence != nil
	options.HasOutcome, options.HasResources = hooks.Outcome != nil, len(config.Resources) > 0
	stores := records{store: store}
	stores.cached, options.MergeWrites = store.(lifecycle.CachedStore)

	e := &Executor{
		config: config, clock: &serverClock{Clock: config.Clock}, pods: pods, hooks: &hookCaller{timeout: hooks.Timeout},
		mayPatch: utilcache.NewLRUExpireCacheWithClock(maxPatchChecks, config.Clock),
		records:  stores, server: server.Of(pods), rights: &rights{clock: config.Clock, denials: lru.New(maxDenials)},
	}
	e.launcher = &launcher{limit: config.MaxConcurrentLaunches, enqueue: e.enqueue, clock: config.Clock}
	e.firstLists = &firstLists{
		clock: config.Clock, pods: pods, scheme: config.Scheme, namespaces: utilcache.NewLRUExpireCacheWithClock(maxListNamespaces, config.Clock),
	}
	var err error
	e.cache, err = podcache.New(timedClient{pods, e.clock}, podcache.Options{
		Scheme: config.Scheme, AssumeTTL: options.AssumeTTL, DeleteTTL: options.DeleteTTL, Parallelism: config.Parallelism, Clock: config.Clock,
		OnUpdate: func(shown podcache.Entry) { e.jobs.deliver(shown, false) },
		OnRemove: func(last podcache.Entry) { e.jobs.deliver(last, true) },
	})
	if err != nil {
		return nil, err
	}
	e.jobs = &jobs{clock: config.Clock, cache: e.cache, byKey: map[grouping.Job]*jobSlot{}}
	e.cache.Subscribe(e.enqueue)
	e.deleter, err = deletion.New(versionedClient{pods}, deletion.Options{
		Scheme: config.Scheme, Until: config.Until, ForceAfter: options.Teardown.ForceAfter, Marker: e.cache, Clock: e.clock,
	})
	if err != nil {
		return nil, err
	}
	e.records.guard, err = lifecycle.NewGuard(store, lifecycle.GuardOptions{
		Clock: config.Clock, NewID: config.NewID, OnRefusal: e.countRefusal,
		OnTransition: func(ctx context.Context, job grouping.Job, from, to lifecycle.Status) {
			e.announceTransition(ctx, job, new(hungHooks), from, to)
		},
	})
	return e, err
}

// Attach feeds the cache from informer, and has enqueue called for each job that needs a step.
func (e *Executor) Attach(informer podcache.Informer, enqueue func(grouping.Job)) error {
	e.queues.Add(enqueue)
	return e.cache.Attach(informer)
}

func (e *Executor) enqueue(job grouping.Job) { e.queues.Notify(job) }

// Cache returns the pod cache.
func (e *Executor) Cache() *podcache.Cache { return e.cache }

// ServerTime returns the time by the API server's clock, as far as that is known.
func (e *Executor) ServerTime() time.Time { return e.clock.Now() }

// Status reads the job's status live.
func (e *Executor) Status(ctx context.Context, job grouping.Job) (lifecycle.Status, error) {
	record, err := e.records.guard.Get(ctx, job)
	return record.Status, err
}

// Record stores a request, such as an abort, for later steps to carry out.
func (e *Executor) Record(ctx context.Context, job grouping.Job, event lifecycle.Event) (lifecycle.Status, error) {
	record, err := e.records.guard.Apply(ctx, job, event)
	if refusal := (*lifecycle.RefusedError)(nil); !errors.As(err, &refusal) {
		// After an error too: the write may have landed.
		e.jobs.noteWrite(job)
		e.enqueue(job)
	}
	return record.Status, err
}

// WaitForLaunches blocks until no launch is running, or ctx ends.
func (e *Executor) WaitForLaunches(ctx context.Context) error {
	if err := e.launcher.wait(ctx); err != nil {
		return fmt.Errorf("wait for launches: %w", err)
	}
	return nil
}

func (e *Executor) countRefusal(_ grouping.Job, refusal *lifecycle.RefusedError) {
	if count := e.config.Metrics.Refusal; count != nil {
		count(refusal.Current.State)
	}
}
