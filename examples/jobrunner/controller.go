package main

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

// stepTimeout keeps a hung request from holding the worker for good.
const stepTimeout = 2 * time.Minute

// controller is informers, a workqueue and calls to the Steward.
type controller struct {
	client  kubernetes.Interface
	steward *podsteward.Steward
	out     *printer

	job grouping.Job
	// owner holds the job's definition and status, and owns its pods.
	owner atomic.Pointer[corev1.ConfigMap]
	// current is the run that the user last saw, and that a request is about.
	current         lifecycle.RunRef
	abort, resubmit atomic.Bool
}

// run follows the job until it has an outcome.
func (c *controller) run(ctx context.Context, interrupts <-chan os.Signal) (lifecycle.State, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[grouping.Job](50*time.Millisecond, 5*time.Second))
	context.AfterFunc(ctx, queue.ShutDown)
	go c.abortOn(ctx, interrupts, queue.Add)
	if err := c.watch(ctx, queue.Add, fail); err != nil {
		return "", err
	}

	queue.Add(c.job)
	for {
		job, shutDown := queue.Get()
		if shutDown || ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		result, err := c.reconcile(ctx, job)
		queue.Done(job)
		switch {
		case permanent(err):
			return "", err
		case err != nil:
			c.out.retrying(ctx, err)
			queue.AddRateLimited(job)
			continue
		case result.Status.State.Terminal() && !c.resubmit.Load():
			c.out.ended(result.Status, c.abort.Load())
			return result.Status.State, nil
		case result.RequeueAfter > 0:
			queue.AddAfter(job, result.RequeueAfter)
		}
		queue.Forget(job)
	}
}

func (c *controller) reconcile(ctx context.Context, job grouping.Job) (podsteward.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	owner := c.owner.Load()
	definition, err := readDefinition(owner)
	if err == nil {
		err = c.request(ctx)
	}
	if err != nil {
		return podsteward.Result{}, err
	}
	result, err := c.steward.Sync(ctx, job, definition.spec(owner))
	c.out.step(result)
	if result.Status.State != "" && !c.resubmit.Load() {
		c.current = result.Status.CurrentRun()
	}
	return result, err
}

// request records the user's abort or resubmit. Repeating either is harmless.
func (c *controller) request(ctx context.Context) (err error) {
	switch {
	case c.abort.Load():
		c.resubmit.Store(false)
		_, err = c.steward.Abort(ctx, c.job, c.current, "Aborted by the user.")
	case c.resubmit.Load():
		_, err = c.steward.Resubmit(ctx, c.job, c.current, "Resubmitted by the user.")
		c.resubmit.Store(err != nil && !errors.Is(err, lifecycle.ErrStale) && !errors.Is(err, lifecycle.ErrNoRecord))
	}
	// A refused abort came too late. A refused resubmit waits for the outcome.
	var refusal *lifecycle.RefusedError
	if errors.As(err, &refusal) {
		if errors.Is(err, lifecycle.ErrStale) {
			c.abort.Store(false)
			c.out.note("Too late: someone has resubmitted the job. Following run %d.", refusal.Current.Run)
		}
		return nil
	}
	return err
}

func (c *controller) abortOn(ctx context.Context, interrupts <-chan os.Signal, enqueue func(grouping.Job)) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-interrupts:
			c.out.note("Aborting, and waiting until the pods are gone. SIGTERM leaves without waiting.")
			c.abort.Store(true)
			enqueue(c.job)
		}
	}
}

// watch enqueues the job when its pods change, and when its ConfigMap does, which
// is how another process's -abort arrives.
func (c *controller) watch(ctx context.Context, enqueue func(grouping.Job), fail context.CancelCauseFunc) error {
	selector, err := grouping.Scheme{}.JobSelector(c.job)
	if err != nil {
		return err
	}
	ofJob := func(opts *metav1.ListOptions) { opts.LabelSelector = selector.String() }
	pods := coreinformers.NewFilteredPodInformer(c.client, c.job.Namespace, 0, nil, ofJob)
	configMaps := coreinformers.NewFilteredConfigMapInformer(c.client, c.job.Namespace, 0, nil, ofJob)

	if err := c.steward.Attach(pods, enqueue); err != nil {
		return err
	}
	changed := func(obj any) {
		if cm, ok := obj.(*corev1.ConfigMap); ok && supersedes(cm, c.owner.Load()) {
			c.owner.Store(cm)
		}
		enqueue(c.job)
	}
	if _, err := configMaps.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: changed, UpdateFunc: func(_, obj any) { changed(obj) }, DeleteFunc: changed,
	}); err != nil {
		return err
	}
	for _, informer := range []cache.SharedIndexInformer{pods, configMaps} {
		// An informer retries a 403 for ever.
		if err := informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) {
			if permanent(err) {
				fail(err)
			}
		}); err != nil {
			return err
		}
		go informer.RunWithContext(ctx)
	}
	if !cache.WaitForCacheSync(ctx.Done(), c.steward.HasSynced, configMaps.HasSynced) {
		return context.Cause(ctx)
	}
	return nil
}

// permanent reports whether trying again is pointless. A controller of many jobs
// would log these and carry on with the others.
func permanent(err error) bool {
	return errors.Is(err, podsteward.ErrInvalid) || errors.Is(err, lifecycle.ErrDamaged) || errors.Is(err, lifecycle.ErrNewerFormat) ||
		apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || apierrors.IsNotFound(err)
}
