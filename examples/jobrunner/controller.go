package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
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
	// spec is the part of the job's spec that is not stored.
	spec podsteward.Spec
	// owner holds the job's definition and status, and owns its pods.
	owner atomic.Pointer[corev1.ConfigMap]
	// current is the run that the user last saw, and that a request is about.
	current         lifecycle.RunRef
	abort, resubmit atomic.Bool
	// launching says that the last status awaited the return of a launch.
	launching bool
}

// run follows the job until it has an outcome.
func (c *controller) run(ctx context.Context, interrupts <-chan os.Signal) (lifecycle.State, error) {
	// The informers outlast ctx, for the sake of a launch that is still running.
	lifetime, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[grouping.Job](50*time.Millisecond, 5*time.Second))
	context.AfterFunc(ctx, queue.ShutDown)
	go c.abortOn(ctx, interrupts, queue.Add)
	synced, err := c.watch(lifetime, queue.Add, fail)
	if err != nil {
		return "", err
	}
	if !cache.WaitForCacheSync(ctx.Done(), synced) {
		return "", context.Cause(ctx)
	}
	defer c.finishLaunch(lifetime)

	queue.Add(c.job)
	var denials denial
	for {
		job, shutDown := queue.Get()
		if shutDown || ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		result, err := c.reconcile(ctx, job)
		queue.Done(job)
		denials.record(result.Status, err)
		switch {
		case apierrors.IsNotFound(err) && (c.spec.TrackPods || c.spec.GatedStart):
			return "", errors.Join(err, c.release(ctx))
		case errors.Is(err, podsteward.ErrPodsExist):
			return "", fmt.Errorf("%w (-launch with -adopt takes them over, and -abort deletes them)", podsteward.ErrPodsExist)
		case permanent(err) && (!denied(err) || !denials.mayPass()):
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
	result, err := c.steward.Sync(ctx, job, definition.spec(c.spec, owner))
	c.out.step(result)
	if result.Status.State != "" {
		c.launching = !result.Status.LaunchDeadline.IsZero() && !result.Status.LaunchDone
	}
	if result.Status.State != "" && !c.resubmit.Load() {
		c.current = result.Status.CurrentRun()
	}
	return result, err
}

// finishLaunch lets a running launch return, and records how it went. Otherwise
// the next start would have to wait out its deadline.
func (c *controller) finishLaunch(ctx context.Context) {
	if c.launching && c.spec.Launch != nil {
		c.out.note("Waiting for the launch to return.")
		_ = c.steward.WaitForLaunches(ctx) // Each launch has a deadline, and ctx does not end.
		if _, err := c.reconcile(ctx, c.job); err != nil {
			c.out.note("Could not record how the launch went: %v", err)
		}
	}
	_ = c.steward.WaitForLaunches(ctx)
}

// release frees the pods of a job whose ConfigMap was deleted from our finalizer and gate.
func (c *controller) release(ctx context.Context) error {
	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, stepTimeout, true, func(ctx context.Context) (bool, error) {
		result, err := retryDenied(ctx, func() (podsteward.Result, error) { return c.steward.ReleaseOrphans(ctx, c.job) })
		if err != nil && !permanent(err) {
			c.out.retrying(ctx, err)
			return false, nil
		}
		return result.RequeueAfter == 0, err
	})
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
