package grouping

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// An objectKey tells objects apart. It has the kind because a job's Service and
// its ConfigMap often share a name.
type objectKey struct {
	namespace, name string
	kind            schema.GroupKind
	// uid stands in for a kind that the object does not tell.
	uid types.UID
}

func keyOf(obj metav1.Object) objectKey {
	key := objectKey{namespace: obj.GetNamespace(), name: obj.GetName(), kind: kindOf(obj)}
	if key.kind.Kind == "" {
		key.uid = obj.GetUID()
	}
	return key
}

// kindOf returns the zero value for an object that could be of any kind, as those of client-go's metadata informers.
func kindOf(obj metav1.Object) schema.GroupKind {
	switch obj := obj.(type) {
	case runtime.Unstructured:
		return obj.GetObjectKind().GroupVersionKind().GroupKind()
	case *metav1.PartialObjectMetadata:
		if kind := obj.GroupVersionKind().GroupKind(); kind.Group != metav1.GroupName {
			return kind
		}
		return schema.GroupKind{}
	case *metav1.ObjectMeta:
		return schema.GroupKind{}
	}
	// A typed object's TypeMeta is filled in by some clients and not by others.
	t := reflect.TypeOf(obj)
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return schema.GroupKind{Group: t.PkgPath(), Kind: t.Name()}
}

func (k objectKey) compare(other objectKey) int {
	return cmp.Or(
		strings.Compare(k.namespace, other.namespace),
		strings.Compare(k.name, other.name),
		strings.Compare(k.kind.Kind, other.kind.Kind),
		strings.Compare(k.kind.Group, other.kind.Group),
		cmp.Compare(k.uid, other.uid),
	)
}

// An entry is an indexed object. An unkeyed object has the zero submission.
type entry[T metav1.Object] struct {
	key objectKey
	sub Submission
	obj T
	at  int // position in its group
}

func (e *entry[T]) compare(other *entry[T]) int {
	a, b := &e.sub, &other.sub
	if *a == *b {
		return e.key.compare(other.key)
	}
	return cmp.Or(
		strings.Compare(a.Job.Namespace, b.Job.Namespace),
		strings.Compare(a.Job.Project, b.Job.Project),
		strings.Compare(a.Job.Name, b.Job.Name),
		strings.Compare(a.ID, b.ID),
	)
}

// A group is one job's entries, in no order, so that one leaves in constant time.
type group[T metav1.Object] []*entry[T]

func (g group[T]) with(e *entry[T]) group[T] {
	e.at = len(g)
	return append(g, e)
}

func (g group[T]) without(e *entry[T]) group[T] {
	last := len(g) - 1
	g[e.at], g[last].at = g[last], e.at
	g[last] = nil
	return g[:last]
}

func (g group[T]) sorted() group[T] {
	slices.SortFunc(g, (*entry[T]).compare)
	return g
}

func (g group[T]) objects() []T {
	objects := make([]T, len(g))
	for i, e := range g {
		objects[i] = e.obj
	}
	return objects
}
