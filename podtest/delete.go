package podtest

import (
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

func (t *table[T]) delete(client, namespace, name string, opts metav1.DeleteOptions) error {
	old, err := t.get(namespace, name)
	if err != nil {
		return err
	}
	if err := t.check(old, opts.Preconditions); err != nil || len(opts.DryRun) > 0 {
		return err
	}
	finalizers := t.finalizersOnDelete(old, opts)
	if t.kind.grace == nil && len(finalizers) == 0 {
		t.remove(client, old)
		return nil
	}
	deadline, grace, changed := t.deadline(old, opts.GracePeriodSeconds)
	if !changed {
		return nil
	}
	obj := old.DeepCopy()
	obj.SetFinalizers(finalizers)
	if old.GetDeletionTimestamp() == nil && old.GetGeneration() > 0 {
		obj.SetGeneration(old.GetGeneration() + 1)
	}
	obj.SetDeletionTimestamp(ptr.To(stamp(deadline)))
	obj.SetDeletionGracePeriodSeconds(&grace)
	t.commit(client, old, obj)
	if removable(obj) {
		t.remove(client, obj)
	}
	return nil
}

// finalizersOnDelete adds the one by which a first delete hands its propagation
// policy to the garbage collector, if there is one.
func (t *table[T]) finalizersOnDelete(obj T, opts metav1.DeleteOptions) []string {
	finalizers := obj.GetFinalizers()
	if t.cluster.controllers == nil || obj.GetDeletionTimestamp() != nil {
		return finalizers
	}
	policy := metav1.DeletePropagationBackground
	if ptr.Deref(opts.OrphanDependents, t.kind.orphans) { //nolint:staticcheck // The server still honours it.
		policy = metav1.DeletePropagationOrphan
	}
	name, needed := map[metav1.DeletionPropagation]string{
		metav1.DeletePropagationOrphan:     metav1.FinalizerOrphanDependents,
		metav1.DeletePropagationForeground: metav1.FinalizerDeleteDependents,
	}[ptr.Deref(opts.PropagationPolicy, policy)]
	if !needed || slices.Contains(finalizers, name) {
		return finalizers
	}
	return append(slices.Clip(finalizers), name)
}

// deadline works out the deletion fields that a delete leaves on obj. A repeated
// delete can only shorten the grace period, which counts from the first one.
func (t *table[T]) deadline(obj T, asked *int64) (deadline time.Time, grace int64, changed bool) {
	now := time.Now()
	if asked != nil && *asked < 0 {
		asked = ptr.To[int64](1)
	}
	if obj.GetDeletionTimestamp() == nil {
		if t.kind.grace != nil {
			grace = t.kind.grace(obj, asked)
		}
		return now.Add(time.Duration(grace) * time.Second), grace, true
	}
	granted := ptr.Deref(obj.GetDeletionGracePeriodSeconds(), 0)
	if asked == nil || *asked >= granted {
		return time.Time{}, 0, false
	}
	deadline = obj.GetDeletionTimestamp().Add(time.Duration(*asked-granted) * time.Second)
	if deadline.Before(now) {
		return now, min(*asked, 1), true
	}
	return deadline, *asked, true
}

// removable reports whether nothing holds a deleted object any more.
func removable(obj metav1.Object) bool {
	return obj.GetDeletionTimestamp() != nil && len(obj.GetFinalizers()) == 0 &&
		ptr.Deref(obj.GetDeletionGracePeriodSeconds(), 0) == 0
}

func (t *table[T]) check(obj T, want *metav1.Preconditions) error {
	var err error
	switch {
	case want == nil:
		return nil
	case want.UID != nil && *want.UID != obj.GetUID():
		err = fmt.Errorf("the UID in the precondition (%s) does not match the UID in record (%s)", *want.UID, obj.GetUID())
	case want.ResourceVersion != nil && *want.ResourceVersion != obj.GetResourceVersion():
		err = fmt.Errorf("the ResourceVersion in the precondition (%s) does not match the ResourceVersion in record (%s)",
			*want.ResourceVersion, obj.GetResourceVersion())
	default:
		return nil
	}
	return apierrors.NewConflict(t.kind.groupResource(), obj.GetName(), err)
}

func (t *table[T]) deleteCollection(client, namespace string, opts metav1.DeleteOptions, list metav1.ListOptions) error {
	if namespace == "" {
		return apierrors.NewMethodNotSupported(t.kind.groupResource(), "deletecollection")
	}
	sel, err := t.parseSelector(namespace, list)
	if err != nil {
		return err
	}
	for _, obj := range t.find(sel) {
		if err := t.delete(client, namespace, obj.GetName(), opts); err != nil {
			return err
		}
	}
	return nil
}
