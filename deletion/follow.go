package deletion

import (
	"context"
	"slices"
	"time"

	"github.com/podsteward/podsteward/internal/teardown"
)

// follow keeps the teardown up to date from events, until it is done or needs another pass.
// It never deletes, because only a pass calls the fence.
func (w *wait) follow(ctx context.Context, after Result) error {
	anyPod := func(test func(Blocker) bool) bool { return slices.ContainsFunc(after.Remaining, test) }
	if len(after.Remaining) == 0 || anyPod(func(b Blocker) bool { return !watchable(b.Pod) }) || w.version == "" {
		return nil // nothing to watch, so poll
	}

	if w.ownersAsked {
		return nil // a second list shows what became of them, and any pod they made meanwhile
	}

	in := w.shared
	w.strayed = w.strayed || anyPod(func(b Blocker) bool { return !w.inScope(b.Pod) })
	if in == nil || w.strayed {
		scope := w.scope
		if w.strayed {
			scope = scope.widened()
		}
		var stop func()
		in, stop = w.watch(ctx, scope, w.version)
		defer stop()
	}
	// A watch from the list's version shows every new pod. An informer may be filtered or behind,
	// and owners may have pods outside the scope, so those waits end with another list.
	if w.target.kind != podSet && (in == w.shared || len(w.objects) > 0) {
		defer func() { w.confirmed = false }()
	}

	f := follower{wait: w, left: len(after.Remaining), recheck: w.opts.Clock.Now().Add(w.opts.Recheck)}
	f.wake = f.recheck
	for _, b := range after.Remaining {
		f.wake = w.nextChange(b.Pod, w.judged, f.wake)
	}
	return f.run(ctx, in)
}

// A follower is the state of one call to follow. An event costs it constant time.
type follower struct {
	*wait
	left      int        // pods that remain
	doubtful  []identity // pods that may be gone
	needsPass bool
	recheck   time.Time // when to stop trusting the events
	wake      time.Time // when time alone next changes something
	quiet     time.Time // no report until then
}

func (f *follower) run(ctx context.Context, in *inbox) error {
	for f.left > 0 && !f.needsPass {
		timer := f.opts.Clock.NewTimer(max(f.wake.Sub(f.opts.Clock.Now()), 0))
		select {
		case <-ctx.Done():
			timer.Stop()
			return ctx.Err()
		case <-timer.C():
			f.tick()
		case <-in.ready:
			timer.Stop()
			if err := f.receive(ctx, in.take()); err != nil {
				return err
			}
		}
		if f.left > 0 {
			f.reportSoon()
		}
	}
	return nil
}

func (f *follower) tick() {
	now := f.opts.Clock.Now()
	f.wake, f.needsPass = f.recheck, !now.Before(f.recheck)
	for _, pod := range f.pending() {
		f.wake = f.nextChange(pod, now, f.wake)
		if at, ok := f.policy.SecondDeleteAt(pod); ok && at.After(f.judged) && !now.Before(at) {
			f.needsPass = true
		}
	}
}

// reportSoon reports progress, but less often for thousands of pods, since a report visits them all.
func (f *follower) reportSoon() {
	if now := f.opts.Clock.Now(); !now.Before(f.quiet) {
		f.quiet = now.Add(time.Duration(f.left/1000) * 10 * time.Millisecond)
		f.report()
	} else if f.target.progress != nil && f.quiet.Before(f.wake) {
		f.wake = f.quiet
	}
}

func (f *follower) receive(ctx context.Context, events []event) error {
	for _, e := range events {
		if e.kind == broken {
			f.confirmed = false
			return e.err
		}
		f.apply(e)
	}
	slices.SortFunc(f.doubtful, compareIdentities)
	doubtful := slices.DeleteFunc(slices.Compact(f.doubtful), func(id identity) bool { return !f.remains(f.pods[id]) })
	f.doubtful = nil
	if err := f.confirm(ctx, doubtful); err != nil {
		return err
	}
	for _, id := range doubtful {
		if f.remains(f.pods[id]) {
			f.needsPass, f.strayed = true, true
		} else {
			f.left--
		}
	}
	return nil
}

func (f *follower) apply(e event) {
	id := identify(e.pod)
	last, known := f.pods[id]
	switch {
	case !known:
		if e.kind == changed && f.keyed(e.pod) && !f.spared.Has(id) && !stale(e.pod, f.version) {
			f.pods[id], f.needsPass, f.confirmed = e.pod, true, false
			f.left++
		}
	case !f.remains(last):
	case e.provesGone():
		f.pods[id] = nil
		f.left--
	case e.kind != changed:
		f.doubtful = append(f.doubtful, id)
	case stale(e.pod, last.ResourceVersion):
	case !f.remains(e.pod):
		f.pods[id] = e.pod
		f.left--
	default:
		f.pods[id] = e.pod
		now := f.opts.Clock.Now()
		f.wake = f.nextChange(e.pod, now, f.wake)
		if e.pod.DeletionTimestamp != nil && last.DeletionTimestamp == nil {
			delete(f.answers, id) // the delete has shown
		}
		forceDue := teardown.NeedsForce(e.pod) && f.blocker(e.pod, now).Due && !f.answers[id].forced
		if forceDue || f.inScope(last) && !f.inScope(e.pod) {
			f.needsPass = true
		}
	}
}
