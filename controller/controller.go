package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/workqueue"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podcache"
)

// SpecFunc says what a job should run. It is called at each step, for several jobs at once, and must not change obj.
// An error, other than [ErrSkip], or a panic shows in that job's status: see [podsteward.Spec.Err].
type SpecFunc[T any] func(ctx context.Context, obj T) (podsteward.Spec, error)

// Options configures a Controller. The zero value works.
type Options[T any] struct {
	// Steward has the hooks, the retention and the like. Its Scheme defaults to [grouping.OwnerScheme].
	Steward podsteward.Options
	// Namespace is the one namespace to serve. Empty means all.
	Namespace string
	// Workers is how many jobs take a step at once. The default is 8.
	Workers int
	// Store keeps the jobs' status, and serves this controller alone. If it has a method Delete(ctx, job) error, that removes the
	// record of a job that is gone. The default is a ConfigMap for each job, or for [Resources], the resource.
	Store lifecycle.Store
	// Pods is an informer that you run, and that covers the jobs' pods. The default watches all pods that the scheme may be able to read.
	Pods podcache.Informer
	// NoTracking leaves Spec.TrackPods as it is given. By default it is set if the Role may patch pods, so
	// that a finished pod that a scale-down removes is not run again.
	NoTracking bool
	// Orphan only forgets a job that is gone, and leaves its pods to the garbage collector, which honours
	// kubectl delete --cascade=orphan. The job gets no outcome.
	Orphan bool
	// After, if set, follows each Sync of a job that the source could get, as for a status of your own. It is given
	// the error of Sync, and returns it or another. After an error the step is tried again, with backoff.
	After func(ctx context.Context, obj T, result podsteward.Result, err error) error
}

// Controller keeps the jobs of a source in step with their specs.
type Controller[T any] struct {
	// Steward is for requests such as Abort and Report, and for the jobs' status and pods. The controller calls Sync.
	Steward *podsteward.Steward

	scope
	opts   Options[T]
	source Source[T]
	specOf SpecFunc[T]
	// records is nil unless it is the store.
	records *records
	queue   atomic.Pointer[workqueue.TypedRateLimitingInterface[grouping.Job]]
	tracks  bool

	checked, started, draining atomic.Bool

	mu sync.Mutex
	// launching has the jobs whose launch has yet to be recorded as done.
	launching sets.Set[grouping.Job]
}

// New returns a controller, and starts nothing. Its name is a label value, by which it knows its own records
// and pods: keep it across releases, and give each controller in a cluster its own.
func New[T any](name string, client kubernetes.Interface, source Source[T], specOf SpecFunc[T], opts Options[T]) (*Controller[T], error) {
	if opts.Steward.Scheme == (grouping.Scheme{}) {
		opts.Steward.Scheme = grouping.OwnerScheme()
	}
	c := &Controller[T]{scope: scope{name, opts.Namespace, opts.Steward.Scheme, client, opts.Orphan}, opts: opts, source: source, specOf: specOf, launching: sets.New[grouping.Job]()}
	err := c.validate()
	if err == nil && source.bind != nil {
		err = source.bind(c.scope)
	}
	if c.opts.Store = cmp.Or(opts.Store, source.store); err == nil && c.opts.Store == nil {
		c.records, err = newRecords(c.scope)
		c.opts.Store = c.records
	}
	if err != nil {
		return nil, fmt.Errorf("%w controller %.70q: %w", podsteward.ErrInvalid, name, err)
	}
	if c.Steward, err = podsteward.New(client.CoreV1(), c.guardedStore(), opts.Steward); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Controller[T]) validate() error {
	switch {
	case c.name == "" || len(validation.IsValidLabelValue(c.name)) > 0:
		return errors.New("its name is empty or not a label value")
	case c.namespace != "" && len(validation.IsDNS1123Label(c.namespace)) > 0:
		return fmt.Errorf("namespace %.70q is not a DNS label", c.namespace)
	case c.client == nil, c.source.Get == nil, c.specOf == nil:
		return errors.New("the client, Source.Get or the spec function is nil")
	case c.opts.Workers < 0:
		return fmt.Errorf("it has %d workers", c.opts.Workers)
	}
	return nil
}

// Enqueue has the job take a step after the delay, as for a change that the source does not show. It does nothing unless the controller runs.
func (c *Controller[T]) Enqueue(job grouping.Job, delay time.Duration) {
	if queue := c.queue.Load(); queue != nil && (c.namespace == "" || c.namespace == job.Namespace) {
		(*queue).AddAfter(job, delay)
	}
}

// Recorded returns the job's status from the store's cache, if it has one, so that a spec can depend on it at no cost. It may be behind.
func (c *Controller[T]) Recorded(ctx context.Context, job grouping.Job) (lifecycle.Status, error) {
	if store, ok := c.opts.Store.(lifecycle.CachedStore); ok {
		record, err := store.GetCached(ctx, job)
		return record.Status, err
	}
	return c.Steward.Status(ctx, job)
}
