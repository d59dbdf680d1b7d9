package podtest

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"
)

// watcher is one open watch. Writers only append to its queue, so a slow reader
// holds nobody up; one goroutine moves the queue to the reader.
type watcher[T object[T]] struct {
	table    *table[T]
	client   *Client
	selector *selector[T]
	present  func(T) runtime.Object
	from     uint64
	result   chan watch.Event
	wake     signal
	cancel   context.CancelFunc

	// Guarded by the cluster's lock.
	queue  []delivery[T]
	silent bool
	expiry *apierrors.StatusError // to send as the last event
}

type delivery[T any] struct {
	eventType watch.EventType
	obj       T
	version   uint64
	written   time.Time // lag counts from here, so a renewed watch does not restart it
}

// signal wakes a goroutine without ever blocking the sender. A nil one does nothing.
type signal chan struct{}

func (s signal) notify() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// wait returns when s is notified, ctx ends or, unless it is zero, until comes.
func (s signal) wait(ctx context.Context, until time.Time) {
	var due <-chan time.Time
	if !until.IsZero() {
		timer := time.NewTimer(time.Until(until))
		defer timer.Stop()
		due = timer.C
	}
	select {
	case <-s:
	case <-due:
	case <-ctx.Done():
	}
}

func (t *table[T]) watch(ctx context.Context, client *Client, namespace string, opts metav1.ListOptions, present func(T) runtime.Object) (<-chan watch.Event, error) {
	// Refused, so that an informer over a wrapped client falls back to a list.
	if opts.SendInitialEvents != nil {
		return nil, unsupported("streaming lists")
	}
	sel, err := t.parseSelector(namespace, opts)
	if err != nil {
		return nil, err
	}
	from, err := parseVersion(opts.ResourceVersion)
	if err != nil {
		return nil, err
	}
	w := &watcher[T]{table: t, client: client, selector: sel, present: present, from: from, result: make(chan watch.Event), wake: make(signal, 1)}
	if seconds := ptr.Deref(opts.TimeoutSeconds, 0); seconds > 0 {
		ctx, w.cancel = context.WithTimeout(ctx, time.Duration(seconds)*time.Second)
	} else {
		ctx, w.cancel = context.WithCancel(ctx)
	}
	switch {
	case from == 0:
		for _, obj := range t.find(sel) {
			w.push(delivery[T]{watch.Added, obj, 0, time.Now()})
		}
	case from < t.forgotten:
		w.drop(Expired)
	default:
		for _, rev := range t.history {
			w.offer(rev)
		}
	}
	t.watchers = append(t.watchers, w)
	go w.deliver(ctx)
	return w.result, nil
}

// offer queues what a write looks like through the selector: an object that
// stops matching is reported as deleted, in its last matching form.
func (w *watcher[T]) offer(rev revision[T]) {
	if w.silent || rev.version <= w.from {
		return
	}
	switch was, is := w.selector.matches(rev.old), w.selector.matches(rev.obj); {
	case was && is:
		w.push(delivery[T]{watch.Modified, rev.obj, rev.version, rev.at})
	case is:
		w.push(delivery[T]{watch.Added, rev.obj, rev.version, rev.at})
	case was:
		w.push(delivery[T]{watch.Deleted, rev.old, rev.version, rev.at})
	}
}

func (w *watcher[T]) push(d delivery[T]) {
	w.queue = append(w.queue, d)
	w.wake.notify()
}

func (w *watcher[T]) drop(how Drop) {
	w.queue, w.silent = nil, true
	switch how {
	case Silenced:
	case Expired:
		w.expiry = apierrors.NewResourceExpired(fmt.Sprintf("too old resource version: %d (%d)", w.from, w.table.cluster.version))
		w.wake.notify()
	default:
		w.cancel()
	}
}

func (w *watcher[T]) deliver(ctx context.Context) {
	defer w.close()
	for ctx.Err() == nil {
		event, due := w.next()
		if event.Type == "" {
			w.wake.wait(ctx, due)
			continue
		}
		select {
		case w.result <- event:
		case <-ctx.Done():
		}
		if event.Type == watch.Error {
			return
		}
	}
}

// next takes the event that is due. If there is none, it says when one will be.
func (w *watcher[T]) next() (event watch.Event, due time.Time) {
	w.table.cluster.mu.Lock()
	defer w.table.cluster.mu.Unlock()
	if w.expiry != nil {
		return watch.Event{Type: watch.Error, Object: &w.expiry.ErrStatus}, due
	}
	if len(w.queue) == 0 {
		return event, due
	}
	head := w.queue[0]
	if due = head.written.Add(w.client.lag); due.After(time.Now()) {
		return event, due
	}
	shift(&w.queue)
	obj := head.obj.DeepCopy()
	if head.eventType == watch.Deleted {
		obj.SetResourceVersion(formatVersion(head.version))
	}
	return watch.Event{Type: head.eventType, Object: w.present(obj)}, due
}

func (w *watcher[T]) close() {
	t := w.table
	t.cluster.mu.Lock()
	defer t.cluster.mu.Unlock()
	t.watchers = slices.DeleteFunc(t.watchers, func(other *watcher[T]) bool { return other == w })
	w.queue = nil
	w.cancel()
	close(w.result)
}

// stream is a watcher of any resource, as faults see it.
type stream interface {
	drop(Drop)
	recheck()
}

func (w *watcher[T]) recheck() { w.wake.notify() }

func (t *table[T]) streamsOf(client *Client) []stream {
	var streams []stream
	for _, w := range t.watchers {
		if w.client == client {
			streams = append(streams, w)
		}
	}
	return streams
}
