package controller

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"github.com/podsteward/podsteward/grouping"
)

const (
	// stepTimeout keeps a hung request from holding a worker for good.
	stepTimeout = 2 * time.Minute
	// stopTimeout is how long the steps that are under way have at shutdown, and then those that record the launches.
	stopTimeout = 10 * time.Second
	// A deadline is not seen during the backoff after an error, so that stays short.
	minBackoff, maxBackoff = 50 * time.Millisecond, 30 * time.Second
)

// Run works until ctx ends, and can be called once. It then lets the steps and launches that are under way finish, records
// how those went, and returns nil. The jobs' pods run on. An error says why it could not start: see [Controller.Check].
func (c *Controller[T]) Run(ctx context.Context) error {
	if c.started.Swap(true) {
		return fmt.Errorf("controller %s has run already", c.name)
	}
	ctx = klog.NewContext(ctx, klog.FromContext(ctx).WithValues("controller", c.name))
	queue := workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[grouping.Job](minBackoff, maxBackoff),
		workqueue.TypedRateLimitingQueueConfig[grouping.Job]{Name: c.name})
	c.queue.Store(&queue)
	defer queue.ShutDown()

	// The informers outlast ctx, for the drain, unless it ends before they have started.
	lifetime, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	hasStarted := context.AfterFunc(ctx, stop)
	if err := c.start(lifetime); !hasStarted() {
		return nil
	} else if err != nil {
		return err
	}

	steps, cancel := context.WithCancel(lifetime)
	defer cancel()
	var workers sync.WaitGroup
	for range cmp.Or(c.opts.Workers, 8) {
		workers.Go(func() { c.work(steps, queue) })
	}
	klog.FromContext(ctx).Info("Starting workers")
	<-ctx.Done()
	c.draining.Store(true)
	queue.ShutDown()
	defer time.AfterFunc(stopTimeout, cancel).Stop()
	workers.Wait()
	c.recordLaunches(lifetime)
	return nil
}

func (c *Controller[T]) start(ctx context.Context) error {
	if err := c.Check(ctx); err != nil {
		return err
	}
	enqueue, pods := func(job grouping.Job) { c.Enqueue(job, 0) }, c.opts.Pods
	if pods == nil {
		pods = runInformer(ctx, listWatch(c.client.CoreV1().Pods(c.namespace), podSelector(c.scheme)), c.client, trimOthers(c.scheme))
	}
	err := c.Steward.Attach(pods, enqueue)
	if err == nil && c.records != nil {
		err = c.records.watch(ctx, c.scope, enqueue)
	}
	if err == nil && !cache.WaitForCacheSync(ctx.Done(), c.Steward.HasSynced) {
		err = ctx.Err()
	}
	if err == nil && c.source.Watch != nil {
		err = c.source.Watch(ctx, enqueue)
	}
	return err
}

func (c *Controller[T]) work(ctx context.Context, queue workqueue.TypedRateLimitingInterface[grouping.Job]) {
	for job, closed := queue.Get(); !closed && !c.draining.Load(); job, closed = queue.Get() {
		again, err := c.step(ctx, job)
		if again > 0 {
			queue.AddAfter(job, again)
		}
		if err == nil {
			queue.Forget(job)
		} else {
			queue.AddRateLimited(job)
		}
		queue.Done(job)
	}
}

// recordLaunches spares the next process the wait for each launch's deadline, and the job a retry.
func (c *Controller[T]) recordLaunches(ctx context.Context) {
	_ = c.Steward.WaitForLaunches(ctx) // each has a deadline, and ctx does not end
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	c.mu.Lock()
	launching := c.launching.UnsortedList()
	c.mu.Unlock()
	var steps sync.WaitGroup
	for _, job := range launching {
		steps.Go(func() { _, _ = c.step(ctx, job) }) // it logs its error
	}
	steps.Wait()
}
