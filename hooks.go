package podsteward

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/parallel"
)

// Hooks let a controller take part in handling its jobs. Each is optional and
// can be called concurrently. One that panics has failed. One that outlasts
// Timeout has failed too, and is left to return in its own time. A hook must not
// call Sync or Finalize for its job.
type Hooks struct {
	// Events fetches the events of a pod that has a problem or is slow to start;
	// see FetchEvents. They sharpen a verdict, and a failure is only logged.
	Events func(ctx context.Context, pod *corev1.Pod) ([]corev1.Event, error)
	// Recover is offered each live pod that is about to cost the job a retry or
	// fail it. If it tried something, or failed, the job waits for a backoff and
	// looks again, up to RecoverAttempts times (3 by default).
	Recover         func(ctx context.Context, incident Incident) (tried bool, err error)
	RecoverAttempts int
	// Evidence is given each pod with an issue before the job is restarted or
	// failed for it. Delivery is at least once, so store it by the pod's UID. Until
	// it succeeds, nothing is deleted for the issue, and the status says so.
	Evidence func(ctx context.Context, incident Incident) error
	// Issue is told when a pod develops a problem, and when the action for it
	// changes. After a restart it is told again.
	Issue func(ctx context.Context, incident Incident)
	// Transition is told of each change of state that this Steward recorded, at
	// most once: see lifecycle.GuardOptions.
	Transition func(ctx context.Context, job grouping.Job, from, to lifecycle.Status)

	// Timeout is each call's deadline. The default is 30 seconds.
	Timeout time.Duration
}

// Incident is a pod and what is wrong with it. It is shared and read-only.
type Incident struct {
	Submission grouping.Submission
	PodName    string
	// Pod is the pod's latest known state. It is nil for one that vanished
	// unseen, which only Hooks.Issue and Observe report.
	Pod    *corev1.Pod
	Events []corev1.Event
	Issue  issues.Issue

	judged time.Time
}

// Evidence returns a bounded record of the incident that is safe to store.
func (i Incident) Evidence() issues.Evidence {
	return issues.NewEvidence(i.Pod, i.Events, i.Issue, i.judged)
}

func (st *step) incident(submission grouping.Submission, m issues.Member, issue issues.Issue) Incident {
	return Incident{Submission: submission, PodName: m.Name, Pod: m.Pod, Events: m.Events, Issue: issue, judged: st.now()}
}

// callHook returns when the hook does or at the deadline, whichever is first.
func callHook[T any](ctx context.Context, timeout time.Duration, hook func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var value T
	done := make(chan error, 1)
	go func() {
		// ForEach turns a panic into an error.
		done <- parallel.ItemError(parallel.ForEach(ctx, []*T{&value}, parallel.Options{}, func(ctx context.Context, value *T) (err error) {
			*value, err = hook(ctx)
			return err
		}), 0)
	}()
	select {
	case err := <-done:
		// The error can end up in the status, which is no place for a stack.
		if panicked := (*parallel.PanicError)(nil); errors.As(err, &panicked) {
			klog.FromContext(ctx).Error(err, "A hook panicked")
			err = fmt.Errorf("the hook panicked: %v", panicked.Value)
		}
		return value, err
	case <-ctx.Done():
		var zero T
		return zero, fmt.Errorf("the hook was cut off: %w", ctx.Err())
	}
}

func runHook(ctx context.Context, timeout time.Duration, hook func(context.Context) error) error {
	_, err := callHook(ctx, timeout, func(ctx context.Context) (struct{}, error) { return struct{}{}, hook(ctx) })
	return err
}

// notify runs a hook whose failure changes nothing.
func (s *Steward) notify(ctx context.Context, name string, hook func(context.Context)) {
	if err := runHook(ctx, s.opts.Hooks.Timeout, func(ctx context.Context) error { hook(ctx); return nil }); err != nil {
		klog.FromContext(ctx).Error(err, "A hook failed", "hook", name)
	}
}

func (s *Steward) noticeTransition(ctx context.Context, job grouping.Job, from, to lifecycle.Status) {
	klog.FromContext(ctx).V(2).Info("Job changed state", "job", job, "from", from.State, "to", to.State, "attempt", to.Attempt, "reason", to.Reason)
	if count := s.opts.Metrics.Transition; count != nil {
		count(from.State, to.State)
	}
	toreDown := from.State == lifecycle.Restarting && from.Attempt != to.Attempt || to.State.Terminal()
	if observe := s.opts.Metrics.Teardown; observe != nil && toreDown {
		observe(from.State, s.opts.Clock.Since(from.Since.Time))
	}
	if hook := s.opts.Hooks.Transition; hook != nil {
		s.notify(ctx, "Transition", func(ctx context.Context) { hook(ctx, job, from, to) })
	}
}

func (s *Steward) noticeRefusal(_ grouping.Job, refusal *lifecycle.RefusedError) {
	if count := s.opts.Metrics.Refusal; count != nil {
		count(refusal.Current.State)
	}
}
