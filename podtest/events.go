package podtest

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/reference"
)

var eventKind = &kind[*corev1.Event]{
	name:     "Event",
	resource: "events",
	empty:    func() *corev1.Event { return &corev1.Event{} },
	fields: map[string]func(*corev1.Event) string{
		"involvedObject.apiVersion":      func(e *corev1.Event) string { return e.InvolvedObject.APIVersion },
		"involvedObject.fieldPath":       func(e *corev1.Event) string { return e.InvolvedObject.FieldPath },
		"involvedObject.kind":            func(e *corev1.Event) string { return e.InvolvedObject.Kind },
		"involvedObject.name":            func(e *corev1.Event) string { return e.InvolvedObject.Name },
		"involvedObject.namespace":       func(e *corev1.Event) string { return e.InvolvedObject.Namespace },
		"involvedObject.resourceVersion": func(e *corev1.Event) string { return e.InvolvedObject.ResourceVersion },
		"involvedObject.uid":             func(e *corev1.Event) string { return string(e.InvolvedObject.UID) },
		"reason":                         func(e *corev1.Event) string { return e.Reason },
		"reportingComponent":             func(e *corev1.Event) string { return e.ReportingController },
		"source":                         func(e *corev1.Event) string { return cmp.Or(e.Source.Component, e.ReportingController) },
		"type":                           func(e *corev1.Event) string { return e.Type },
	},
	indexed:  []string{"involvedObject.name", "involvedObject.uid"},
	transmit: viaProtobuf[*corev1.Event],
	prepare:  prepareEvent,
}

func prepareEvent(event, _ *corev1.Event, _ string) field.ErrorList {
	about := event.InvolvedObject.Namespace
	if event.EventTime.IsZero() && cmp.Or(about, metav1.NamespaceDefault) != event.Namespace {
		return field.ErrorList{field.Invalid(field.NewPath("involvedObject", "namespace"), about, "does not match event.namespace")}
	}
	return nil
}

type eventClient struct {
	resourceClient[*corev1.Event]
}

func (c eventClient) List(ctx context.Context, opts metav1.ListOptions) (*corev1.EventList, error) {
	p, err := c.list(ctx, opts)
	return &corev1.EventList{ListMeta: p.ListMeta, Items: values(p.items)}, err
}

func (eventClient) Apply(context.Context, *applycorev1.EventApplyConfiguration, metav1.ApplyOptions) (*corev1.Event, error) {
	return &corev1.Event{}, unsupported("server-side apply")
}

// in narrows a client for all namespaces, as event recorders use, to one.
func (c eventClient) in(namespace string) eventClient {
	c.namespace = cmp.Or(c.namespace, namespace)
	return c
}

func (c eventClient) CreateWithEventNamespaceWithContext(ctx context.Context, event *corev1.Event) (*corev1.Event, error) {
	return c.in(event.Namespace).Create(ctx, event, metav1.CreateOptions{})
}

func (c eventClient) UpdateWithEventNamespaceWithContext(ctx context.Context, event *corev1.Event) (*corev1.Event, error) {
	return c.in(event.Namespace).Update(ctx, event, metav1.UpdateOptions{})
}

func (c eventClient) PatchWithEventNamespaceWithContext(ctx context.Context, event *corev1.Event, data []byte) (*corev1.Event, error) {
	return c.in(event.Namespace).Patch(ctx, event.Name, types.StrategicMergePatchType, data, metav1.PatchOptions{})
}

func (c eventClient) SearchWithContext(ctx context.Context, scheme *runtime.Scheme, obj runtime.Object) (*corev1.EventList, error) {
	ref, err := reference.GetReference(scheme, obj)
	if err != nil {
		return nil, err
	}
	optional := func(s string) *string {
		if s == "" {
			return nil
		}
		return &s
	}
	selector := c.GetFieldSelector(&ref.Name, &ref.Namespace, optional(ref.Kind), optional(string(ref.UID)))
	return c.List(ctx, metav1.ListOptions{FieldSelector: selector.String()})
}

func (eventClient) GetFieldSelector(name, namespace, kind, uid *string) fields.Selector {
	return typedcorev1.New(nil).Events("").GetFieldSelector(name, namespace, kind, uid) // It makes no call.
}

func (c eventClient) CreateWithEventNamespace(event *corev1.Event) (*corev1.Event, error) {
	return c.CreateWithEventNamespaceWithContext(context.Background(), event)
}

func (c eventClient) UpdateWithEventNamespace(event *corev1.Event) (*corev1.Event, error) {
	return c.UpdateWithEventNamespaceWithContext(context.Background(), event)
}

func (c eventClient) PatchWithEventNamespace(event *corev1.Event, data []byte) (*corev1.Event, error) {
	return c.PatchWithEventNamespaceWithContext(context.Background(), event, data)
}

func (c eventClient) Search(scheme *runtime.Scheme, obj runtime.Object) (*corev1.EventList, error) {
	return c.SearchWithContext(context.Background(), scheme, obj)
}
