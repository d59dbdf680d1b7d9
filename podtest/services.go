package podtest

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
)

var serviceKind = &kind[*corev1.Service]{
	name:      "Service",
	resource:  "services",
	empty:     func() *corev1.Service { return &corev1.Service{} },
	transmit:  viaProtobuf[*corev1.Service],
	hasStatus: true,
	prepare:   prepareService,
}

func prepareService(service, old *corev1.Service, subresource string) (errs field.ErrorList) {
	switch {
	case subresource == "status":
		service.Spec = old.Spec
	case old != nil:
		service.Status = old.Status
	default:
		service.Status = corev1.ServiceStatus{}
	}
	spec := &service.Spec
	spec.Type = cmp.Or(spec.Type, corev1.ServiceTypeClusterIP)
	for _, problem := range validation.IsDNS1035Label(service.Name) {
		errs = append(errs, field.Invalid(metadataPath.Child("name"), service.Name, problem))
	}
	if len(spec.Ports) == 0 && spec.ClusterIP != corev1.ClusterIPNone && spec.Type != corev1.ServiceTypeExternalName {
		errs = append(errs, field.Required(specPath.Child("ports"), ""))
	}
	return errs
}

type serviceClient struct {
	resourceClient[*corev1.Service]
	typedcorev1.ServiceExpansion // the fake's
}

func (c serviceClient) List(ctx context.Context, opts metav1.ListOptions) (*corev1.ServiceList, error) {
	p, err := c.list(ctx, opts)
	return &corev1.ServiceList{ListMeta: p.ListMeta, Items: values(p.items)}, err
}

func (serviceClient) Apply(context.Context, *applycorev1.ServiceApplyConfiguration, metav1.ApplyOptions) (*corev1.Service, error) {
	return &corev1.Service{}, unsupported("server-side apply")
}

func (c serviceClient) ApplyStatus(ctx context.Context, service *applycorev1.ServiceApplyConfiguration, opts metav1.ApplyOptions) (*corev1.Service, error) {
	return c.Apply(ctx, service, opts)
}
