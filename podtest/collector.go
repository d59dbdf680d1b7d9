package podtest

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// collect plays the garbage collector for one object, as a dependent and as an owner.
func (m *controllers) collect(key objectKey) {
	switch obj, ok := key.get(); {
	case !ok:
	case obj.GetDeletionTimestamp() == nil:
		m.collectDependent(key, obj)
	case slices.Contains(obj.GetFinalizers(), metav1.FinalizerOrphanDependents):
		for _, dependent := range m.dependentsOf(obj) {
			dependent.removeOwners(func(ref metav1.OwnerReference) bool { return ref.UID == obj.GetUID() })
		}
		key.removeFinalizer(byGarbageCollector, metav1.FinalizerOrphanDependents)
	case waitsForDependents(obj):
		m.deleteInForeground(key, obj)
	}
}

func waitsForDependents(obj metav1.Object) bool {
	return obj.GetDeletionTimestamp() != nil && slices.Contains(obj.GetFinalizers(), metav1.FinalizerDeleteDependents)
}

// collectDependent deletes an object that has lost all its owners. An owner of a
// kind that is not modelled is taken to exist.
func (m *controllers) collectDependent(key objectKey, obj metav1.Object) {
	policy := metav1.DeletePropagationBackground
	lost := func(ref metav1.OwnerReference) bool {
		ownerKey, modelled := m.ownerKey(key.namespace, ref)
		if !modelled {
			return false
		}
		owner, ok := ownerKey.get()
		if !ok || owner.GetUID() != ref.UID {
			return true
		}
		if waitsForDependents(owner) && len(m.dependents[obj.GetUID()]) > 0 {
			policy = metav1.DeletePropagationForeground
		}
		return waitsForDependents(owner)
	}
	switch owners := obj.GetOwnerReferences(); len(slices.DeleteFunc(slices.Clone(owners), lost)) {
	case len(owners):
	case 0:
		// The object exists and there is no precondition, so this cannot fail.
		_ = key.table.delete(byGarbageCollector, key.namespace, key.name, metav1.DeleteOptions{PropagationPolicy: &policy})
	default:
		key.removeOwners(lost)
	}
}

// deleteInForeground lets an owner go once no dependent blocks it.
func (m *controllers) deleteInForeground(key objectKey, owner metav1.Object) {
	blocked := false
	for _, dependent := range m.dependentsOf(owner) {
		obj, _ := dependent.get()
		if obj.GetDeletionTimestamp() == nil {
			m.enqueue(dependent, time.Now())
		}
		blocked = blocked || slices.ContainsFunc(obj.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
			return ref.UID == owner.GetUID() && ptr.Deref(ref.BlockOwnerDeletion, false)
		})
	}
	if !blocked {
		key.removeFinalizer(byGarbageCollector, metav1.FinalizerDeleteDependents)
	}
}

func (k objectKey) removeOwners(matches func(metav1.OwnerReference) bool) {
	k.table.editMetadata(byGarbageCollector, k.namespace, k.name, func(obj metav1.Object) {
		obj.SetOwnerReferences(without(obj.GetOwnerReferences(), matches))
	})
}

func (k objectKey) removeFinalizer(client, finalizer string) {
	k.table.editMetadata(client, k.namespace, k.name, func(obj metav1.Object) {
		obj.SetFinalizers(without(obj.GetFinalizers(), func(name string) bool { return name == finalizer }))
	})
}

// without is slices.DeleteFunc, but leaves nil for an empty list, as the wire does.
func without[E any](list []E, matches func(E) bool) []E {
	return append([]E(nil), slices.DeleteFunc(list, matches)...)
}
