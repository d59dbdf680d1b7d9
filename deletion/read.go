package deletion

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/klog/v2"

	"github.com/podsteward/podsteward/internal/kube/apierr"
	"github.com/podsteward/podsteward/internal/kube/podlist"
)

// keyed reports whether obj carries the keys of the target's job or submission.
func (t *progress) keyed(obj metav1.Object) bool {
	if t.target.kind == podSet {
		return false
	}
	sub, ok := t.opts.Scheme.Read(obj)
	return ok && sub.Job == t.target.sub.Job && (t.target.kind == wholeJob || sub.ID == t.target.sub.ID)
}

// inScope reports whether events for pod reach a watch on the target's scope.
func (t *progress) inScope(pod *corev1.Pod) bool {
	return t.scope.labels.Matches(labels.Set(pod.Labels)) && (t.target.kind == podSet || t.keyed(pod))
}

// listPods lists the target's pods. It returns up to maxCalls known pods that are missing from the
// list but may still exist.
func (t *progress) listPods(ctx context.Context) (doubtful []identity, err error) {
	scope, owners := t.scope, t.ownerUIDs()
	if len(owners) > 0 {
		scope = scope.widened()
	}
	for {
		var listed []*corev1.Pod
		err := t.backoffs.try(ctx, scope.request("list", 0), func() (err error) {
			listed, t.version, err = podlist.Matching(ctx, t.client, scope.namespace, scope.listOptions(), func(pod *corev1.Pod) bool {
				return t.pods[identify(pod)] != nil || t.pods[byName(pod)] != nil || t.keyed(pod) || ownedBy(pod, owners)
			})
			return err
		})
		if err != nil {
			return nil, err
		}
		missing := maps.Clone(t.pods)
		for _, pod := range listed {
			delete(missing, byName(pod))
			delete(missing, identify(pod))
			t.observe(pod)
		}
		for id, pod := range missing {
			if scope.labels.Empty() || !t.remains(pod) {
				t.setGone(id)
			} else {
				doubtful = append(doubtful, id)
			}
		}
		if len(doubtful) <= maxCalls {
			return doubtful, nil
		}
		scope, doubtful = scope.widened(), nil
	}
}

// confirm reads pods that left a selector, which deletion and a change of labels both cause.
func (t *progress) confirm(ctx context.Context, ids []identity) error {
	slices.SortFunc(ids, compareIdentities)
	live := make([]*corev1.Pod, len(ids))
	errs := t.forEach(ctx, len(ids), func(ctx context.Context, i int) error {
		return t.backoffs.try(ctx, request{verb: "get", object: objectID{identity: ids[i]}}, func() (err error) {
			live[i], err = t.client.Pods(ids[i].namespace).Get(ctx, ids[i].name, metav1.GetOptions{})
			return err
		})
	})
	var failed failures
	for i, id := range ids {
		switch err := errs[i]; {
		case err == nil && (id.uid == "" || id.uid == live[i].UID):
			t.observe(live[i])
		case err == nil || apierr.IsGone(err):
			t.setGone(id)
		default:
			failed.add(fmt.Errorf("get pods %s: %w", klog.KRef(id.namespace, id.name), err))
		}
	}
	return failed.err()
}

// observe records a pod, in place of any entry that had only its name.
func (t *progress) observe(pod *corev1.Pod) {
	delete(t.pods, byName(pod))
	t.pods[identify(pod)] = pod
	t.noteSubmission(pod)
}

func (t *progress) noteSubmission(obj metav1.Object) {
	if t.keyed(obj) {
		sub, _ := t.opts.Scheme.Read(obj)
		t.submissions[identify(obj)] = sub.ID
	}
}
