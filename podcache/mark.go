package podcache

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// mark records this process's requests to delete a pod. It lives in the pod's
// entry, so it goes when the pod does.
type mark struct {
	uid      types.UID // the entry's own is unknown while its create is unanswered
	until    time.Time // zero if the latest request was withdrawn
	requests int
}

func (e *entry) markedAs(uid types.UID) bool { return e.mark != nil && e.mark.uid == uid }

// MarkDeleting records that the caller is about to delete pod. It returns false
// if that was already done within DeleteTTL, and the call can be skipped. The pod
// stays in the cache, as [Deleting], until it is gone.
//
// For a pod that the cache does not hold, it records nothing and returns true.
func (c *Cache) MarkDeleting(pod *corev1.Pod) bool {
	if pod == nil {
		return true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.find(pod, c.samePod)
	if e == nil || (!e.Unanswered && e.Pod.UID != pod.UID) {
		return true
	}
	now := c.opts.Clock.Now()
	if !e.markedAs(pod.UID) {
		e.mark = &mark{uid: pod.UID}
	} else if now.Before(e.mark.until) {
		return false
	}
	e.mark.until = now.Add(c.opts.DeleteTTL)
	e.mark.requests++
	c.restate(e)
	return true
}

// UnmarkDeleting withdraws the latest [Cache.MarkDeleting] of pod after the
// delete call failed, so that the next call is not skipped.
func (c *Cache) UnmarkDeleting(pod *corev1.Pod) {
	if pod == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.find(pod, c.samePod)
	if e == nil || !e.markedAs(pod.UID) || e.mark.until.IsZero() {
		return
	}
	e.mark.until = time.Time{}
	if e.mark.requests--; e.mark.requests == 0 {
		e.mark = nil
	}
	c.restate(e)
}

// MarkGone records that the API server no longer has pod. The pod leaves the cache at once, so that
// it can be created again however far the informer lags. The callbacks still follow the informer.
func (c *Cache) MarkGone(pod *corev1.Pod) {
	if pod == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sweep()
	c.noteSighting(pod)
	if pod.UID != "" {
		c.gone[pod.UID] = c.opts.Clock.Now().Add(c.opts.DeleteTTL)
	}
	switch e := c.find(pod, c.samePod); {
	case e == nil:
	case e.shown:
		c.hide(e)
	case !e.Unanswered || !c.pendingFor(e.Pod):
		c.remove(e)
	}
}

// isGone needs the lock.
func (c *Cache) isGone(pod *corev1.Pod) bool {
	_, marked := c.gone[pod.UID]
	e := c.observed[nameOf(pod)]
	return marked || e != nil && e.gone && pod.UID != "" && e.Pod.UID == pod.UID
}
