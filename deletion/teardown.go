package deletion

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Step makes one pass over target and does not wait: it lists, calls the fence, and sends the
// deletes that are due, at most 500 for pods and as many for each other kind. Pods that have left
// the list since the last step cost one read each, up to 500. Call it again when a pod changes, or
// after RequeueAfter, until the result is done.
//
// Within [Options.Recheck] of a list, it makes no other while deletes are left to send, or while the
// cache in Options.Marker shows the pods terminating. A call that has failed is not sent again
// before its backoff ends; its error is returned instead.
func (d *Deleter) Step(ctx context.Context, target Target) (Result, error) {
	t, err := d.begin(target)
	if err != nil {
		return Result{unconfirmed: true}, err
	}
	switch recent := d.opts.Clock.Since(t.listed) < d.opts.Recheck; {
	case recent && len(t.backlog) > 0:
		err = t.sendBacklog(ctx)
	case recent && t.awaitCache():
	default:
		err = t.pass(ctx, maxCalls)
	}
	return t.finish(err)
}

// progress is what one call knows about its target.
type progress struct {
	*Deleter
	target Target
	scope  scope
	seen

	// strays are objects that another target saw with the keys of this one.
	strays map[identity]bool
	// creating has the cache's creates that were pending as the latest pass began.
	creating []*corev1.Pod
	// hidden has the pods that have left the cache, and that the result therefore leaves out.
	hidden map[identity]bool

	spared  sets.Set[identity]
	answers map[identity]answer // to the latest pass's deletes
	forced  sets.Set[string]
	version string    // of the latest list of pods
	judged  time.Time // when the latest pass decided what was due
	// ownersAsked is set if the latest pass found an owner that was not yet terminating.
	ownersAsked bool
	// confirmed is set while there can be no pod but those that were seen.
	confirmed bool
}

func (d *Deleter) begin(target Target) (*progress, error) {
	scope, err := target.scope(d.opts.Scheme)
	if err != nil {
		return nil, err
	}
	t := &progress{Deleter: d, target: target, scope: scope, forced: sets.New[string]()}
	t.seen, t.strays = d.memory.recall(target, d.opts.Clock.Now())
	for _, pod := range target.pods {
		t.pods[identify(pod)] = pod
	}
	return t, nil
}

func (t *progress) finish(err error) (Result, error) {
	if err != nil {
		t.confirmed = false
		err = fmt.Errorf("deleting %s: %w", t.target.describe(), err)
	}
	result := t.result()
	if at := retryAt(err); !at.IsZero() && len(t.backlog) == 0 {
		result.RequeueAfter = min(max(result.RequeueAfter, at.Sub(t.opts.Clock.Now())), t.opts.Recheck)
	}
	t.memory.store(t, result.Done())
	return result, err
}

// pass reads, fences and deletes, in that order: a fence read before the list would let the list
// hold pods of a submission that began after it.
func (t *progress) pass(ctx context.Context, limit int) error {
	t.confirmed, t.answers, t.listed = false, nil, time.Time{}
	if t.target.kind == podSet && len(t.pods) == 0 {
		t.confirmed = true
		return nil
	}
	t.readCache()
	if err := t.listObjects(ctx); err != nil {
		return err
	}
	doubtful, err := t.listPods(ctx)
	if err != nil {
		return err
	}
	var failed failures
	failed.add(t.confirm(ctx, doubtful)) // a pod that cannot be read holds back no other
	if err := t.applyFence(ctx); err != nil {
		return err
	}
	t.ownersAsked = slices.ContainsFunc(t.objectsOf(0, len(t.target.owners)), func(obj metav1.Object) bool {
		return obj.GetDeletionTimestamp() == nil
	})
	if all, err := t.deleteObjects(ctx, 0, len(t.target.owners), limit); !all {
		return err
	}

	pending := t.pending()
	t.listed, t.confirmed = t.opts.Clock.Now(), len(t.creating) == 0
	failed.add(t.deletePods(ctx, pending, limit))
	if len(pending)+len(t.creating) == 0 {
		_, err = t.deleteObjects(ctx, len(t.target.owners), len(t.target.kinds()), limit)
		failed.add(err)
	}
	t.confirmed = t.confirmed && !t.cacheIsAhead()
	return failed.err()
}

func (t *progress) deletePods(ctx context.Context, pods []*corev1.Pod, limit int) (err error) {
	t.judged, t.backlog = t.opts.Clock.Now(), nil
	t.answers, err = t.send(ctx, &t.backoffs, pods, t.judged, limit)
	for id, answer := range t.answers {
		if answer.forced {
			t.forced.Insert(id.name)
		}
		if answer.gone {
			t.pods[id] = nil
			// It went after the list, and may have been replaced.
			t.confirmed = t.confirmed && t.target.kind == podSet
		}
	}
	for _, pod := range pods {
		if _, asked := t.answers[identify(pod)]; len(t.answers) == limit && !asked && t.blocker(pod, t.judged).Due {
			t.backlog = append(t.backlog, identify(pod))
		}
	}
	return err
}

// sendBacklog goes on with the deletes of an earlier list.
func (t *progress) sendBacklog(ctx context.Context) error {
	if err := t.applyFence(ctx); err != nil {
		return err
	}
	var pods []*corev1.Pod
	for _, id := range t.backlog {
		if pod := t.pods[id]; pod != nil {
			pods = append(pods, pod)
		}
	}
	return t.deletePods(ctx, pods, maxCalls)
}

// applyFence forgets whatever the fence spares.
func (t *progress) applyFence(ctx context.Context) error {
	t.spared = sets.New[identity]()
	if t.target.fence == nil || len(t.pending())+len(t.creating)+len(t.objectsOf(0, len(t.target.kinds()))) == 0 {
		return nil
	}
	var spare func(metav1.Object) bool
	if err := t.backoffs.try(ctx, t.scope.request("fence", 0), func() (err error) {
		spare, err = t.target.fence(ctx)
		return err
	}); err != nil {
		return fmt.Errorf("%w: %w", errFence, err)
	}
	if spare == nil {
		return nil
	}
	for _, pod := range t.creating {
		if spare(pod) {
			t.spared.Insert(identify(pod))
		}
	}
	t.creating = slices.DeleteFunc(t.creating, func(pod *corev1.Pod) bool { return t.spared.Has(identify(pod)) })
	sparedOwners := t.ownerUIDs()
	for id, obj := range t.objects {
		if obj != nil && spare(obj) {
			t.spared.Insert(id.identity)
			delete(t.objects, id)
		}
	}
	sparedOwners = sparedOwners.Difference(t.ownerUIDs())
	for id, pod := range t.pods {
		if pod != nil && (spare(pod) || ownedBy(pod, sparedOwners)) {
			t.spared.Insert(id)
			delete(t.pods, id)
		}
	}
	return nil
}

// remains reports whether an entry of t.pods is still waited for.
func (t *progress) remains(pod *corev1.Pod) bool {
	return pod != nil && !t.policy.Met(pod)
}

// pending returns the pods that remain, in order of name.
func (t *progress) pending() []*corev1.Pod {
	var pods []*corev1.Pod
	for id, pod := range t.pods {
		if t.remains(pod) && !t.hidden[id] {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return compareIdentities(identify(a), identify(b)) })
	return pods
}

func (t *progress) result() Result {
	now := t.opts.Clock.Now()
	result := t.summarize(t.pending(), t.answers, now)
	result.Total, result.Waited, result.unconfirmed = len(t.pods), now.Sub(t.began), !t.confirmed
	result.Objects = t.objectsOf(0, len(t.target.kinds()))
	if len(t.forced) > 0 {
		result.Forced = sets.List(t.forced)
	}
	if result.creating = len(t.creating); !result.Done() && len(result.Remaining) == 0 {
		result.RequeueAfter = min(max(lookSoon, result.Waited/4), t.opts.Recheck)
	}
	return result
}
