package operator_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/storetest"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

type crdVersion = apiextensionsv1.CustomResourceDefinitionVersion

// stage is a store on a copy of the GangJob CRD that no operator watches.
type stage struct {
	*lifecycle.CustomResourceStore
	t       *testing.T
	guard   *lifecycle.Guard
	objects dynamic.ResourceInterface
	client  dynamic.Interface
	gvr     schema.GroupVersionResource
}

func newStage(t *testing.T, change func(*crdVersion)) stage {
	s := session{t: t, cluster: realcluster.Shared(), namespace: realcluster.Shared().Namespace(t)}
	crd := readFirst[apiextensionsv1.CustomResourceDefinition](t, "crd/example.podsteward.dev_gangjobs.yaml")
	gvr := schema.GroupVersionResource{Group: s.namespace + ".test", Version: "v1alpha1", Resource: "copies"}
	crd.Name, crd.Spec.Group = gvr.GroupResource().String(), gvr.Group
	crd.Spec.Names = apiextensionsv1.CustomResourceDefinitionNames{Kind: "Copy", Plural: gvr.Resource}
	root := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	root.Required, root.Properties["spec"] = nil, apiextensionsv1.JSONSchemaProps{Type: "string"}
	change(&crd.Spec.Versions[0])
	text, err := json.Marshal(crd)
	require.NoError(t, err)
	s.applyText(string(text))
	s.awaitCRD(crd.Name)

	client, err := dynamic.NewForConfig(realcluster.Shared().Config)
	require.NoError(t, err)
	store, err := lifecycle.NewCustomResourceStore(client, gvr, lifecycle.CustomResourceOptions{})
	require.NoError(t, err)
	guard, err := lifecycle.NewGuard(store, lifecycle.GuardOptions{})
	require.NoError(t, err)
	return stage{store, t, guard, client.Resource(gvr).Namespace(s.namespace), client, gvr}
}

func asShipped(*crdVersion) {}

func statusFields(v *crdVersion) map[string]apiextensionsv1.JSONSchemaProps {
	return v.Schema.OpenAPIV3Schema.Properties["status"].Properties
}

func (s stage) create(name string) grouping.Job {
	obj := &unstructured.Unstructured{Object: map[string]any{"spec": "a secret"}}
	obj.SetGroupVersionKind(s.gvr.GroupVersion().WithKind("Copy"))
	obj.SetName(name)
	obj, err := s.objects.Create(s.t.Context(), obj, metav1.CreateOptions{})
	require.NoError(s.t, err)
	return grouping.JobOf(obj)
}

func (s stage) record(job grouping.Job) lifecycle.Record {
	record, err := s.Get(s.t.Context(), job)
	require.NoError(s.t, err)
	return record
}

func TestStoreKeepsTheContract(t *testing.T) {
	s := newStage(t, asShipped)
	require.NoError(t, storetest.Check(t.Context(), s, s.create("job"), s.create(strings.Repeat("x", 253))))
}

func TestStoreNeverWritesToASuccessor(t *testing.T) {
	s := newStage(t, asShipped)
	first := s.create("job")
	stale := s.record(first)
	abort := func() error {
		_, err := s.guard.ApplyTo(t.Context(), first, stale, lifecycle.Abort{})
		return err
	}
	require.NoError(t, s.objects.Delete(t.Context(), "job", metav1.DeleteOptions{}))
	assert.True(t, apierrors.IsNotFound(abort()))

	second := s.create("job")
	assert.True(t, apierrors.IsNotFound(abort()))
	assert.Zero(t, s.record(second).Status)
}

func TestStoreReportsACRDThatCannotHoldTheStatus(t *testing.T) {
	for want, change := range map[string]func(*crdVersion){
		`unknown field "status.lifecycle.members"`: func(v *crdVersion) {
			status := statusFields(v)["lifecycle"]
			delete(status.Properties, "members")
			status.XPreserveUnknownFields = nil // as in the CRDs of earlier releases
			statusFields(v)["lifecycle"] = status
		},
		`unknown field "status.conditions"`: func(v *crdVersion) { delete(statusFields(v), "conditions") },
		"has no status subresource":         func(v *crdVersion) { v.Subresources = nil },
	} {
		s := newStage(t, change)
		job := s.create("job")
		_, err := s.guard.Apply(t.Context(), job, lifecycle.Open{Members: 2})
		require.ErrorContains(t, err, want)
		assert.False(t, apierrors.IsNotFound(err))
		assert.NotContains(t, err.Error(), "a secret")
		assert.Zero(t, s.record(job).Status, "nothing is half written")
	}
}

func TestStoreReportsAStatusThatTheServerAltered(t *testing.T) {
	s := newStage(t, func(v *crdVersion) {
		statusFields(v)["lifecycle"].Properties["blocked"] = apiextensionsv1.JSONSchemaProps{Type: "string", Default: &apiextensionsv1.JSON{Raw: []byte(`"x"`)}}
	})
	_, err := s.guard.Apply(t.Context(), s.create("job"), lifecycle.Open{Members: 2})
	require.ErrorIs(t, err, lifecycle.ErrDamaged)
}
