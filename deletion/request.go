package deletion

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/podsteward/podsteward/internal/kube/apierr"
	"github.com/podsteward/podsteward/internal/kube/teardown"
	"github.com/podsteward/podsteward/parallel"
)

const (
	// maxCalls bounds the requests of one kind in one step.
	maxCalls = 500
	// lookSoon is the requeue time while a delete is due, has failed or has yet to show.
	lookSoon = time.Second
)

var errNotSent = errors.New("not sent")

// An answer is the result of one delete request.
type answer struct {
	gone, forced bool
	err          error
}

// Request sends the deletes and forced deletes that are due for pods, which the caller has just
// read. It reads nothing and sends at most 500; the rest stay Due. One pod's failure does not hold
// back the others. A pod remains unless it meets the condition or the server says that it is gone.
func (d *Deleter) Request(ctx context.Context, pods []*corev1.Pod) (Result, error) {
	if err := checkPods(pods); err != nil {
		return Result{unconfirmed: true}, err
	}
	pods = distinct(pods)
	now := d.opts.Clock.Now()
	answers, err := d.send(ctx, nil, pods, now, maxCalls)
	result := d.summarize(pods, answers, now)
	for _, pod := range pods {
		if answers[identify(pod)].forced {
			result.Forced = append(result.Forced, pod.Name)
		}
	}
	return result, err
}

func (d *Deleter) summarize(pods []*corev1.Pod, answers map[identity]answer, now time.Time) Result {
	result := Result{Total: len(pods), until: d.opts.Until}
	next, soon := now.Add(d.opts.Recheck), false
	for _, pod := range pods {
		answer, asked := answers[identify(pod)]
		if answer.gone || d.policy.Met(pod) {
			continue
		}
		b := d.blocker(pod, now)
		next, soon = d.nextChange(pod, now, next), soon || b.Due
		if answer.err != nil {
			b.Reason, b.Err = ReasonDeleteFailed, answer.err
		} else if asked {
			b.Due = false
		}
		result.Remaining = append(result.Remaining, b)
	}
	if len(result.Remaining) > 0 {
		result.RequeueAfter = next.Sub(now)
	}
	if soon {
		result.RequeueAfter = min(result.RequeueAfter, lookSoon)
	}
	return result
}

// send makes up to limit of the delete calls that are due.
func (d *Deleter) send(ctx context.Context, backoffs *backoffs, pods []*corev1.Pod, now time.Time, limit int) (map[identity]answer, error) {
	due := d.claim(pods, now, limit)
	sent := make([]bool, len(due))
	var forbidden sync.Map // namespaces, in which the rest would fail alike
	errs := d.forEach(ctx, len(due), func(ctx context.Context, i int) error {
		pod := due[i]
		if _, closed := forbidden.Load(pod.Namespace); closed {
			return errNotSent
		}
		sent[i] = true
		err := backoffs.try(ctx, request{verb: "delete", object: objectID{identity: identify(pod)}}, func() error { return d.deletePod(ctx, pod) })
		if apierr.Of(err) == apierr.NoPermission {
			forbidden.Store(pod.Namespace, true)
		}
		return err
	})

	answers := make(map[identity]answer, len(due))
	var failed failures
	for i, pod := range due {
		err := errs[i]
		if apierr.IsGone(err) {
			d.cache.MarkGone(pod)
			// A gateway may have sent the request twice, and this be the answer to the second.
			answers[identify(pod)] = answer{gone: true, forced: teardown.NeedsForce(pod)}
			continue
		}
		if err != nil && !teardown.NeedsForce(pod) {
			d.opts.Marker.UnmarkDeleting(pod)
		}
		if errors.Is(err, errNotSent) {
			continue
		}
		if err != nil {
			err = fmt.Errorf("delete pods %s: %w", klog.KObj(pod), err)
		}
		if sent[i] {
			answers[identify(pod)] = answer{forced: teardown.NeedsForce(pod) && (err == nil || apierr.Of(err) == apierr.Unanswered), err: err}
		}
		failed.add(err)
	}
	return answers, failed.err()
}

// claim picks up to limit pods whose delete is due, and marks them.
func (d *Deleter) claim(pods []*corev1.Pod, now time.Time, limit int) []*corev1.Pod {
	start := 0
	if len(pods) > limit {
		start = rand.N(len(pods)) // so that deletes which keep failing cannot starve the rest
	}
	var due []*corev1.Pod
	for i := 0; i < len(pods) && len(due) < limit; i++ {
		pod := pods[(start+i)%len(pods)]
		if !d.policy.Met(pod) && d.blocker(pod, now).Due && (teardown.NeedsForce(pod) || d.opts.Marker.MarkDeleting(pod)) {
			due = append(due, pod)
		}
	}
	return due
}

func (d *Deleter) deletePod(ctx context.Context, pod *corev1.Pod) error {
	opts := metav1.DeleteOptions{Preconditions: sameUID(pod), GracePeriodSeconds: teardown.GracePeriodFor(pod)}
	if teardown.NeedsForce(pod) {
		klog.FromContext(ctx).V(2).Info("Deleting an overdue pod by force", "pod", klog.KObj(pod), "node", pod.Spec.NodeName)
	}
	return d.client.Pods(pod.Namespace).Delete(ctx, pod.Name, opts)
}

// forEach calls fn for 0 to n-1 in parallel and returns each call's error. A call that the
// context prevented or cut short has ctx.Err().
func (d *Deleter) forEach(ctx context.Context, n int, fn func(context.Context, int) error) []error {
	indexes := make([]int, n)
	for i := range indexes {
		indexes[i] = i
	}
	err := parallel.ForEach(ctx, indexes, parallel.Options{Limit: d.opts.Parallelism}, fn)
	errs := make([]error, n)
	for i := range errs {
		errs[i] = parallel.ItemError(err, i)
		// The cause can be any error, and another goroutine's NotFound must not be mistaken for this call's.
		if ctx.Err() != nil && (errors.Is(errs[i], parallel.ErrNotAttempted) || errors.Is(errs[i], context.Cause(ctx))) {
			errs[i] = ctx.Err()
		}
	}
	return errs
}

// sameUID returns no precondition for an empty UID, which the server would not read as "any".
func sameUID(obj metav1.Object) *metav1.Preconditions {
	//safeguard:always UID precondition
	if obj.GetUID() == "" {
		return nil
	}
	return metav1.NewUIDPreconditions(string(obj.GetUID()))
}

func checkPods(pods []*corev1.Pod) error {
	for i, pod := range pods {
		if pod == nil {
			return fmt.Errorf("deletion: pod %d is nil", i)
		}
		if pod.Namespace == "" || pod.Name == "" {
			return fmt.Errorf("deletion: pod %d needs a namespace and a name, and has %q and %q", i, pod.Namespace, pod.Name)
		}
	}
	return nil
}

// distinct returns pods without nils and repeats.
func distinct(pods []*corev1.Pod) []*corev1.Pod {
	seen := make(map[identity]bool, len(pods))
	kept := make([]*corev1.Pod, 0, len(pods))
	for _, pod := range pods {
		if pod != nil && !seen[identify(pod)] {
			seen[identify(pod)] = true
			kept = append(kept, pod)
		}
	}
	return kept
}
