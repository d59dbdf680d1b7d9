package main

import (
	"cmp"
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

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/controller"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

// releaseTimeout is how long the pods of a deleted job are tried.
const releaseTimeout = 2 * time.Minute

// runner is the source, the spec function and the After of a controller that has one job.
type runner struct {
	client     kubernetes.Interface
	controller *controller.Controller[*corev1.ConfigMap]
	pods       *informer
	out        *printer

	job grouping.Job
	// spec is the part of the job's spec that is not stored.
	spec podsteward.Spec
	// owner holds the job's definition and status, and owns its pods.
	owner atomic.Pointer[corev1.ConfigMap]
	// current is the run that the user last saw, and that a request is about.
	current         lifecycle.RunRef
	abort, resubmit atomic.Bool
	// launching says that the last status awaited the return of a launch.
	launching atomic.Bool
	denials   denial

	outcome lifecycle.State
	// lifetime is that of the informers, which outlast the run for the sake of a launch. end ends the run.
	lifetime context.Context
	end      context.CancelCauseFunc
}

// run follows the job until it has an outcome.
func (r *runner) run(ctx context.Context, interrupts <-chan os.Signal) (lifecycle.State, error) {
	var stop context.CancelFunc
	r.lifetime, stop = context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	ctx, r.end = context.WithCancelCause(ctx)
	defer r.end(nil)
	go r.abortOn(ctx, interrupts)
	if err := r.pods.start(r.lifetime, r.end); err != nil {
		return "", err
	}
	err := r.controller.Run(ctx)
	if r.outcome != "" {
		return r.outcome, nil
	}
	return "", cmp.Or(err, context.Cause(ctx))
}

// get records what the user has asked for, before each step.
func (r *runner) get(ctx context.Context, job grouping.Job) (*corev1.ConfigMap, error) {
	if job != r.job || r.outcome != "" {
		return nil, controller.ErrSkip
	}
	owner := r.owner.Load()
	_, err := readDefinition(owner)
	if err == nil {
		err = r.request(ctx)
	}
	if err != nil {
		return nil, r.after(ctx, owner, podsteward.Result{}, err)
	}
	return owner, nil
}

func (r *runner) specOf(_ context.Context, owner *corev1.ConfigMap) (podsteward.Spec, error) {
	definition, err := readDefinition(owner)
	return definition.spec(r.spec, owner), err
}

// after prints how a step went, and ends the run at the outcome, or at an error that will not pass.
func (r *runner) after(ctx context.Context, _ *corev1.ConfigMap, result podsteward.Result, err error) error {
	status := result.Status
	r.out.step(result)
	r.denials.record(status, err)
	if status.State != "" {
		r.launching.Store(!status.LaunchDeadline.IsZero() && !status.LaunchDone)
	}
	if status.State != "" && !r.resubmit.Load() {
		r.current = status.CurrentRun()
	}
	switch {
	case apierrors.IsNotFound(err) && (r.spec.TrackPods || r.spec.GatedStart):
		r.end(errors.Join(err, r.release(ctx)))
	case errors.Is(err, podsteward.ErrPodsExist):
		r.end(fmt.Errorf("%w (-launch with -adopt takes them over, and -abort deletes them)", podsteward.ErrPodsExist))
	case permanent(err) && (!denied(err) || !r.denials.mayPass()):
		r.end(err)
	case err != nil:
		r.out.retrying(ctx, err)
	case status.State.Terminal() && !r.resubmit.Load():
		r.out.ended(status, r.abort.Load())
		r.outcome = status.State
		r.end(nil)
	}
	return err
}

// release frees the pods of a job whose ConfigMap was deleted from our finalizer and gate.
func (r *runner) release(ctx context.Context) error {
	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, releaseTimeout, true, func(ctx context.Context) (bool, error) {
		result, err := retryDenied(ctx, func() (podsteward.Result, error) { return r.controller.Steward.ReleaseOrphans(ctx, r.job) })
		if err != nil && !permanent(err) {
			r.out.retrying(ctx, err)
			return false, nil
		}
		return result.RequeueAfter == 0, err
	})
}

// request records the user's abort or resubmit. Repeating either is harmless.
func (r *runner) request(ctx context.Context) (err error) {
	switch {
	case r.abort.Load():
		r.resubmit.Store(false)
		_, err = r.controller.Steward.Abort(ctx, r.job, r.current, "Aborted by the user.")
	case r.resubmit.Load():
		_, err = r.controller.Steward.Resubmit(ctx, r.job, r.current, "Resubmitted by the user.")
		r.resubmit.Store(err != nil && !errors.Is(err, lifecycle.ErrStale) && !errors.Is(err, lifecycle.ErrNoRecord))
	}
	// A refused abort came too late. A refused resubmit waits for the outcome.
	var refusal *lifecycle.RefusedError
	if errors.As(err, &refusal) {
		if errors.Is(err, lifecycle.ErrStale) {
			r.abort.Store(false)
			r.out.note("Too late: someone has resubmitted the job. Following run %d.", refusal.Current.Run)
		}
		return nil
	}
	return err
}

func (r *runner) abortOn(ctx context.Context, interrupts <-chan os.Signal) {
	for {
		select {
		case <-ctx.Done():
			if r.launching.Load() && r.spec.Launch != nil {
				r.out.note("Waiting for the launch to return.")
			}
			return
		case <-interrupts:
			r.out.note("Aborting, and waiting until the pods are gone. SIGTERM leaves without waiting.")
			r.abort.Store(true)
			r.controller.Enqueue(r.job, 0)
		}
	}
}
