package podtest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/podsteward/podsteward/podtest"
)

func TestDiscoveryShowsACustomResourceWhileItHasAnObject(t *testing.T) {
	f := newFixture(t, podtest.Options{})
	get := func(path string) (string, error) {
		body, err := f.CoreV1().RESTClient().Get().AbsPath(path).DoRaw(t.Context())
		return string(body), err
	}
	groups, err := get("/apis")
	require.NoError(t, err)
	assert.NotContains(t, groups, "example.com")

	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Training"})
	object.SetName("a")
	kind := schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "trainings"}
	_, err = f.Dynamic().Resource(kind).Namespace(namespace).Create(t.Context(), object, metav1.CreateOptions{})
	require.NoError(t, err)
	resources, err := get("/apis/example.com/v1")
	require.NoError(t, err)
	assert.Contains(t, resources, `"trainings"`)

	_, err = get("/api/v1/pods")
	require.ErrorContains(t, err, "through the REST client")
}
