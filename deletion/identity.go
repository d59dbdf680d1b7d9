package deletion

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// identity tells an object from any other of its kind, including a later one of the same name.
type identity struct {
	namespace, name string
	uid             types.UID
}

func identify(obj metav1.Object) identity {
	return identity{obj.GetNamespace(), obj.GetName(), obj.GetUID()}
}

func byName(pod *corev1.Pod) identity {
	return identity{namespace: pod.Namespace, name: pod.Name}
}

func compareIdentities(a, b identity) int {
	return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.uid, b.uid))
}
