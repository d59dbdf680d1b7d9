package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
)

var errDraining = errors.New("the controller is shutting down")

// step takes one for a job, logs its error, and returns when the next is due.
func (c *Controller[T]) step(ctx context.Context, job grouping.Job) (again time.Duration, err error) {
	log := klog.FromContext(ctx).WithValues("job", job)
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	result, err := recovering(ctx, func() (podsteward.Result, error) { return c.reconcile(ctx, job) })
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) || errors.Is(err, errDraining) || errors.Is(err, ErrGone) {
		log.V(2).Info("Will try again", "err", err) // a cache is behind, most likely
	} else if err != nil {
		log.Error(err, "Will try again")
	}
	return result.RequeueAfter, err
}

func (c *Controller[T]) reconcile(ctx context.Context, job grouping.Job) (podsteward.Result, error) {
	obj, err := c.source.Get(ctx, job)
	switch {
	case errors.Is(err, ErrGone):
		return c.remove(ctx, job)
	case errors.Is(err, ErrSkip):
		return c.release(ctx, job)
	case errors.Is(err, podsteward.ErrInvalid):
		return c.sync(ctx, job, podsteward.Spec{Err: err})
	case err != nil:
		return c.releaseDespite(ctx, job, err)
	}
	spec, err := recovering(ctx, func() (podsteward.Spec, error) { return c.specOf(ctx, obj) })
	if errors.Is(err, ErrSkip) {
		return c.release(ctx, job)
	}
	if err == nil && c.source.hold != nil {
		if err := c.source.hold(ctx, job); errors.Is(err, ErrSkip) {
			return podsteward.Result{}, nil
		} else if err != nil {
			return c.releaseDespite(ctx, job, err)
		}
	}
	spec.Err = cmp.Or(err, spec.Err)
	result, err := recovering(ctx, func() (podsteward.Result, error) { return c.sync(ctx, job, spec) })
	if errors.Is(err, errPanic) { // in one of the spec's functions, such as OnIssue
		result, err = c.sync(ctx, job, podsteward.Spec{Err: err, Revision: spec.Revision, Owner: spec.Owner, Abort: spec.Abort, Suspend: spec.Suspend})
	}
	if c.opts.After != nil {
		err = c.opts.After(ctx, obj, result, err)
	}
	return result, err
}

func (c *Controller[T]) sync(ctx context.Context, job grouping.Job, spec podsteward.Spec) (podsteward.Result, error) {
	if c.records != nil {
		c.records.claim(job)
	}
	result, err := c.Steward.Sync(ctx, job, c.complete(job, spec))
	c.mu.Lock()
	defer c.mu.Unlock()
	if status := &result.Status; !status.LaunchDeadline.IsZero() && !status.LaunchDone {
		c.launching.Insert(job)
	} else if status.State != "" {
		c.launching.Delete(job)
	}
	return result, err
}

// complete gives a spec the controller's defaults, and its pods the controller's label.
func (c *Controller[T]) complete(job grouping.Job, spec podsteward.Spec) podsteward.Spec {
	if c.source.complete != nil {
		c.source.complete(job, &spec)
	}
	spec.TrackPods = spec.TrackPods || c.tracks && (spec.Pod != nil || len(spec.Groups) > 0)
	ours := labels.Set{grouping.ControllerLabel: c.name}
	if build := spec.Pod; build != nil {
		spec.Pod = func(ctx context.Context, m podsteward.Member) (*corev1.Pod, error) {
			pod, err := build(ctx, m)
			if pod != nil {
				pod = ptr.To(*pod)
				pod.Labels = labels.Merge(pod.Labels, ours)
			}
			return pod, err
		}
	} else {
		spec.Groups = slices.Clone(spec.Groups)
		for i := range spec.Groups {
			spec.Groups[i].Template.Labels = labels.Merge(spec.Groups[i].Template.Labels, ours)
		}
	}
	if spec.Launch != nil && c.draining.Load() { // nothing would wait for it
		spec.Prepare = func(context.Context, grouping.Submission) error { return errDraining }
	}
	return spec
}

var errPanic = errors.New("panic")

func recovering[R any](ctx context.Context, call func() (R, error)) (result R, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%w: %v", errPanic, value)
			klog.FromContext(ctx).Error(err, "Recovered", "stack", string(debug.Stack()))
		}
	}()
	return call()
}
