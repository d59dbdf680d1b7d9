package podcache

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/kube/apierr"
	"github.com/podsteward/podsteward/parallel"
)

// maxReads bounds the API calls of one Expire.
const maxReads = 500

// claim is the right to read an expired entry's name. Of an assumed entry, the
// pod never changes, so the read needs no lock.
type claim struct {
	entry  *entry
	intent intent // as it was when claimed
}

// answer is the result of a live read. A failed read has the zero value.
type answer struct {
	definite bool
	pod      *corev1.Pod // nil if the assumed pod does not exist
}

// Expire reads from the API server the pods, of any job, that the informer has
// not shown within AssumeTTL: at most 500 in one call. A pod that is not there
// leaves the cache. One that is there stays assumed, with its fresh state,
// because the informer may never report it. A failed read concludes nothing and
// is repeated after another AssumeTTL.
//
// next is how long until the next read is due, even with an error. It is zero
// only if no pod is assumed. Concurrent calls share the work.
func (c *Cache) Expire(ctx context.Context) (next time.Duration, err error) {
	if err := ctx.Err(); err != nil {
		return c.untilDue(), err
	}
	claims := c.claimDue()
	if len(claims) == 0 {
		return c.untilDue(), nil
	}
	answers, err := parallel.Map(ctx, claims, parallel.Options{Limit: c.opts.Parallelism}, c.read)
	changed := c.settle(claims, answers)
	for _, a := range answers {
		if a.definite && c.opts.OnExpiry != nil {
			c.opts.OnExpiry(a.pod != nil)
		}
	}
	for _, job := range changed {
		c.subscribers.Notify(job)
	}
	return c.untilDue(), err
}

// Forget drops the assumed pods of that name, for a caller whose own live read has
// shown that they do not exist. A create that is in flight stays.
func (c *Cache) Forget(name types.NamespacedName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range slices.Clone(c.assumed[name]) {
		if e.intent.inFlight == 0 {
			c.remove(e)
		}
	}
}

// Run calls [Cache.Expire] whenever a read is due, and logs failed reads. It
// returns nil when ctx ends.
func (c *Cache) Run(ctx context.Context) error {
	for {
		next, err := c.Expire(ctx)
		if err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Could not read assumed pods, will try again")
		}
		if next == 0 {
			next = c.opts.AssumeTTL // nothing assumed from now on is due sooner
		}
		timer := c.opts.Clock.NewTimer(next)
		select {
		case <-ctx.Done():
			timer.Stop()
			return nil
		case <-timer.C():
		}
	}
}

// renew gives a held, assumed entry a new TTL. It needs the lock.
func (c *Cache) renew(e *entry, now time.Time) {
	e.Expires = now.Add(c.opts.AssumeTTL)
	c.expiries.MoveToBack(e.expiry)
}

// nextToExpire returns nil if no pod is assumed. It needs the lock.
func (c *Cache) nextToExpire() *entry {
	if front := c.expiries.Front(); front != nil {
		return front.Value.(*entry)
	}
	return nil
}

func (c *Cache) untilDue() time.Duration {
	c.mu.RLock()
	defer c.mu.RUnlock()
	e := c.nextToExpire()
	if e == nil {
		return 0
	}
	return max(e.Expires.Sub(c.opts.Clock.Now()), time.Nanosecond)
}

// claimDue renews the entries that are due, so that no other caller reads them
// or waits for a time that has passed.
func (c *Cache) claimDue() (claims []claim) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sweep()
	now := c.opts.Clock.Now()
	for e := c.nextToExpire(); e != nil && !e.Expires.After(now) && len(claims) < maxReads; e = c.nextToExpire() {
		c.renew(e, now)
		if e.intent.inFlight == 0 {
			claims = append(claims, claim{entry: e, intent: e.intent})
		}
	}
	return claims
}

func (c *Cache) read(ctx context.Context, due claim) (answer, error) {
	key := nameOf(due.entry.Pod)
	holder, err := c.pods.Pods(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	switch {
	case err == nil && c.samePod(due.entry.Pod, holder):
		return answer{definite: true, pod: holder}, nil
	case err == nil, apierr.IsAbsent(err):
		return answer{definite: true}, nil
	}
	return answer{}, fmt.Errorf("read assumed pod %s: %w", key, err)
}

// settle applies the answers and returns the jobs that changed.
func (c *Cache) settle(claims []claim, answers []answer) (changed []grouping.Job) {
	note := func(job grouping.Job) {
		if len(changed) == 0 || changed[len(changed)-1] != job {
			changed = append(changed, job)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, a := range answers {
		e := claims[i].entry
		// An informer event or another create since the claim is newer than the read.
		if !a.definite || !e.held() || e.intent != claims[i].intent {
			continue
		}
		c.remove(e)
		note(e.Submission.Job)
		if a.pod == nil || c.isGone(a.pod) || c.find(a.pod, c.samePod) != nil {
			continue
		}
		c.noteSighting(a.pod)
		if fresh := c.add(a.pod, Assumed, e); fresh != nil {
			note(fresh.Submission.Job)
		}
	}
	return changed
}
