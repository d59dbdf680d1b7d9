package podtest

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// controllerDelay leaves room for what a real controller's lag allows, such as a
// pod that outlives its owner.
const controllerDelay = 100 * time.Millisecond

// controllers plays the Job controller, the garbage collector and claim protection from one queue of
// objects to look at. It is guarded by the cluster's lock.
type controllers struct {
	cluster  *Cluster
	jobs     table[*batchv1.Job]
	services table[*corev1.Service]

	dependents map[types.UID]sets.Set[objectKey] // by owner
	progress   map[types.UID]*jobProgress
	queue      []queued // the earliest first
	queuedFor  map[objectKey]time.Time
}

type objectKey struct {
	table           anyTable
	namespace, name string
}

func (k objectKey) get() (metav1.Object, bool) { return k.table.metadata(k.namespace, k.name) }

type queued struct {
	key objectKey
	due time.Time
}

func newControllers(c *Cluster) *controllers {
	m := &controllers{cluster: c}
	m.jobs = table[*batchv1.Job]{cluster: c, kind: jobKind}
	m.services = table[*corev1.Service]{cluster: c, kind: serviceKind}
	return m
}

// notice indexes a write by owner, and queues every object that it may concern.
func (m *controllers) notice(t anyTable, change Change) {
	obj := cmp.Or(change.New, change.Old)
	key, due := objectKey{t, obj.GetNamespace(), obj.GetName()}, time.Now().Add(controllerDelay)
	eachOwner := func(of metav1.Object, visit func(types.UID)) {
		if of == nil {
			return
		}
		for _, ref := range of.GetOwnerReferences() {
			visit(ref.UID)
			if owner, ok := m.ownerKey(key.namespace, ref); ok {
				m.enqueue(owner, due)
			}
		}
	}
	eachOwner(change.Old, func(owner types.UID) { remove(&m.dependents, owner, key) })
	eachOwner(change.New, func(owner types.UID) { insert(&m.dependents, owner, key) })
	if change.New != nil {
		m.enqueue(key, due)
		return
	}
	drop(&m.progress, obj.GetUID())
	if pod, ok := obj.(*corev1.Pod); ok {
		for _, claim := range claimsOf(pod) {
			m.enqueue(objectKey{&m.cluster.claims, pod.Namespace, claim}, due)
		}
	}
	for _, dependent := range m.dependentsOf(obj) {
		m.enqueue(dependent, due)
	}
}

// ownerKey finds where an owner would be stored, if its kind is modelled.
func (m *controllers) ownerKey(namespace string, ref metav1.OwnerReference) (objectKey, bool) {
	kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()
	for _, t := range m.cluster.tables {
		if t.groupKind() == kind {
			return objectKey{t, namespace, ref.Name}, true
		}
	}
	return objectKey{}, false
}

// dependentsOf returns the objects that name owner, in an order that repeats.
func (m *controllers) dependentsOf(owner metav1.Object) []objectKey {
	return slices.SortedFunc(maps.Keys(m.dependents[owner.GetUID()]), func(a, b objectKey) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.namespace, b.namespace),
			slices.Index(m.cluster.tables, a.table)-slices.Index(m.cluster.tables, b.table))
	})
}

func (m *controllers) enqueue(key objectKey, due time.Time) {
	if at, ok := m.queuedFor[key]; ok && !at.After(due) {
		return
	}
	put(&m.queuedFor, key, due)
	m.queue = slices.Insert(m.queue, sort.Search(len(m.queue), func(i int) bool { return m.queue[i].due.After(due) }), queued{key, due})
	m.cluster.kubelet.wake.notify()
}

// stepDue looks at the objects that are due, and says when the next one is.
func (m *controllers) stepDue() (next time.Time) {
	for now := time.Now(); len(m.queue) > 0; {
		key := m.queue[0].key
		if next = m.queue[0].due; next.After(now) {
			return next
		}
		shift(&m.queue)
		drop(&m.queuedFor, key)
		m.collect(key)
		obj, _ := key.get()
		switch obj := obj.(type) {
		case *batchv1.Job:
			m.syncJob(key, obj)
		case *corev1.Pod:
			m.releaseIfJobless(obj)
		case *corev1.PersistentVolumeClaim:
			m.releaseIfUnused(obj)
		}
	}
	return time.Time{}
}
