package podtest

import (
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/dynamic"
)

// object is a pointer to an API type.
type object[T any] interface {
	comparable
	metav1.Object
	runtime.Object
	DeepCopy() T
}

// kind is what differs between the modelled resources.
type kind[T any] struct {
	name, resource string
	group          string
	empty          func() T
	// transmit copies an object through its wire format.
	transmit  func(sent, received T) error
	hasStatus bool // as a subresource
	custom    bool // a custom resource
	orphans   bool // a delete leaves the dependents, unless it names a policy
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

func (k *kind[T]) groupResource() schema.GroupResource {
	return schema.GroupResource{Group: k.group, Resource: k.resource}
}

func (k *kind[T]) groupKind() schema.GroupKind { return schema.GroupKind{Group: k.group, Kind: k.name} }

func (k *kind[T]) invalid(name string, errs field.ErrorList) error {
	return apierrors.NewInvalid(k.groupKind(), name, errs)
}

// table stores one resource. A stored object is never changed, so the history,
// the watchers and the observer share it, and clients get copies. Every method
// needs the cluster's lock.
type table[T object[T]] struct {
	kind      *kind[T]
	cluster   *Cluster
	webhook   func(obj, old T) error // optional: may change or refuse a write
	admit     func(T) error          // optional: may refuse a create
	committed func(old, obj T)       // optional: runs after each write

	spaces    map[string]*space[T]
	watchers  []*watcher[T]
	history   []revision[T]
	forgotten uint64 // the newest version that history has lost
	snapshots []snapshot[T]
}

// anyTable is a table of any resource.
type anyTable interface {
	groupKind() schema.GroupKind
	groupResource() schema.GroupResource
	isEmpty() bool
	metadata(namespace, name string) (metav1.Object, bool)
	editMetadata(client, namespace, name string, change func(metav1.Object))
	delete(client, namespace, name string, opts metav1.DeleteOptions) error
	streamsOf(*Client) []stream
	dynamicClient(client *Client, version, namespace string) dynamic.ResourceInterface
}

func (t *table[T]) isEmpty() bool { return len(t.spaces) == 0 }

// space holds one namespace's objects.
type space[T any] struct {
	objects map[string]T
	index   map[term]sets.Set[string]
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

func (t *table[T]) groupKind() schema.GroupKind { return t.kind.groupKind() }

func (t *table[T]) groupResource() schema.GroupResource { return t.kind.groupResource() }

func (t *table[T]) metadata(namespace, name string) (metav1.Object, bool) {
	if obj, ok := t.lookup(namespace, name); ok {
		return obj, true
	}
	return nil, false
}

// editMetadata changes an object's finalizers or owners, if it exists.
func (t *table[T]) editMetadata(client, namespace, name string, change func(metav1.Object)) {
	if old, ok := t.lookup(namespace, name); ok {
		obj := old.DeepCopy()
		change(obj)
		t.commitUpdate(client, old, obj)
	}
}

// commitUpdate stores obj, or removes it if nothing holds its deletion back any more.
func (t *table[T]) commitUpdate(client string, old, obj T) {
	switch {
	case equality.Semantic.DeepEqual(obj, old):
	case removable(obj):
		t.remove(client, old)
	default:
		t.commit(client, old, obj)
	}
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
	if c.controllers != nil {
		c.controllers.notice(t, change)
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

func (s *space[T]) addIndex(t term, name string) { insert(&s.index, t, name) }

func (s *space[T]) unindex(t term, name string) { remove(&s.index, t, name) }
