package podtest

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/utils/ptr"
)

const maxConfigMapBytes = 1 << 20

var configMapKind = &kind[*corev1.ConfigMap]{
	name:     "ConfigMap",
	resource: "configmaps",
	empty:    func() *corev1.ConfigMap { return &corev1.ConfigMap{} },
	transmit: viaProtobuf[*corev1.ConfigMap],
	prepare:  prepareConfigMap,
}

func prepareConfigMap(cm, old *corev1.ConfigMap, _ string) (errs field.ErrorList) {
	errs = checkData(cm.Data, cm.BinaryData)
	if same := equality.Semantic.DeepEqual; old != nil {
		errs = append(errs, checkImmutable(cm.Immutable, old.Immutable, same(cm.Data, old.Data) && same(cm.BinaryData, old.BinaryData))...)
	}
	return errs
}

// checkData validates what a ConfigMap or a Secret holds.
func checkData(text map[string]string, binary map[string][]byte) (errs field.ErrorList) {
	path, size := field.NewPath("data"), 0
	add := func(key string, bytes int) {
		size += bytes
		for _, problem := range validation.IsConfigMapKey(key) {
			errs = append(errs, field.Invalid(path.Key(key), key, problem))
		}
	}
	for key, value := range text {
		add(key, len(value))
	}
	for key, value := range binary {
		add(key, len(value))
		if _, twice := text[key]; twice {
			errs = append(errs, field.Invalid(path.Key(key), key, "is also a key of binaryData"))
		}
	}
	if size > maxConfigMapBytes {
		errs = append(errs, field.TooLong(path, "", maxConfigMapBytes))
	}
	return errs
}

func checkImmutable(is, was *bool, sameData bool) field.ErrorList {
	if ptr.Deref(was, false) && (!ptr.Deref(is, false) || !sameData) {
		return field.ErrorList{field.Forbidden(field.NewPath("data"), "field is immutable when `immutable` is set")}
	}
	return nil
}

type configMapClient struct {
	resourceClient[*corev1.ConfigMap]
}

func (c configMapClient) List(ctx context.Context, opts metav1.ListOptions) (*corev1.ConfigMapList, error) {
	p, err := c.list(ctx, opts)
	return &corev1.ConfigMapList{ListMeta: p.ListMeta, Items: values(p.items)}, err
}

func (configMapClient) Apply(context.Context, *applycorev1.ConfigMapApplyConfiguration, metav1.ApplyOptions) (*corev1.ConfigMap, error) {
	return &corev1.ConfigMap{}, unsupported("server-side apply")
}
