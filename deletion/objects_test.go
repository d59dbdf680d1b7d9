package deletion

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/scheme"
	clienttesting "k8s.io/client-go/testing"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/podtest"
)

var services = corev1.SchemeGroupVersion.WithResource("services")

// withServices returns a client that holds one Service per submission, whose name and UID are its ID.
func withServices(t *testing.T, subs ...grouping.Submission) *dynamicfake.FakeDynamicClient {
	var objects []runtime.Object
	for _, sub := range subs {
		service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: sub.ID, UID: types.UID(sub.ID)}}
		require.NoError(t, grouping.Scheme{}.Stamp(service, sub, ""))
		objects = append(objects, service)
	}
	return dynamicfake.NewSimpleDynamicClient(scheme.Scheme, objects...)
}

func exists(client *dynamicfake.FakeDynamicClient, name string) bool {
	_, err := client.Tracker().Get(services, "ns", name)
	return err == nil
}

func unkeyedChildOf(sub grouping.Submission) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Labels = nil
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Service", Name: sub.ID, UID: types.UID(sub.ID)}}
	}
}

func TestOwnerGoesFirstSoThatPodsStopAppearing(t *testing.T) {
	eachSource(t, Options{}, func(t *testing.T, w *world, d *Deleter) {
		owners, failures := withServices(t, first, second), 3
		w.create(first, "keyed")
		w.create(second, "spared", unkeyedChildOf(second))
		owners.PrependReactor("delete", "services", func(clienttesting.Action) (bool, runtime.Object, error) {
			if failures--; failures >= 0 {
				return true, nil, errServer
			}
			w.create(first, "last-gasp", unkeyedChildOf(first))
			return false, nil, nil
		})
		c := w.start(d, Job(train, spareSecond).WithOwners(Dynamic(owners, services)))
		require.True(t, exists(owners, "first"))
		require.Zero(t, w.calls("delete"), "the owner would replace the pod")

		time.Sleep(time.Second)
		w.release("keyed")
		time.Sleep(time.Second)
		c.requireWaiting()
		require.NotNil(t, w.get("last-gasp").DeletionTimestamp)
		w.release("last-gasp")
		time.Sleep(time.Second)
		require.Equal(t, 2, c.requireDone().Total)
		require.False(t, exists(owners, "first"))
		require.True(t, exists(owners, "second"))
		require.Nil(t, w.get("spared").DeletionTimestamp)
	})
}

func TestResourcesGoAfterThePodsEvenIfTheyLoseTheirLabels(t *testing.T) {
	eachSource(t, Options{}, func(t *testing.T, w *world, d *Deleter) {
		client := withServices(t, first, second)
		w.create(first, "a")
		c := w.start(d, Submission(first, nil).WithResources(Dynamic(client, services)))
		_, err := client.Resource(services).Namespace("ns").Patch(t.Context(), "first", types.MergePatchType, []byte(dropLabels), metav1.PatchOptions{})
		require.NoError(t, err)
		w.release("a")
		c.requireDone()
		require.False(t, exists(client, "first"))
		require.True(t, exists(client, "second"))
	})
}

func TestOwnerWithAFinalizerReleasesItsPodsAndIsReported(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		owners := withServices(t, first)
		_, err := owners.Resource(services).Namespace("ns").Patch(t.Context(), "first", types.MergePatchType,
			[]byte(`{"metadata":{"deletionTimestamp":"2000-01-01T00:00:00Z","finalizers":["example.com/owner"]}}`), metav1.PatchOptions{})
		require.NoError(t, err)
		w.create(first, "a", unbound)
		result, err := w.deleter(Options{}).Delete(within(t, time.Minute), Job(train, nil).WithOwners(Dynamic(owners, services)))
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.Equal(t, "1 of 1 pods gone; 1 other object remains: first; 1 held by finalizer example.com/owner", result.String())
	})
}

func TestMissingRightOnAResourceNamesVerbAndResource(t *testing.T) {
	for _, verb := range []string{"list", "delete"} {
		inWorld(t, func(t *testing.T, w *world) {
			client := withServices(t, first)
			client.PrependReactor(verb, "services", func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, errForbidden })
			result, err := w.deleter(Options{}).Delete(within(t, time.Hour), Job(train, nil).WithResources(Dynamic(client, services)))
			require.ErrorContains(t, err, verb+" services")
			requireGaveUpOnADenial(t, result)
		})
	}
}

func TestAKindThatIsNotInstalledHasNoObjects(t *testing.T) {
	notFound := apierrors.NewGenericServerResponse(http.StatusNotFound, "GET", schema.GroupResource{}, "", "404 page not found", 0, true)
	for kind, installed := range map[schema.GroupVersionResource]bool{
		{Group: "example.com", Version: "v1", Resource: "trainings"}: false,
		corev1.SchemeGroupVersion.WithResource("configmaps"):         true,
	} {
		inWorld(t, func(_ *testing.T, w *world) {
			w.client.Intercept(podtest.Fail("list", kind.Resource, -1, notFound))
			c := w.start(w.deleter(Options{}), Job(train, nil).WithResources(Dynamic(w.client.Dynamic(), kind)))
			if time.Sleep(time.Second); installed {
				c.requireWaiting()
			} else {
				c.requireDone()
			}
		})
	}
}
