package podcache

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/parallel"
)

// maxReads bounds the API calls of one Expire.
const maxReads = 500

// liveRead is the claim to read one expired entry's name, and then the result.
type liveRead struct {
	entry    *entry
	assumed  *corev1.Pod
	intent   intent // the entry's, at the claim
	answered bool
	holder   *corev1.Pod // nil if the name is free
	found    bool        // the holder is the assumed pod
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
	if reads := c.claimDue(); len(reads) > 0 {
		err = parallel.ForEach(ctx, reads, parallel.Options{Limit: c.opts.Parallelism}, c.read)
		changed := c.settle(reads)
		for _, r := range reads {
			if r.answered && c.opts.OnExpiry != nil {
				c.opts.OnExpiry(r.found)
			}
		}
		for _, job := range changed {
			c.notify(job)
		}
	}
	return c.untilDue(), err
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

// firstToExpire returns nil if no pod is assumed. It needs the lock.
func (c *Cache) firstToExpire() *entry {
	if front := c.expiries.Front(); front != nil {
		return front.Value.(*entry)
	}
	return nil
}

func (c *Cache) untilDue() time.Duration {
	c.mu.RLock()
	defer c.mu.RUnlock()
	e := c.firstToExpire()
	if e == nil {
		return 0
	}
	return max(e.Expires.Sub(c.opts.Clock.Now()), time.Nanosecond)
}

// claimDue renews the entries that are due, so that no other caller reads them
// or waits for a time that has passed.
func (c *Cache) claimDue() (reads []*liveRead) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.opts.Clock.Now()
	for e := c.firstToExpire(); e != nil && !e.Expires.After(now) && len(reads) < maxReads; e = c.firstToExpire() {
		c.renew(e, now)
		if e.intent.inFlight == 0 {
			reads = append(reads, &liveRead{entry: e, assumed: e.Pod, intent: e.intent})
		}
	}
	return reads
}

func (c *Cache) read(ctx context.Context, r *liveRead) error {
	holder, err := c.pods.Pods(r.assumed.Namespace).Get(ctx, r.assumed.Name, metav1.GetOptions{})
	if err == nil {
		r.holder, r.found = holder, c.samePod(r.assumed, holder)
	} else if !apierrors.IsNotFound(err) {
		return fmt.Errorf("read assumed pod %s: %w", nameOf(r.assumed), err)
	}
	r.answered = true
	return nil
}

// settle applies the reads and returns the jobs that changed.
func (c *Cache) settle(reads []*liveRead) (changed []grouping.Job) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range reads {
		e := r.entry
		// An informer event or another create since the claim is newer than the read.
		if !r.answered || !e.held() || e.intent != r.intent {
			continue
		}
		c.remove(e)
		changed = append(changed, e.Submission.Job)
		if r.found {
			if fresh := c.add(r.holder, Assumed, e); fresh != nil {
				changed = append(changed, fresh.Submission.Job)
			}
		}
	}
	return slices.Compact(changed)
}
