package operator_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/storetest"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

// stored returns a field of the job's status as JSON, which is "null" if it is absent.
func (s stage) stored(job grouping.Job, field string) string {
	obj, err := s.objects.Get(s.t.Context(), job.Name, metav1.GetOptions{})
	require.NoError(s.t, err)
	status, _ := obj.Object["status"].(map[string]any)
	text, err := json.Marshal(status[field])
	require.NoError(s.t, err)
	return string(text)
}

func (s stage) mergeStatus(job grouping.Job, status string) {
	_, err := s.objects.Patch(s.t.Context(), job.Name, types.MergePatchType, []byte(`{"status": `+status+`}`), metav1.PatchOptions{}, "status")
	require.NoError(s.t, err)
}

func applyThrough(t *testing.T, store lifecycle.Store, job grouping.Job, event lifecycle.Event) error {
	guard, err := lifecycle.NewGuard(store, lifecycle.GuardOptions{})
	require.NoError(t, err)
	_, err = guard.Apply(t.Context(), job, event)
	return err
}

func TestStoreWritesMirroredFieldsWithTheStatus(t *testing.T) {
	s := newStage(t, func(v *crdVersion) {
		for _, field := range []string{"phase", "waiting", "theirs"} {
			statusFields(v)[field] = apiextensionsv1.JSONSchemaProps{Type: "string"}
		}
	})
	mirrored := s.WithMirror(func(_ grouping.Job, status lifecycle.Status) map[string]any {
		fields := map[string]any{"phase": strings.ToUpper(string(status.State)), "waiting": nil}
		if status.State == lifecycle.Pending {
			fields["waiting"] = "yes"
		}
		return fields
	})
	job := s.create("job")
	s.mergeStatus(job, `{"theirs": "kept"}`)
	fields := func() string { return s.stored(job, "phase") + s.stored(job, "waiting") + s.stored(job, "theirs") }

	require.NoError(t, applyThrough(t, mirrored, job, lifecycle.Open{Members: 2}))
	assert.Equal(t, `"PENDING""yes""kept"`, fields())
	require.NoError(t, applyThrough(t, mirrored, job, lifecycle.Abort{}))
	assert.Equal(t, `"ABORTING"null"kept"`, fields())
	require.NoError(t, storetest.Check(t.Context(), mirrored, s.create("a"), s.create("b")))

	misspelt, other := s.WithMirror(func(grouping.Job, lifecycle.Status) map[string]any { return map[string]any{"fase": "x"} }), s.create("other")
	require.ErrorContains(t, applyThrough(t, misspelt, other, lifecycle.Open{Members: 2}), `unknown field "status.fase"`)
	assert.Zero(t, s.record(other).Status, "the status is not written without its mirror")
}

func TestStoreWithNoConditionsLeavesThemAlone(t *testing.T) {
	for name, conditions := range map[string]string{"the CRD has none": "null", "they are of another type": `["ready"]`} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, func(v *crdVersion) {
				if delete(statusFields(v), "conditions"); conditions != "null" {
					statusFields(v)["conditions"] = apiextensionsv1.JSONSchemaProps{
						Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &apiextensionsv1.JSONSchemaProps{Type: "string"}},
					}
				}
			})
			job := s.create("job")
			s.mergeStatus(job, `{"conditions": `+conditions+`}`)
			require.Error(t, applyThrough(t, s, job, lifecycle.Open{Members: 2}), "the default store cannot write here")

			store, err := lifecycle.NewCustomResourceStore(s.client, s.gvr, lifecycle.CustomResourceOptions{NoConditions: true})
			require.NoError(t, err)
			require.NoError(t, applyThrough(t, store, job, lifecycle.Open{Members: 2}))
			assert.Equal(t, lifecycle.Pending, s.record(job).Status.State)
			assert.JSONEq(t, conditions, s.stored(job, "conditions"))
		})
	}
}

func TestCachedStoreReadsForFreeAndSwapsOnlyWhatIsCurrent(t *testing.T) {
	s, ctx := newStage(t, asShipped), t.Context()
	job := s.create("job")
	var cached runtime.Object
	catchUp := func() {
		var err error
		cached, err = s.objects.Get(ctx, job.Name, metav1.GetOptions{})
		require.NoError(t, err)
	}
	store := s.WithCache(func(_ context.Context, key types.NamespacedName) (runtime.Object, error) {
		assert.Equal(t, types.NamespacedName{Namespace: job.Namespace, Name: job.Name}, key)
		return cached, nil
	})
	fromCache := func() lifecycle.Record {
		record, err := store.GetCached(ctx, job)
		require.NoError(t, err)
		return record
	}

	catchUp()
	empty := fromCache()
	opened, err := s.guard.ApplyTo(ctx, job, empty, lifecycle.Open{Members: 2})
	require.NoError(t, err)
	assert.Zero(t, fromCache().Status, "the cache is behind")
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		made, err := realcluster.Shared().Requests(realcluster.Request{Namespace: job.Namespace, Name: job.Name})
		require.NoError(c, err)
		var verbs []string
		for _, request := range made {
			verbs = append(verbs, request.Verb)
		}
		assert.ElementsMatch(c, []string{"create", "get", "patch"}, verbs, "the one read filled the cache")
	}, patience, tick)

	_, err = store.Swap(ctx, job, fromCache(), opened.Status)
	require.ErrorIs(t, err, lifecycle.ErrConflict)
	live, err := store.Get(ctx, job)
	require.NoError(t, err)
	assert.Equal(t, lifecycle.Pending, live.Status.State, "Get passes the cache by")
	catchUp()
	assert.Equal(t, live, fromCache())

	require.NoError(t, s.objects.Delete(ctx, job.Name, metav1.DeleteOptions{}))
	successor := s.create(job.Name)
	_, err = store.Swap(ctx, job, fromCache(), opened.Status)
	require.ErrorIs(t, err, lifecycle.ErrConflict)
	_, err = store.GetCached(ctx, successor)
	assert.True(t, apierrors.IsNotFound(err), "a successor does not inherit the cached status: %v", err)
}
