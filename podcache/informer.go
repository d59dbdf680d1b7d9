package podcache

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/nilcheck"
)

// ErrNotSynced means that the cache has not yet been given the informer's
// initial list, so it cannot tell which pods exist.
var ErrNotSynced = errors.New("the pod cache has not synced")

// Informer is the part of a pod informer that the cache needs. Those of
// client-go and controller-runtime both fit.
type Informer interface {
	AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error)
}

// Attach feeds the cache from informer, which the caller runs. Several informers
// can be attached as long as no pod is in two of them: one per namespace, say.
func (c *Cache) Attach(informer Informer) error {
	if nilcheck.IsNil(informer) {
		return errors.New("podcache: the informer is nil")
	}
	registration, err := informer.AddEventHandler(handler{c})
	if err != nil {
		return fmt.Errorf("podcache: attach to the informer: %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.registrations = append(c.registrations, registration)
	return nil
}

// HasSynced reports whether the cache is attached and has handled the initial
// list of each informer. An informer's own HasSynced turns true before that.
func (c *Cache) HasSynced() bool {
	c.mu.RLock()
	registrations := c.registrations
	c.mu.RUnlock()
	for _, r := range registrations {
		if !r.HasSynced() {
			return false
		}
	}
	return len(registrations) > 0
}

// handler keeps the event methods out of the Cache's API.
type handler struct{ c *Cache }

func (h handler) OnAdd(obj any, _ bool) { h.OnUpdate(nil, obj) }

func (h handler) OnUpdate(_, obj any) {
	pod, ok := obj.(*corev1.Pod)
	if !ok || pod == nil {
		return
	}
	if sub, keyed := h.c.opts.Scheme.Read(pod); keyed {
		if updated, ok := h.c.update(pod, sub); ok {
			h.c.announce(nil, updated)
			return
		}
	}
	h.c.announce(h.c.observe(pod))
}

func (h handler) OnDelete(obj any) {
	var left []Entry
	switch obj := obj.(type) {
	case *corev1.Pod:
		if obj != nil {
			left = h.c.forget(obj)
		}
	case cache.DeletedFinalStateUnknown:
		if name, err := cache.ParseObjectName(obj.Key); err == nil {
			left = h.c.forgetName(name.AsNamespacedName())
		}
	}
	h.c.announce(left, Entry{})
}

// announce reports the entries that left and the one that is shown, which may be
// zero, and then tells subscribers of their jobs.
func (c *Cache) announce(left []Entry, shown Entry) {
	joined, added := shown.Submission.Job, shown.Pod != nil
	if c.opts.OnRemove != nil {
		for _, last := range left {
			c.opts.OnRemove(last)
		}
	}
	if added && c.opts.OnUpdate != nil {
		c.opts.OnUpdate(shown)
	}
	for _, last := range left {
		if !added || last.Submission.Job != joined {
			c.subscribers.Notify(last.Submission.Job)
		}
	}
	if added {
		c.subscribers.Notify(joined)
	}
}

// update handles the common event: a new version of an observed pod, in the
// same submission. It reports whether the event was one.
func (c *Cache) update(pod *corev1.Pod, sub grouping.Submission) (Entry, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.observed[nameOf(pod)]
	if e == nil || e.Pod.UID != pod.UID || e.Submission != sub {
		return Entry{}, false
	}
	e.Pod = podstate.WithHistory(e.Pod, pod)
	c.restate(e)
	return e.Entry, true
}

// observe makes pod the one that the informer shows under its name, and returns
// the entries that thereby left their submission, and its own if it has keys.
func (c *Cache) observe(pod *corev1.Pod) (left []Entry, shown Entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.showToCalls(pod)
	previous := c.findForEvent(pod)
	if other := c.observed[nameOf(pod)]; other != nil && other != previous {
		left = append(left, c.removeAs(other, other.Pod))
	}
	var last Entry
	if previous == nil {
		pod = podstate.WithHistory(nil, pod)
	} else {
		last = c.removeAs(previous, pod)
		pod = last.Pod
	}
	if e := c.add(pod, Observed, previous); e != nil {
		shown = e.Entry
	}
	if previous != nil && shown.Submission != last.Submission {
		left = append(left, last)
	}
	return left, shown
}

// forget handles a delete event. It leaves other pods of that name alone.
func (c *Cache) forget(final *corev1.Pod) []Entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.showToCalls(final)
	if e := c.findForEvent(final); e != nil {
		return []Entry{c.removeAs(e, final)}
	}
	return nil
}

// forgetName handles a tombstone, whose object can be stale or missing. All it
// says is that the informer no longer shows that name.
func (c *Cache) forgetName(name types.NamespacedName) []Entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.observed[name]; e != nil {
		return []Entry{c.removeAs(e, e.Pod)}
	}
	return nil
}

// removeAs removes e and describes it as the informer last showed it.
func (c *Cache) removeAs(e *entry, final *corev1.Pod) Entry {
	c.remove(e)
	last := Entry{Pod: podstate.WithHistory(e.Pod, final), Submission: e.Submission, State: Observed, Marked: e.markedAs(final.UID)}
	if last.Marked || final.DeletionTimestamp != nil {
		last.State = Deleting
	}
	return last
}
