// Package controller is a job controller for tests and benchmarks. It keeps each
// job's status in a ConfigMap.
package controller

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podcache"
)

// Options says how to run a Controller.
type Options struct {
	Workers int
	// Namespace and PodSelector, if set, narrow the informers.
	Namespace, PodSelector string
	// Cached reads the ConfigMaps from an informer. It implies WatchRecords.
	Cached bool
	// WatchRecords enqueues a job when its ConfigMap changes, as another process may make it.
	WatchRecords bool
	// Store, if set, takes the place of the ConfigMaps.
	Store   lifecycle.Store
	Steward podsteward.Options
	// Spec, if set, takes the place of Submit. A job for which it has no spec is released.
	Spec func(grouping.Job) (podsteward.Spec, bool)
	// Synced, if set, is called after each step that Stop did not cut short.
	Synced func(grouping.Job, podsteward.Result, error)
}

// Controller runs the jobs that it is given.
type Controller struct {
	Steward *podsteward.Steward

	opts    Options
	queue   workqueue.TypedRateLimitingInterface[grouping.Job]
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	specs    map[grouping.Job]podsteward.Spec
	statuses map[grouping.Job]lifecycle.Status
	lastErr  error
}

// Start returns once the informers have synced. The caller must Stop the Controller.
func Start(ctx context.Context, client kubernetes.Interface, opts Options) (*Controller, error) {
	c := &Controller{
		opts: opts, specs: map[grouping.Job]podsteward.Spec{}, statuses: map[grouping.Job]lifecycle.Status{},
		queue: workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[grouping.Job](50*time.Millisecond, 2*time.Second)),
	}
	ctx, c.cancel = context.WithCancel(ctx)
	if err := c.start(ctx, client); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

func (c *Controller) start(ctx context.Context, client kubernetes.Interface) error {
	store, err := c.newStore(ctx, client)
	if err != nil {
		return err
	}
	if c.Steward, err = podsteward.New(client.CoreV1(), store, c.opts.Steward); err != nil {
		return err
	}
	pods := coreinformers.NewFilteredPodInformer(client, c.opts.Namespace, 0, nil, func(list *metav1.ListOptions) {
		list.LabelSelector = c.opts.PodSelector
	})
	if err := pods.SetTransform(podcache.Trim); err != nil {
		return err
	}
	if err := c.Steward.Attach(pods, c.queue.Add); err != nil {
		return err
	}
	c.running.Go(func() { pods.RunWithContext(ctx) })
	cache.WaitForCacheSync(ctx.Done(), c.Steward.HasSynced)
	for range c.opts.Workers {
		c.running.Go(func() { c.work(ctx) })
	}
	return ctx.Err()
}

func (c *Controller) newStore(ctx context.Context, client kubernetes.Interface) (lifecycle.Store, error) {
	if c.opts.Store != nil {
		return c.opts.Store, nil
	}
	store, err := lifecycle.NewConfigMapStore(client.CoreV1(), lifecycle.ConfigMapOptions{})
	if err != nil || !c.opts.Cached && !c.opts.WatchRecords {
		return store, err
	}
	enqueue := func(obj any) {
		if record, ok := obj.(*corev1.ConfigMap); ok {
			if submission, keyed := (grouping.Scheme{}).Read(record); keyed {
				c.queue.Add(submission.Job)
			}
		}
	}
	records := coreinformers.NewConfigMapInformer(client, c.opts.Namespace, 0, nil)
	handlers := cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, obj any) { enqueue(obj) }, DeleteFunc: enqueue}
	if _, err := records.AddEventHandler(handlers); err != nil {
		return nil, err
	}
	c.running.Go(func() { records.RunWithContext(ctx) })
	cache.WaitForCacheSync(ctx.Done(), records.HasSynced)
	if !c.opts.Cached {
		return store, nil
	}
	lister := corelisters.NewConfigMapLister(records.GetIndexer())
	return store.WithCache(func(_ context.Context, key types.NamespacedName) (*corev1.ConfigMap, error) {
		return lister.ConfigMaps(key.Namespace).Get(key.Name)
	}), nil
}

func (c *Controller) work(ctx context.Context) {
	for job, shutDown := c.queue.Get(); !shutDown && ctx.Err() == nil; job, shutDown = c.queue.Get() {
		c.sync(ctx, job)
		c.queue.Done(job)
	}
}

func (c *Controller) sync(ctx context.Context, job grouping.Job) {
	var result podsteward.Result
	var err error
	switch spec, ours := c.specOf(job); {
	case ours:
		result, err = c.Steward.Sync(ctx, job, spec)
	case c.opts.Spec != nil:
		result, err = c.Steward.ReleaseOrphans(ctx, job)
	default:
		return
	}
	c.mu.Lock()
	if err == nil {
		c.statuses[job] = result.Status
	} else {
		c.lastErr = err
	}
	c.mu.Unlock()
	if c.opts.Synced != nil && ctx.Err() == nil {
		c.opts.Synced(job, result, err)
	}
	if err != nil {
		c.queue.AddRateLimited(job)
		return
	}
	c.queue.Forget(job)
	if result.RequeueAfter > 0 {
		c.queue.AddAfter(job, result.RequeueAfter)
	}
}

func (c *Controller) specOf(job grouping.Job) (podsteward.Spec, bool) {
	if c.opts.Spec != nil {
		return c.opts.Spec(job)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	spec, ours := c.specs[job]
	return spec, ours
}

// Enqueue asks for a step of the job.
func (c *Controller) Enqueue(job grouping.Job) { c.queue.Add(job) }

// Submit has the Controller run jobs, new or not, under spec.
func (c *Controller) Submit(spec podsteward.Spec, jobs ...grouping.Job) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, job := range jobs {
		c.specs[job] = spec
		c.queue.Add(job)
	}
}

// Status returns the status after the job's last step that had no error.
func (c *Controller) Status(job grouping.Job) lifecycle.Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.statuses[job]
}

// Await waits until each job's status has been accepted, for at most ten minutes.
func (c *Controller) Await(ctx context.Context, accept func(lifecycle.Status) bool, jobs ...grouping.Job) error {
	err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, 10*time.Minute, true, func(context.Context) (bool, error) {
		for len(jobs) > 0 && accept(c.Status(jobs[0])) {
			jobs = jobs[1:]
		}
		return len(jobs) == 0, nil
	})
	if err == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return fmt.Errorf("job %s is at %+v, and the last error was %q: %w", jobs[0], c.statuses[jobs[0]], fmt.Sprint(c.lastErr), err)
}

// In accepts a status in that state.
func In(state lifecycle.State) func(lifecycle.Status) bool {
	return func(status lifecycle.Status) bool { return status.State == state }
}

// Started accepts the status of a running job whose every pod is recorded.
func Started(status lifecycle.Status) bool {
	return status.State == lifecycle.Running && status.Created.Len() == int(status.Members)
}

// Stop returns once every goroutine of the Controller has ended. It can be repeated.
func (c *Controller) Stop() {
	c.cancel()
	c.queue.ShutDown()
	c.running.Wait()
}
