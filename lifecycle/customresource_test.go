package lifecycle_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	dynamicfake "k8s.io/client-go/dynamic/fake"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

// What needs a real API server, such as swaps that race, is tested in test/operator.

var (
	widgets = schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "widgets"}
	widget  = grouping.Job{Namespace: "ns", Project: "uid", Name: "w"}
)

// widgetGuard returns a guard on one widget, whose status is given as JSON.
func widgetGuard(t *testing.T, status string, opts lifecycle.CustomResourceOptions) (*lifecycle.Guard, *dynamicfake.FakeDynamicClient) {
	t.Helper()
	obj := &unstructured.Unstructured{}
	require.NoError(t, obj.UnmarshalJSON([]byte(`{"apiVersion": "example.com/v1", "kind": "Widget",
		"metadata": {"namespace": "ns", "name": "w", "uid": "uid", "generation": 7}, "status": `+status+`}`)))
	client := dynamicfake.NewSimpleDynamicClient(runtime.NewScheme(), obj)
	store, err := lifecycle.NewCustomResourceStore(client, widgets, opts)
	require.NoError(t, err)
	guard, err := lifecycle.NewGuard(store, lifecycle.GuardOptions{})
	require.NoError(t, err)
	return guard, client
}

func TestOneWriteSetsTheStatusAndItsConditionsAndKeepsTheRest(t *testing.T) {
	guard, client := widgetGuard(t, `{"a/b": {}, "big": 9007199254740993, "conditions": [{"type": "Admitted", "status": "True"}]}`,
		lifecycle.CustomResourceOptions{Field: "a/b"})
	_, err := guard.Apply(t.Context(), widget, lifecycle.Open{Members: 1, Revision: 3, Suspend: true})
	require.NoError(t, err)
	assert.Len(t, client.Actions(), 2, "one read and one write")

	obj, err := client.Resource(widgets).Namespace("ns").Get(t.Context(), "w", metav1.GetOptions{})
	require.NoError(t, err)
	var got struct {
		Status struct {
			Lifecycle  lifecycle.Status   `json:"a/b"`
			Big        int64              `json:"big"`
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &got))
	assert.Equal(t, lifecycle.Suspended, got.Status.Lifecycle.State)
	assert.EqualValues(t, 9007199254740993, got.Status.Big)
	holding := map[string]int64{}
	for _, condition := range got.Status.Conditions {
		if condition.Status == metav1.ConditionTrue {
			holding[condition.Type] = condition.ObservedGeneration
		}
	}
	assert.Equal(t, map[string]int64{"Admitted": 0, "Suspended": 3}, holding)
}

func TestUnreadableResourceStatusIsNeverOverwritten(t *testing.T) {
	for status, want := range map[string]error{
		`"text"`:                                lifecycle.ErrDamaged,
		`{"lifecycle": "none"}`:                 lifecycle.ErrDamaged,
		`{"lifecycle": {"state": "Running"}}`:   lifecycle.ErrDamaged,
		`{"conditions": {}}`:                    lifecycle.ErrDamaged,
		`{"lifecycle": {"version": 4, "x": 1}}`: lifecycle.ErrNewerFormat,
	} {
		guard, client := widgetGuard(t, status, lifecycle.CustomResourceOptions{})
		_, err := guard.Apply(t.Context(), widget, abort)
		require.ErrorIs(t, err, want, status)
		assert.Len(t, client.Actions(), 1, status)
	}
}

func TestJobOfAnotherUIDIsNotFound(t *testing.T) {
	guard, _ := widgetGuard(t, `null`, lifecycle.CustomResourceOptions{})
	_, err := guard.Apply(t.Context(), grouping.Job{Namespace: "ns", Project: "earlier", Name: "w"}, abort)
	assert.True(t, apierrors.IsNotFound(err), "%v", err)
}

func TestJobWithNoProjectIsTheResourceOfItsName(t *testing.T) {
	guard, _ := widgetGuard(t, `null`, lifecycle.CustomResourceOptions{})
	record, err := guard.Apply(t.Context(), grouping.Job{Namespace: "ns", Name: "w"}, abort)
	require.NoError(t, err)
	assert.Equal(t, lifecycle.Aborting, record.Status.State)
}

func TestCustomResourceStoreRefusesBadArguments(t *testing.T) {
	client := dynamicfake.NewSimpleDynamicClient(runtime.NewScheme())
	_, err := lifecycle.NewCustomResourceStore(nil, widgets, lifecycle.CustomResourceOptions{})
	require.ErrorIs(t, err, lifecycle.ErrInvalid)
	_, err = lifecycle.NewCustomResourceStore(client, schema.GroupVersionResource{}, lifecycle.CustomResourceOptions{})
	require.ErrorIs(t, err, lifecycle.ErrInvalid)
	_, err = lifecycle.NewCustomResourceStore(client, widgets, lifecycle.CustomResourceOptions{Field: "conditions"})
	require.ErrorIs(t, err, lifecycle.ErrInvalid)
}
