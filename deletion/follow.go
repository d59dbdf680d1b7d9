package deletion

import (
	"context"
	"slices"
	"time"

	"github.com/podsteward/podsteward/internal/kube/teardown"
	"github.com/podsteward/podsteward/internal/timestamp"
)

// canFollow reports whether events can tell what becomes of the latest pass. Otherwise the wait polls.
func (w *wait) canFollow(after Result) bool {
	// After an owner's delete, a second list shows what became of it, and any pod that it made meanwhile.
	return !w.listed.IsZero() && !w.ownersAsked && w.version != "" && len(after.Remaining) > 0 &&
		!slices.ContainsFunc(after.Remaining, func(b Blocker) bool { return !watchable(b.Pod) })
}

// follow keeps the teardown up to date from events, until it is done or needs another pass: at
// retry, if that is set. It never deletes, because only a pass calls the fence.
func (w *wait) follow(ctx context.Context, after Result, retry time.Time) error {
	anyPod := func(test func(Blocker) bool) bool { return slices.ContainsFunc(after.Remaining, test) }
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
	defer func() {
		needsList := w.target.kind != podSet && (in == w.shared || len(w.objects) > 0)
		w.confirmed = w.confirmed && !needsList && !w.cacheIsAhead()
	}()

	now := w.opts.Clock.Now()
	f := follower{wait: w, left: len(after.Remaining), recheck: timestamp.Earliest(now.Add(w.opts.Recheck), retry)}
	if anyPod(func(b Blocker) bool { return b.Due && b.Err == nil }) {
		f.takeOver = now.Add(max(lookSoon, now.Sub(w.started)/4))
	}
	f.wake, f.reportedAt = timestamp.Earliest(f.recheck, f.takeOver), now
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
	// takeOver is when to send the deletes that the Marker left to another call, unless they have shown.
	takeOver   time.Time
	reportedAt time.Time
	unreported int // events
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
	if now.Before(f.takeOver) {
		f.wake = timestamp.Earliest(f.wake, f.takeOver)
	}
	takesOver := !f.takeOver.IsZero() && !now.Before(f.takeOver)
	for id, pod := range f.pods {
		if !f.remains(pod) {
			continue
		}
		f.wake = f.nextChange(pod, now, f.wake)
		_, asked := f.answers[id]
		if at, ok := f.policy.SecondDeleteAt(pod); ok && at.After(f.judged) && !now.Before(at) {
			f.needsPass = true
		} else if takesOver && !asked && f.blocker(pod, now).Due {
			f.needsPass = true
		}
	}
	f.unreported++
}

// reportSoon reports progress. A report visits every pod, so it waits for a share of them to change, or for a second.
func (f *follower) reportSoon() {
	if f.target.progress == nil {
		return
	}
	now, latest := f.opts.Clock.Now(), f.reportedAt.Add(time.Second)
	if f.unreported >= f.left/16 || !now.Before(latest) {
		f.reportedAt, f.unreported = now, 0
		f.report()
	} else {
		f.wake = timestamp.Earliest(f.wake, latest)
	}
}

func (f *follower) receive(ctx context.Context, events []event) error {
	for _, e := range events {
		if e.kind == broken {
			f.confirmed = false
			return e.err
		}
		f.apply(e)
		f.unreported++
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
			f.observe(e.pod)
			f.needsPass, f.confirmed = true, false
			f.left++
		}
	case !f.remains(last):
	case e.provesGone():
		f.setGone(id)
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
