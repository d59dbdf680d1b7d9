package podcache

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/grouping"
)

// pendingCreates counts the requests for one name against the pods that came of them. An entry
// cannot: a create that was sent twice can land again after its first pod has gone.
type pendingCreates struct {
	sent     *corev1.Pod
	inFlight int
	// accepted counts the requests that made a pod, or got no answer and may have.
	accepted int
	pods     []types.UID
	until    time.Time // when those with no answer are given up
}

func (p *pendingCreates) mayLand(now time.Time) bool {
	return p.inFlight > 0 || p.accepted > len(p.pods) && now.Before(p.until)
}

// Creating returns the job's pods, as they were sent, for which a request may still take effect: it
// is in flight, or got no answer less than AssumeTTL ago and no pod has come of it.
func (c *Cache) Creating(job grouping.Job) (pods []*corev1.Pod) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	now := c.opts.Clock.Now()
	for _, p := range c.pending[job] {
		if p.mayLand(now) {
			pods = append(pods, p.sent)
		}
	}
	return pods
}

// The functions below need the lock.

// pendingName tells a name's creates for two submissions apart.
type pendingName struct{ name, submission string }

func (c *Cache) pendingKey(pod *corev1.Pod) (grouping.Job, pendingName) {
	sub, _ := c.opts.Scheme.Read(pod)
	return sub.Job, pendingName{pod.Name, sub.ID}
}

func (c *Cache) pendingFor(pod *corev1.Pod) bool {
	job, name := c.pendingKey(pod)
	p := c.pending[job][name]
	return p != nil && p.mayLand(c.opts.Clock.Now())
}

func (c *Cache) noteRequest(sent *corev1.Pod) *pendingCreates {
	c.sweep()
	job, name := c.pendingKey(sent)
	if c.pending[job] == nil {
		c.pending[job] = map[pendingName]*pendingCreates{}
	}
	p := c.pending[job][name]
	if p == nil || !p.mayLand(c.opts.Clock.Now()) {
		p = &pendingCreates{sent: sent}
		c.pending[job][name] = p
	}
	p.inFlight++
	return p
}

// noteAnswer ends a request. made says that it made a pod, or may have.
func (c *Cache) noteAnswer(p *pendingCreates, result Creation, made bool) {
	if p.inFlight--; made {
		p.accepted++
	}
	if made && result.Outcome == Unknown {
		p.until = c.opts.Clock.Now().Add(c.opts.AssumeTTL)
	}
	if result.Outcome == Created && !slices.Contains(p.pods, result.Pod.UID) {
		p.pods = append(p.pods, result.Pod.UID)
	}
	c.dropIfSettled(p)
}

// noteSighting counts a pod that exists or has existed, unless it was known to be gone before.
func (c *Cache) noteSighting(pod *corev1.Pod) {
	if len(c.pending) == 0 || c.isGone(pod) {
		return
	}
	job, name := c.pendingKey(pod)
	if p := c.pending[job][name]; p != nil && !slices.Contains(p.pods, pod.UID) {
		p.pods = append(p.pods, pod.UID)
		c.dropIfSettled(p)
	}
}

func (c *Cache) dropIfSettled(p *pendingCreates) {
	if p.mayLand(c.opts.Clock.Now()) {
		return
	}
	job, name := c.pendingKey(p.sent)
	if delete(c.pending[job], name); len(c.pending[job]) == 0 {
		delete(c.pending, job)
	}
}

// sweep drops what has run out, once in AssumeTTL. Whatever adds to these maps calls it.
func (c *Cache) sweep() {
	now := c.opts.Clock.Now()
	if now.Sub(c.swept) < c.opts.AssumeTTL {
		return
	}
	c.swept = now
	maps.DeleteFunc(c.gone, func(_ types.UID, until time.Time) bool { return !now.Before(until) })
	for _, names := range c.pending {
		for _, p := range names {
			c.dropIfSettled(p)
		}
	}
}
