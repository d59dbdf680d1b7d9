package deletion

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/cenkalti/backoff/v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"
)

// Delete deletes target and blocks until nothing of it remains or ctx ends. The error is nil only
// if the result is done; otherwise the result says what remains.
//
// It lists, deletes, and follows the pods with a watch, or through the informer given to
// [Deleter.Attach]. Throttling, server errors and lost connections are retried with backoff. A
// permanent error ends the wait: 401 and 403 once they have lasted two seconds, since a
// restarting API server gives them for a moment, and others at once. Calls for one target may overlap.
func (d *Deleter) Delete(ctx context.Context, target Target) (Result, error) {
	t, err := d.begin(target)
	if err != nil {
		return Result{unconfirmed: true}, err
	}
	// Subscribe before the first list, so that no event falls between the two.
	shared, unsubscribe := d.hub.subscribe(target)
	defer unsubscribe()
	w := &wait{progress: t, shared: shared, pacer: newPacer()}

	err = w.run(ctx)
	if err == nil {
		w.report()
	}
	return t.finish(err)
}

// A wait repeats a teardown's pass, and follows events in between to learn when the next is needed.
type wait struct {
	*progress
	shared   *inbox // from the caller's informer, or nil
	pacer    *pacer
	reported string
	// strayed is set once a live pod is out of reach of a filtered watch or informer.
	strayed bool
	// forbiddenSince is when passes began to get 401 or 403.
	forbiddenSince time.Time
}

func (w *wait) run(ctx context.Context) error {
	var lastErr error
	for fewest := math.MaxInt; ; {
		if w.shared != nil {
			w.shared.take() // the list supersedes them
		}
		err := w.pass(ctx, math.MaxInt)
		result := w.result()
		if err == nil && result.Done() {
			return nil
		}
		w.memory.store(w.progress, false)
		w.report()
		if left := len(result.Remaining) + len(result.Objects); left < fewest {
			fewest = left
			w.pacer.reset()
		}
		if err == nil {
			began := w.opts.Clock.Now()
			err = w.follow(ctx, result)
			followed := w.result()
			if err == nil && followed.Done() {
				return nil
			}
			if len(followed.Remaining) < len(result.Remaining) || w.opts.Clock.Since(began) > maxPause {
				w.pacer.reset()
			}
		}

		if ctx.Err() != nil {
			return w.interrupted(ctx, lastErr)
		}
		if w.givesUp(err) {
			return err
		}
		if lastErr = err; err != nil {
			klog.FromContext(ctx).V(2).Info("Deletion will be retried", "target", w.target.describe(), "err", err)
		}
		if !w.sleep(ctx, w.pacer.next()) {
			return w.interrupted(ctx, lastErr)
		}
	}
}

// givesUp reports whether err ends the wait.
func (w *wait) givesUp(err error) bool {
	if !apierrors.IsForbidden(err) && !apierrors.IsUnauthorized(err) {
		w.forbiddenSince = time.Time{}
		return permanent(err)
	}
	if w.forbiddenSince.IsZero() {
		w.forbiddenSince = w.opts.Clock.Now()
	}
	return w.opts.Clock.Since(w.forbiddenSince) >= forbiddenFor
}

// interrupted explains a wait that ctx ended: what remains, and what went wrong last.
func (w *wait) interrupted(ctx context.Context, lastErr error) error {
	w.confirmed = false
	err := ctx.Err()
	if cause := context.Cause(ctx); !errors.Is(cause, err) {
		err = fmt.Errorf("%w: %w", err, cause)
	}
	if lastErr != nil {
		return fmt.Errorf("%w (%s; last error: %w)", err, w.result(), lastErr)
	}
	return fmt.Errorf("%w (%s)", err, w.result())
}

func (w *wait) report() {
	if w.target.progress == nil {
		return
	}
	result := w.result()
	if text := result.String(); text != w.reported {
		w.reported = text
		w.target.progress(result)
	}
}

func (w *wait) sleep(ctx context.Context, pause time.Duration) bool {
	if pause > 0 {
		timer := w.opts.Clock.NewTimer(min(pause, w.opts.Recheck))
		defer timer.Stop()
		select {
		case <-ctx.Done():
		case <-timer.C():
		}
	}
	return ctx.Err() == nil
}

const (
	minPause = 20 * time.Millisecond
	maxPause = 5 * time.Second
	// forbiddenFor is how long a 401 or 403 must last to count as permanent.
	forbiddenFor = 2 * time.Second
)

// A pacer spaces out passes that make no progress. The first pause after a reset is zero, which
// keeps any delay off the normal path.
type pacer struct {
	backoff backoff.BackOff
	started bool
}

func newPacer() *pacer {
	return &pacer{backoff: backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(minPause),
		backoff.WithMultiplier(2),
		backoff.WithMaxInterval(maxPause),
		backoff.WithMaxElapsedTime(0),
	)}
}

func (p *pacer) reset() {
	p.started = false
	p.backoff.Reset()
}

func (p *pacer) next() time.Duration {
	if !p.started {
		p.started = true
		return 0
	}
	return p.backoff.NextBackOff()
}
