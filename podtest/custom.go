package podtest

import (
	"maps"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// newCustomKind describes a namespaced custom resource that has a status subresource
// and no schema. Its first object names the kind.
func newCustomKind(resource schema.GroupResource) *kind[*unstructured.Unstructured] {
	k := &kind[*unstructured.Unstructured]{
		resource:  resource.Resource,
		group:     resource.Group,
		empty:     func() *unstructured.Unstructured { return &unstructured.Unstructured{} },
		transmit:  func(sent, received *unstructured.Unstructured) error { return viaJSON(sent, received) },
		hasStatus: true,
		custom:    true,
	}
	k.prepare = func(obj, old *unstructured.Unstructured, subresource string) field.ErrorList {
		if k.name == "" {
			k.name = obj.GetKind()
		}
		if obj.GetKind() != k.name {
			return field.ErrorList{field.Invalid(field.NewPath("kind"), obj.GetKind(), "must be "+k.name)}
		}
		prepareCustom(obj, old, subresource)
		return nil
	}
	return k
}

func prepareCustom(obj, old *unstructured.Unstructured, subresource string) {
	switch {
	case old == nil:
		delete(obj.Object, "status")
		obj.SetGeneration(1)
	case subresource == "status":
		obj.Object = withStatusOf(obj, old.DeepCopy())
	default:
		obj.Object = withStatusOf(old, obj)
		before, after := maps.Clone(old.Object), maps.Clone(obj.Object)
		if before["metadata"], after["metadata"] = nil, nil; !equality.Semantic.DeepEqual(before, after) {
			obj.SetGeneration(old.GetGeneration() + 1)
		}
	}
}

// withStatusOf gives obj the status of source, and returns its content.
func withStatusOf(source, obj *unstructured.Unstructured) map[string]any {
	delete(obj.Object, "status")
	if status, ok := source.Object["status"]; ok {
		obj.Object["status"] = status
	}
	return obj.Object
}
