package deletion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"k8s.io/klog/v2"
)

// Delete deletes target and blocks until nothing of it remains or ctx ends. The error is nil only
// if the result is done; otherwise the result says what remains.
//
// It lists, deletes, and follows the pods with a watch, or through the informer given to
// [Deleter.Attach]. After throttling, a server error or a lost connection, the call that failed backs
// off by itself, for at least its Retry-After. A permanent error ends the wait: a call's 401 and 403
// once they have lasted two seconds, since a
// restarting API server gives them for a moment, and others at once. Calls for one target may overlap.
func (d *Deleter) Delete(ctx context.Context, target Target) (Result, error) {
	t, err := d.begin(target)
	if err != nil {
		return Result{unconfirmed: true}, err
	}
	// Subscribe before the first list, so that no event falls between the two.
	shared, unsubscribe := d.hub.subscribe(target)
	defer unsubscribe()
	w := &wait{progress: t, shared: shared, pacer: newPacer(), started: d.opts.Clock.Now()}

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
	// started is when this call began.
	started time.Time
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
		notBefore := retryAt(err)
		if !permanent(err) && w.canFollow(result) {
			began := w.opts.Clock.Now()
			followErr := w.follow(ctx, result, notBefore)
			followed := w.result()
			if followErr == nil && followed.Done() {
				return nil
			}
			if len(followed.Remaining) < len(result.Remaining) || w.opts.Clock.Since(began) > maxPause {
				w.pacer.reset()
			}
			err, notBefore = cmp.Or(followErr, err), retryAt(followErr)
		}

		if ctx.Err() != nil {
			return w.interrupted(ctx, lastErr)
		}
		if permanent(err) {
			return err
		}
		if lastErr = err; err != nil {
			klog.FromContext(ctx).V(2).Info("Deletion will be retried", "target", w.target.describe(), "err", err)
		}
		if !w.sleep(ctx, max(w.pacer.next(), notBefore.Sub(w.opts.Clock.Now()))) {
			return w.interrupted(ctx, lastErr)
		}
	}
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
