package podcache

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// intent tracks the requests to create the pod of an Unanswered entry. The entry
// stays while any of them could still succeed.
type intent struct {
	inFlight int32
	lost     int32 // ended with no definite answer
}

// createCall is one request in flight.
type createCall struct {
	entry   *entry
	pending *pendingCreates
	// made says that the request made a pod, or may have.
	made bool
	// shown holds the pods of this name that the informer reported meanwhile.
	// Only the answer tells whether one of them is the pod that was created.
	shown []*corev1.Pod
}

// beginCall records the intent to create pod, or returns the pod if it exists.
func (c *Cache) beginCall(pod *corev1.Pod) (call *createCall, existing *corev1.Pod) {
	sent := pod.DeepCopy()
	sent.UID = "" // the server chooses it
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.find(sent, c.sameMember)
	if e == nil {
		e = c.add(sent, Assumed, nil)
		e.Unanswered = true
	} else if !e.Unanswered {
		return nil, e.Pod
	}
	e.intent.inFlight++
	call = &createCall{entry: e, pending: c.noteRequest(sent), made: true}
	c.calls.add(nameOf(sent), call)
	return call, nil
}

// showToCalls tells the requests in flight of an informer event. It needs the lock.
func (c *Cache) showToCalls(pod *corev1.Pod) {
	c.noteSighting(pod)
	for _, call := range c.calls[nameOf(pod)] {
		call.shown = append(call.shown, pod)
	}
}

// endCall applies the answer to a request. The informer, or another request,
// may have settled the entry already.
func (c *Cache) endCall(call *createCall, result Creation) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := call.entry
	c.calls.remove(nameOf(e.Pod), call)
	e.intent.inFlight--
	c.noteAnswer(call.pending, result, call.made)
	switch {
	case result.Outcome == Created && c.isGone(result.Pod):
	case result.Outcome == Created:
		// A pod that the informer has shown is its business: it may be gone again.
		if !slices.ContainsFunc(call.shown, func(pod *corev1.Pod) bool { return c.samePod(pod, result.Pod) }) {
			c.assume(result.Pod)
		}
	case result.Outcome == Unknown:
		e.intent.lost++
	case errors.Is(result.Err, ErrNameTaken):
		e.intent.lost = 0 // a live read has shown that none of them landed
	}
	switch {
	case !e.held():
	case result.Outcome == Unknown:
		c.renew(e, c.opts.Clock.Now())
	case result.Outcome == Created, e.intent == intent{}:
		c.remove(e)
	}
}

// assume files a pod that the server returned, unless the cache knows that it
// exists. It needs the lock.
func (c *Cache) assume(pod *corev1.Pod) {
	previous := c.find(pod, c.samePod)
	if previous != nil {
		if !previous.Unanswered {
			return
		}
		c.remove(previous)
	}
	c.add(pod, Assumed, previous)
}
