package conformance

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

var widgets = schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "widgets"}

var widgetDefinition = &apiextensionsv1.CustomResourceDefinition{
	ObjectMeta: metav1.ObjectMeta{Name: widgets.GroupResource().String()},
	Spec: apiextensionsv1.CustomResourceDefinitionSpec{
		Group: widgets.Group,
		Names: apiextensionsv1.CustomResourceDefinitionNames{Plural: widgets.Resource, Kind: "Widget"},
		Scope: apiextensionsv1.NamespaceScoped,
		Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
			Name: widgets.Version, Served: true, Storage: true,
			Schema:       &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}},
			Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
		}},
	},
}

func TestCustomResourceWritesSpecAndStatusApart(t *testing.T) {
	onBoth(t, func(s *server) {
		client := s.dynamic.Resource(widgets).Namespace(s.namespace)
		created, err := client.Create(s.ctx, &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "example.com/v1", "kind": "Widget", "metadata": map[string]any{"name": "w"}, "spec": "first", "status": "dropped",
		}}, metav1.CreateOptions{})
		require.NoError(s, err)
		assert.NotContains(s, created.Object, "status")
		for _, step := range []struct {
			patch        string
			subresources []string
			want         []any
		}{
			{`{"spec":"dropped","status":"done"}`, []string{"status"}, []any{"first", "done", int64(1)}},
			{`{"metadata":{"labels":{"a":"b"}},"status":"dropped"}`, nil, []any{"first", "done", int64(1)}},
			{`{"spec":"second"}`, nil, []any{"second", "done", int64(2)}},
		} {
			widget, err := client.Patch(s.ctx, "w", types.MergePatchType, []byte(step.patch), metav1.PatchOptions{}, step.subresources...)
			require.NoError(s, err)
			assert.Equal(s, step.want, []any{widget.Object["spec"], widget.Object["status"], widget.GetGeneration()}, step.patch)
		}
		_, err = client.UpdateStatus(s.ctx, created, metav1.UpdateOptions{})
		s.refused(metav1.StatusReasonConflict, err)
		_, err = client.Patch(s.ctx, "w", types.StrategicMergePatchType, []byte(`{}`), metav1.PatchOptions{})
		s.refused(metav1.StatusReasonUnsupportedMediaType, err)
		require.NoError(s, client.Delete(s.ctx, "w", metav1.DeleteOptions{}))
		_, err = client.Get(s.ctx, "w", metav1.GetOptions{})
		s.refused(metav1.StatusReasonNotFound, err)
	})
}

func TestDynamicAndTypedClientsShareTheirObjects(t *testing.T) {
	onBoth(t, func(s *server) {
		pod := s.create("p")
		client := s.dynamic.Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace(s.namespace)
		list, err := client.List(s.ctx, metav1.ListOptions{})
		require.NoError(s, err)
		require.Len(s, list.Items, 1)
		listed := &list.Items[0]
		assert.Equal(s, []string{"v1", "Pod", string(pod.UID)}, []string{listed.GetAPIVersion(), listed.GetKind(), string(listed.GetUID())})
		listed.SetLabels(map[string]string{"job": "one"})
		_, err = client.Update(s.ctx, listed, metav1.UpdateOptions{})
		require.NoError(s, err)
		assert.Equal(s, "one", s.get("p").Labels["job"])
	})
}
