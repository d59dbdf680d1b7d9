package deletion

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podsteward/podsteward/internal/kube/apierr"
	"github.com/podsteward/podsteward/internal/kube/server"
	"github.com/podsteward/podsteward/internal/kube/teardown"
)

// An objectID identifies an owner or other resource within one target.
type objectID struct {
	kind int // an index into the target's kinds
	identity
}

// kinds returns the target's resources, owners first.
func (t Target) kinds() []Resource {
	return slices.Concat(t.owners, t.others)
}

func (t *progress) listObjects(ctx context.Context) error {
	for kind, resource := range t.target.kinds() {
		known, selector := t.objectsOf(kind, kind+1), t.scope.labels
		if len(known)+len(t.strays) > 0 {
			selector = labels.Everything() // they may have lost their labels
		}
		var listed []metav1.Object
		if err := t.backoffs.try(ctx, t.scope.request("list objects", kind), func() (err error) {
			listed, err = resource.List(ctx, t.scope.namespace, selector)
			return server.Of(t.client).UnlessUnserved(ctx, err)
		}); err != nil {
			return err
		}
		for _, obj := range known {
			t.objects[objectID{kind, identify(obj)}] = nil
		}
		for _, obj := range listed {
			id := objectID{kind, identify(obj)}
			if _, ok := t.objects[id]; ok || t.strays[id.identity] || t.keyed(obj) && !teardown.IsRecord(t.target.sub.Job, obj) {
				t.objects[id] = obj
				t.noteSubmission(obj)
			}
		}
	}
	return nil
}

// deleteObjects deletes the objects of the kinds from first up to end, a kind at a time.
// It reports whether all of them are now terminating or gone.
func (t *progress) deleteObjects(ctx context.Context, first, end, limit int) (all bool, err error) {
	for kind := first; kind < end; kind++ {
		resource := t.target.kinds()[kind]
		due := slices.DeleteFunc(t.objectsOf(kind, kind+1), func(obj metav1.Object) bool {
			return obj.GetDeletionTimestamp() != nil
		})
		var failed failures
		for _, err := range t.forEach(ctx, min(len(due), limit), func(ctx context.Context, i int) error {
			return t.backoffs.try(ctx, request{verb: "delete object", object: objectID{kind, identify(due[i])}}, func() error { return resource.Delete(ctx, due[i]) })
		}) {
			if !apierr.IsGone(err) {
				failed.add(err)
			}
		}
		if err := failed.err(); err != nil || len(due) > limit {
			return false, err
		}
	}
	return true, nil
}

// objectsOf returns the remaining objects of the kinds from first up to end, in order of name.
func (t *progress) objectsOf(first, end int) []metav1.Object {
	var objects []metav1.Object
	for id, obj := range t.objects {
		if obj != nil && first <= id.kind && id.kind < end {
			objects = append(objects, obj)
		}
	}
	slices.SortFunc(objects, func(a, b metav1.Object) int { return compareIdentities(identify(a), identify(b)) })
	return objects
}

// ownerUIDs includes the owners that are gone, since their pods outlive them.
func (t *progress) ownerUIDs() sets.Set[types.UID] {
	uids := sets.New[types.UID]()
	for id := range t.objects {
		if id.kind < len(t.target.owners) && id.uid != "" {
			uids.Insert(id.uid)
		}
	}
	return uids
}

func ownedBy(pod *corev1.Pod, owners sets.Set[types.UID]) bool {
	return slices.ContainsFunc(pod.OwnerReferences, func(ref metav1.OwnerReference) bool { return owners.Has(ref.UID) })
}
