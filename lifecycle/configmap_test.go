package lifecycle_test

import (
	"context"
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/fake"
	k8stesting "k8s.io/client-go/testing"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/storetest"
)

// storedName is part of the stored format: records are found by it.
const storedName = "podsteward-train-88080aa86a2b"

func configMapStore(t *testing.T, opts lifecycle.ConfigMapOptions) (*lifecycle.ConfigMapStore, *fake.Clientset) {
	t.Helper()
	client := fake.NewClientset()
	store, err := lifecycle.NewConfigMapStore(client.CoreV1(), opts)
	require.NoError(t, err)
	return store, client
}

func stores(t *testing.T) map[string]lifecycle.Store {
	t.Helper()
	store, _ := configMapStore(t, lifecycle.ConfigMapOptions{})
	return map[string]lifecycle.Store{"memory": &lifecycle.MemoryStore{}, "configmap": store}
}

func holding(text string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace, Name: storedName},
		Data:       map[string]string{"status": text},
	}
}

func TestTheStoresKeepTheContract(t *testing.T) {
	for name, store := range stores(t) {
		other := grouping.Job{Namespace: job.Namespace, Project: "other", Name: job.Name}
		assert.NoError(t, storetest.Check(t.Context(), store, job, other), name)
	}
}

func TestFormatVersion1OpensWhole(t *testing.T) {
	golden, err := os.ReadFile("testdata/status-v1.json")
	require.NoError(t, err)
	store, client := configMapStore(t, lifecycle.ConfigMapOptions{})
	require.NoError(t, client.Tracker().Add(holding(string(golden))))

	record, err := store.Get(t.Context(), job)

	require.NoError(t, err)
	written, err := json.Marshal(record.Status)
	require.NoError(t, err)
	assert.JSONEq(t, string(golden), string(written))
	assert.Equal(t, 11, record.Status.Created.Len())
	assert.Equal(t, 3, record.Status.Finished.Len())
	for _, member := range []int{0, 2, 8} {
		assert.True(t, record.Status.Finished.Has(member), member)
	}
}

func TestAnUnreadableRecordIsAnErrorAndIsNeverOverwritten(t *testing.T) {
	const valid = `{"version":1,"incarnation":"a","run":1,"attempt":1,"submission":"a","members":2,`
	for text, want := range map[string]error{
		``:                                     lifecycle.ErrDamaged,
		`{}`:                                   lifecycle.ErrDamaged,
		`null`:                                 lifecycle.ErrDamaged,
		`{"state":"Running"}`:                  lifecycle.ErrDamaged,
		valid:                                  lifecycle.ErrDamaged,
		valid + `"state":"Completed"}`:         lifecycle.ErrDamaged,
		valid + `"state":"Running"}{}`:         lifecycle.ErrDamaged,
		valid + `"state":"Running","extra":1}`: lifecycle.ErrDamaged,
		valid + `"state":"Running","created":"2"}`:    lifecycle.ErrDamaged,
		`{"version":4,"state":{"new":"shape"}}`:       lifecycle.ErrNewerFormat,
		valid + `"state":"Running","gateLifted":"1"}`: lifecycle.ErrDamaged, // version 1 gains no field
	} {
		store, client := configMapStore(t, lifecycle.ConfigMapOptions{})
		require.NoError(t, client.Tracker().Add(holding(text)))

		_, err := newGuard(t, store, lifecycle.GuardOptions{}).Apply(t.Context(), job, abort)

		require.ErrorIs(t, err, want, text)
		require.ErrorContains(t, err, storedName)
		assert.Len(t, client.Actions(), 1, "only the read")
	}
}

func TestNoCreateKeepsTheCallersKeysAndNeverRevivesADeletedJob(t *testing.T) {
	store, client := configMapStore(t, lifecycle.ConfigMapOptions{NoCreate: true})
	guard, configMaps := newGuard(t, store, lifecycle.GuardOptions{}), client.CoreV1().ConfigMaps(job.Namespace)
	cm, err := store.Blank(job)
	require.NoError(t, err)
	cm.Data["spec"] = "mine"
	require.NoError(t, client.Tracker().Add(cm))

	record, err := guard.Apply(t.Context(), job, start)
	require.NoError(t, err)
	cm, err = configMaps.Get(t.Context(), cm.Name, metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, "mine", cm.Data["spec"])

	require.NoError(t, configMaps.Delete(t.Context(), cm.Name, metav1.DeleteOptions{}))
	_, err = guard.ApplyTo(t.Context(), job, record, abort)
	assert.True(t, apierrors.IsNotFound(err), err)
}

func TestASwapOfABlankRecordDoesNotLandOnItsSuccessor(t *testing.T) {
	store, client := configMapStore(t, lifecycle.ConfigMapOptions{NoCreate: true})
	blank := holding("none")
	blank.UID = "first"
	require.NoError(t, client.Tracker().Add(blank))
	stale, err := store.Get(t.Context(), job)
	require.NoError(t, err)
	next, err := lifecycle.Transition(stale.Status, start, time.Now(), "s1")
	require.NoError(t, err)
	require.NoError(t, client.CoreV1().ConfigMaps(job.Namespace).Delete(t.Context(), storedName, metav1.DeleteOptions{}))
	blank.UID = "second"
	require.NoError(t, client.Tracker().Add(blank))

	_, err = store.Swap(t.Context(), job, stale, next)

	require.ErrorIs(t, err, lifecycle.ErrConflict)
	current, err := store.Get(t.Context(), job)
	require.NoError(t, err)
	_, err = store.Swap(t.Context(), job, current, next)
	assert.NoError(t, err)
}

func TestAFailedTestIsToldFromAnInvalidPatchThoughTheRecordChangedBack(t *testing.T) {
	for failures, lasting := range map[int]bool{1: false, 1000: true} {
		store, client := configMapStore(t, lifecycle.ConfigMapOptions{})
		client.PrependReactor("patch", "configmaps", func(k8stesting.Action) (bool, runtime.Object, error) {
			failures--
			return failures >= 0, nil, apierrors.NewInvalid(schema.GroupKind{}, "", nil)
		})
		guard := newGuard(t, store, lifecycle.GuardOptions{})
		_, err := guard.Apply(t.Context(), job, start)
		require.NoError(t, err)

		_, err = guard.Apply(t.Context(), job, abort)

		assert.Equal(t, lasting, err != nil)
		assert.Equal(t, lasting, apierrors.IsInvalid(err))
	}
}

func TestADeletedJobHasNoRecord(t *testing.T) {
	for name, store := range stores(t) {
		guard := newGuard(t, store, lifecycle.GuardOptions{})
		_, err := guard.Apply(t.Context(), job, start)
		require.NoError(t, err)
		deleter, ok := store.(interface {
			Delete(context.Context, grouping.Job) error
		})
		require.True(t, ok, name)
		for range 2 {
			require.NoError(t, deleter.Delete(t.Context(), job), name)
		}
		record, err := guard.Get(t.Context(), job)
		require.NoError(t, err)
		assert.Zero(t, record.Status, name)
	}
}
