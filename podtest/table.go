package podtest

import (
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// object is a pointer to an API type.
type object[T any] interface {
	comparable
	metav1.Object
	runtime.Object
	DeepCopy() T
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

// kind is what differs between the modelled resources.
type kind[T any] struct {
	name, resource string
	empty          func() T
	// fields are the selectable fields besides name and namespace, and indexed
	// those of them that a list finds without a scan.
	fields  map[string]func(T) string
	indexed []string
	// prepare defaults and validates obj. On a create, old is nil.
	prepare func(obj, old T, subresource string) field.ErrorList
	// grace is the period that a first delete grants. It is nil for a resource
	// that has no graceful deletion.
	grace func(obj T, asked *int64) int64
}

func (k *kind[T]) groupResource() schema.GroupResource { return corev1.Resource(k.resource) }

func (k *kind[T]) invalid(name string, errs field.ErrorList) error {
	return apierrors.NewInvalid(schema.GroupKind{Kind: k.name}, name, errs)
}

// table stores one resource. A stored object is never changed, so the history,
// the watchers and the observer share it, and clients get copies. Every method
// needs the cluster's lock.
type table[T object[T]] struct {
	cluster   *Cluster
	kind      *kind[T]
	admit     func(T) error    // optional: may refuse a create
	committed func(old, obj T) // optional: runs after each write

	spaces    map[string]*space[T]
	watchers  []*watcher[T]
	history   []revision[T]
	forgotten uint64 // the newest version that history has lost
	snapshots []snapshot[T]
}

// space holds one namespace's objects.
type space[T any] struct {
	objects map[string]T
	index   map[term]map[string]struct{}
}

// term is a label or an indexed field, with its value.
type term struct {
	field      bool
	key, value string
}

// revision is one write. As in Change, old or obj may be nil.
type revision[T any] struct {
	version  uint64
	at       time.Time
	old, obj T
}

func isNil[T comparable](obj T) bool {
	var none T
	return obj == none
}

func formatVersion(version uint64) string { return strconv.FormatUint(version, 10) }

func (t *table[T]) lookup(namespace, name string) (obj T, ok bool) {
	if s := t.spaces[namespace]; s != nil {
		obj, ok = s.objects[name]
	}
	return obj, ok
}

func (t *table[T]) get(namespace, name string) (T, error) {
	obj, ok := t.lookup(namespace, name)
	if !ok {
		return obj, apierrors.NewNotFound(t.kind.groupResource(), name)
	}
	return obj, nil
}

// commit replaces old with obj, which it takes over, and tells everyone.
func (t *table[T]) commit(client string, old, obj T) {
	c := t.cluster
	c.version++
	change := Change{Client: client, Resource: t.kind.resource}
	if !isNil(old) {
		change.Old = old
	}
	if isNil(obj) {
		t.unstore(old)
	} else {
		obj.SetResourceVersion(formatVersion(c.version))
		change.New = obj
		t.store(old, obj)
	}

	rev := revision[T]{c.version, time.Now(), old, obj}
	if len(t.history) == c.history {
		t.forgotten = t.history[0].version
		shift(&t.history)
	}
	t.history = append(t.history, rev)
	for _, w := range t.watchers {
		w.offer(rev)
	}
	if t.committed != nil {
		// Deferred, because an observer that fails its test does not return.
		defer t.committed(old, obj)
	}
	if c.observe != nil {
		c.observe(change)
	}
}

func (t *table[T]) remove(client string, old T) {
	var none T
	t.commit(client, old, none)
}

func (t *table[T]) store(old, obj T) {
	s := t.spaces[obj.GetNamespace()]
	if s == nil {
		s = &space[T]{}
		put(&t.spaces, obj.GetNamespace(), s)
	}
	put(&s.objects, obj.GetName(), obj)
	t.termsOnlyIn(old, obj, s.unindex)
	t.termsOnlyIn(obj, old, s.addIndex)
}

func (t *table[T]) unstore(old T) {
	var none T
	s := t.spaces[old.GetNamespace()]
	t.termsOnlyIn(old, none, s.unindex)
	delete(s.objects, old.GetName())
	if len(s.objects) == 0 {
		drop(&t.spaces, old.GetNamespace())
	}
}

// termsOnlyIn visits the terms that a has and b lacks. Either may be nil.
func (t *table[T]) termsOnlyIn(a, b T, visit func(term, string)) {
	if isNil(a) {
		return
	}
	var others map[string]string
	if !isNil(b) {
		others = b.GetLabels()
	}
	for key, value := range a.GetLabels() {
		if other, ok := others[key]; !ok || other != value {
			visit(term{key: key, value: value}, a.GetName())
		}
	}
	for _, key := range t.kind.indexed {
		if read := t.kind.fields[key]; isNil(b) || read(a) != read(b) {
			visit(term{field: true, key: key, value: read(a)}, a.GetName())
		}
	}
}

func (s *space[T]) addIndex(t term, name string) {
	names := s.index[t]
	put(&names, name, struct{}{})
	put(&s.index, t, names)
}

func (s *space[T]) unindex(t term, name string) {
	delete(s.index[t], name)
	if len(s.index[t]) == 0 {
		drop(&s.index, t)
	}
}

// put sets a key, making the map on first use.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// drop deletes a key and frees the map once it is empty, as maps never shrink.
func drop[K comparable, V any](m *map[K]V, key K) {
	delete(*m, key)
	if len(*m) == 0 {
		*m = nil
	}
}

// shift removes a queue's first element without keeping it reachable.
func shift[E any](queue *[]E) {
	clear((*queue)[:1])
	if *queue = (*queue)[1:]; len(*queue) == 0 {
		*queue = nil
	}
}
