package deletion

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/nilcheck"
)

// Informer is the part of a pod informer that a Deleter needs. client-go's and controller-runtime's both fit.
type Informer interface {
	AddEventHandler(cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error)
}

// Attach makes waits share the caller's pod informer, once it has synced, instead of opening a watch
// each. A job then costs two lists: one to find its pods, and one at the end, because the informer
// may be behind.
//
// The informer may be filtered, but a wait for pods that it does not cover checks them only every
// [Options.Recheck]. A transform must keep pods' finalizers, node name, and the labels and
// annotations that the scheme reads.
func (d *Deleter) Attach(informer Informer) error {
	if nilcheck.IsNil(informer) {
		return errors.New("deletion: the informer is nil")
	}
	registration, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(obj any) { d.dispatch(obj, nil, changed) },
		UpdateFunc: func(old, obj any) {
			before, _ := old.(*corev1.Pod)
			if after, ok := obj.(*corev1.Pod); ok && before != nil && before.UID != after.UID {
				d.dispatch(before, nil, vanished) // a relist found the name reused
			}
			d.dispatch(obj, before, changed)
		},
		DeleteFunc: func(obj any) {
			if tombstone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
				d.dispatch(tombstone.Obj, nil, vanished)
			} else {
				d.dispatch(obj, nil, deleted)
			}
		},
	})
	if err != nil {
		return fmt.Errorf("deletion: attach to the informer: %w", err)
	}
	d.hub.mu.Lock()
	defer d.hub.mu.Unlock()
	d.hub.registrations = append(d.hub.registrations, registration)
	return nil
}

// A hub routes informer events to the waits that they concern.
type hub struct {
	mu            sync.RWMutex
	registrations []cache.ResourceEventHandlerRegistration
	inboxes       map[topic][]*inbox
}

// A topic is either a job or a pod's name.
type topic struct {
	job grouping.Job
	pod identity
}

// dispatch also notifies the waits for the pod's previous job, if its labels changed.
func (d *Deleter) dispatch(obj any, before *corev1.Pod, kind eventKind) {
	pod, ok := obj.(*corev1.Pod)
	d.hub.mu.RLock()
	defer d.hub.mu.RUnlock()
	if !ok || pod == nil || len(d.hub.inboxes) == 0 {
		return
	}
	tell := func(about topic) {
		for _, in := range d.hub.inboxes[about] {
			in.put(event{kind: kind, pod: pod})
		}
	}
	tell(topic{pod: byName(pod)})
	sub, keyed := d.opts.Scheme.Read(pod)
	if keyed {
		tell(topic{job: sub.Job})
	}
	if before != nil {
		if old, ok := d.opts.Scheme.Read(before); ok && (!keyed || old.Job != sub.Job) {
			tell(topic{job: old.Job})
		}
	}
}

// subscribe returns an inbox for the events of target, or nil if no informer can be relied on to send them.
func (h *hub) subscribe(target Target) (in *inbox, cancel func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	// An informer that has not listed yet would send no event for a pod that is removed before its list.
	unsynced := func(r cache.ResourceEventHandlerRegistration) bool { return r != nil && !r.HasSynced() }
	if len(h.registrations) == 0 || slices.ContainsFunc(h.registrations, unsynced) {
		return nil, func() {}
	}

	var topics []topic
	if target.kind != podSet {
		topics = append(topics, topic{job: target.sub.Job})
	}
	for _, pod := range target.pods {
		topics = append(topics, topic{pod: byName(pod)})
	}
	if h.inboxes == nil {
		h.inboxes = map[topic][]*inbox{}
	}
	in = newInbox()
	for _, about := range topics {
		h.inboxes[about] = append(h.inboxes[about], in)
	}
	return in, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		for _, about := range topics {
			if rest := slices.DeleteFunc(h.inboxes[about], func(other *inbox) bool { return other == in }); len(rest) > 0 {
				h.inboxes[about] = rest
			} else {
				delete(h.inboxes, about)
			}
		}
		if len(h.inboxes) == 0 {
			h.inboxes = nil // a map keeps the space of its largest size
		}
	}
}
