package controller

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
	"github.com/podsteward/podsteward/podcache"
)

// This file cleans up after jobs that the source no longer has.

// remove stops a job that is gone, and leaves nothing of it.
func (c *Controller[T]) remove(ctx context.Context, job grouping.Job) (result podsteward.Result, err error) {
	ours, err := c.isOurs(ctx, job)
	if ours && c.source.confirm != nil {
		var gone bool
		if gone, err = c.source.confirm(ctx, job); !gone {
			return result, err // the source's informer will show it
		}
	}
	if ours {
		if result, err = c.stop(ctx, job); !result.Finalized {
			return result, err
		}
	}
	if c.records != nil && ours {
		c.records.forget(job)
	}
	if err == nil && c.source.forget != nil {
		err = c.source.forget(ctx, job)
	}
	if err != nil {
		return result, err
	}
	c.mu.Lock()
	c.launching.Delete(job)
	c.mu.Unlock()
	return c.release(ctx, job)
}

// stop sets Finalized once the job's pods need nothing more, and its record is deleted.
func (c *Controller[T]) stop(ctx context.Context, job grouping.Job) (result podsteward.Result, err error) {
	store, deletes := c.opts.Store.(interface {
		Delete(context.Context, grouping.Job) error
	})
	status, err := c.Steward.Status(ctx, job)
	if errors.Is(err, lifecycle.ErrDamaged) && deletes { // no one is left to mend it, and without it our own pods can go
		err = store.Delete(ctx, job)
	}
	switch {
	case errors.Is(err, podsteward.ErrInvalid): // the scheme has no room for its name, or the record is another controller's
		return podsteward.Result{Finalized: true}, nil
	case apierrors.IsNotFound(err): // the record went with its owner, whose pods the garbage collector has
		return podsteward.Result{Finalized: true}, nil
	case err != nil:
		return c.releaseDespite(ctx, job, err)
	case c.opts.Orphan, status.PodOrigin == jobstatus.OriginExternal && status.State.Outcome() == "":
	default:
		if result, err = c.Steward.Finalize(ctx, job); !result.Finalized {
			return result, err
		}
	}
	if deletes {
		err = store.Delete(ctx, job)
	}
	return podsteward.Result{Finalized: err == nil}, err
}

// isOurs tells the controller's jobs from another's, whose pods the same scheme can read.
func (c *Controller[T]) isOurs(ctx context.Context, job grouping.Job) (bool, error) {
	switch {
	case c.hasPodsOf(job):
		return true, nil
	case c.source.holds != nil:
		return c.source.holds(job), nil
	case c.records != nil:
		return c.records.has(job), nil
	}
	status, err := c.Steward.Status(ctx, job)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return status.State != "", err
}

func (c *Controller[T]) hasPodsOf(job grouping.Job) bool {
	return slices.ContainsFunc(c.Steward.Cache().Job(job), func(entry podcache.Entry) bool {
		name, labelled := entry.Pod.Labels[grouping.ControllerLabel]
		return name == c.name || !labelled && c.source.claims != nil && c.source.claims(entry.Pod)
	})
}

// release takes our finalizer off the pods that no record needs.
func (c *Controller[T]) release(ctx context.Context, job grouping.Job) (podsteward.Result, error) {
	if !c.hasPodsOf(job) {
		return podsteward.Result{}, nil
	}
	return c.Steward.ReleaseOrphans(ctx, job)
}

// releaseDespite keeps an error that lasts from holding a deleted pod, and so a drain, for good.
func (c *Controller[T]) releaseDespite(ctx context.Context, job grouping.Job, err error) (podsteward.Result, error) {
	result, _ := c.release(ctx, job) // it is tried again for err
	return podsteward.Result{RequeueAfter: result.RequeueAfter}, err
}
