package deletion

import (
	"cmp"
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
func (d *Deleter) Step(ctx context.Context, target Target) (Result, error) {
	t, err := d.begin(target)
	if err != nil {
		return Result{unconfirmed: true}, err
	}
	return t.finish(t.pass(ctx, maxCalls))
}

// progress is what one call knows about its target.
type progress struct {
	*Deleter
	target Target
	scope  scope
	seen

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
	t.seen = d.memory.recall(target, d.opts.Clock.Now())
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
	t.memory.store(t, result.Done())
	return result, err
}

// pass reads, fences and deletes, in that order: a fence read before the list would let the list
// hold pods of a submission that began after it.
func (t *progress) pass(ctx context.Context, limit int) error {
	t.confirmed, t.answers = false, nil
	if t.target.kind == podSet && len(t.pods) == 0 {
		t.confirmed = true
		return nil
	}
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
	t.judged = t.opts.Clock.Now()
	t.answers, err = t.send(ctx, pending, t.judged, limit)
	failed.add(err)
	t.confirmed = true
	for id, answer := range t.answers {
		if answer.forced {
			t.forced.Insert(id.name)
		}
		if answer.gone {
			t.pods[id] = nil
			// It went after the list, and may have been replaced.
			t.confirmed = t.target.kind == podSet
		}
	}
	if len(pending) == 0 {
		_, err = t.deleteObjects(ctx, len(t.target.owners), len(t.target.kinds()), limit)
		failed.add(err)
	}
	return failed.err()
}

// applyFence forgets whatever the fence spares.
func (t *progress) applyFence(ctx context.Context) error {
	t.spared = sets.New[identity]()
	if t.target.fence == nil || len(t.pending())+len(t.objectsOf(0, len(t.target.kinds()))) == 0 {
		return nil
	}
	spare, err := t.target.fence(ctx)
	if err != nil {
		return fmt.Errorf("%w: %w", errFence, err)
	}
	if spare == nil {
		return nil
	}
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
	for _, pod := range t.pods {
		if t.remains(pod) {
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
	if !result.Done() && len(result.Remaining) == 0 {
		result.RequeueAfter = min(lookSoon, t.opts.Recheck)
	}
	return result
}

func byName(pod *corev1.Pod) identity {
	return identity{namespace: pod.Namespace, name: pod.Name}
}

func compareIdentities(a, b identity) int {
	return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.uid, b.uid))
}
