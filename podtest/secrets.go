package podtest

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
)

var secretKind = &kind[*corev1.Secret]{
	name:     "Secret",
	resource: "secrets",
	empty:    func() *corev1.Secret { return &corev1.Secret{} },
	transmit: viaProtobuf[*corev1.Secret],
	fields:   map[string]func(*corev1.Secret) string{"type": func(s *corev1.Secret) string { return string(s.Type) }},
	prepare:  prepareSecret,
}

func prepareSecret(secret, old *corev1.Secret, _ string) field.ErrorList {
	for key, value := range secret.StringData {
		put(&secret.Data, key, []byte(value))
	}
	secret.StringData, secret.Type = nil, cmp.Or(secret.Type, corev1.SecretTypeOpaque)
	errs := checkData(nil, secret.Data)
	if old != nil {
		errs = append(errs, apivalidation.ValidateImmutableField(secret.Type, old.Type, field.NewPath("type"))...)
		errs = append(errs, checkImmutable(secret.Immutable, old.Immutable, equality.Semantic.DeepEqual(secret.Data, old.Data))...)
	}
	return errs
}

type secretClient struct {
	resourceClient[*corev1.Secret]
}

func (c secretClient) List(ctx context.Context, opts metav1.ListOptions) (*corev1.SecretList, error) {
	p, err := c.list(ctx, opts)
	return &corev1.SecretList{ListMeta: p.ListMeta, Items: values(p.items)}, err
}

func (secretClient) Apply(context.Context, *applycorev1.SecretApplyConfiguration, metav1.ApplyOptions) (*corev1.Secret, error) {
	return &corev1.Secret{}, unsupported("server-side apply")
}
