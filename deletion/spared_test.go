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
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

func TestAGracePeriodOf0IsLeftToTheKubelet(t *testing.T) {
	eachSource(t, Options{}, func(t *testing.T, w *world, d *Deleter) {
		w.create(first, "a", func(pod *corev1.Pod) { pod.Spec.TerminationGracePeriodSeconds = ptr.To[int64](0) })
		c := w.start(d, Job(train, nil))
		time.Sleep(10 * time.Minute)
		c.requireWaiting()
		require.EqualValues(t, 1, *w.get("a").DeletionGracePeriodSeconds)
		w.release("a")
		require.Empty(t, c.requireDone().Forced)
	})
}

func TestAForcedDeleteWithNoClearAnswerIsReported(t *testing.T) {
	for _, code := range []int{http.StatusRequestTimeout, http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable} {
		inWorld(t, func(t *testing.T, w *world) {
			w.create(first, "a")
			require.NoError(t, w.admin.Delete(t.Context(), "a", metav1.DeleteOptions{}))
			time.Sleep(time.Hour)
			w.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
				require.NoError(t, next())
				return apierrors.NewGenericServerResponse(code, r.Verb, corev1.Resource("pods"), r.Name, "", 0, true)
			})
			result, err := w.deleter(Options{ForceAfter: ptr.To(time.Minute)}).Request(t.Context(), []*corev1.Pod{w.get("a")})
			require.Error(t, err)
			require.Equal(t, []string{"a"}, result.Forced, "after a %d", code)
		})
	}
}

func TestResourcesAndOwnersLeaveOutTheJobsRecord(t *testing.T) {
	for name, with := range map[string]func(Target, ...Resource) Target{"resources": Target.WithResources, "owners": Target.WithOwners} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				store, err := lifecycle.NewConfigMapStore(w.cluster.CoreV1(), lifecycle.ConfigMapOptions{})
				require.NoError(t, err)
				guard, err := lifecycle.NewGuard(store, lifecycle.GuardOptions{})
				require.NoError(t, err)
				record, err := guard.Apply(t.Context(), train, lifecycle.Abort{})
				require.NoError(t, err)
				configMaps, hosts := w.cluster.CoreV1().ConfigMaps("ns"), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "hosts"}}
				require.NoError(t, grouping.Scheme{}.Stamp(hosts, grouping.Submission{Job: train}, ""))
				_, err = configMaps.Create(t.Context(), hosts, metav1.CreateOptions{})
				require.NoError(t, err)

				kind := Dynamic(w.client.Dynamic(), corev1.SchemeGroupVersion.WithResource("configmaps"))
				_, err = w.deleter(Options{}).Delete(within(t, time.Minute), with(Job(train, nil), kind))
				require.NoError(t, err)
				_, err = configMaps.Get(t.Context(), "hosts", metav1.GetOptions{})
				require.True(t, apierrors.IsNotFound(err), "%v", err)
				kept, err := store.Get(t.Context(), train)
				require.NoError(t, err)
				require.Equal(t, record.Status, kept.Status)
			})
		})
	}
}

func TestAForcedDeleteThatAGatewaySendsTwiceIsReported(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create(first, "a")
		require.NoError(t, w.admin.Delete(t.Context(), "a", metav1.DeleteOptions{}))
		time.Sleep(time.Hour)
		w.client.Intercept(func(_ context.Context, _ podtest.Request, next func() error) error {
			require.NoError(t, next())
			return next()
		})
		result, err := w.deleter(Options{ForceAfter: ptr.To(time.Minute)}).Request(t.Context(), []*corev1.Pod{w.get("a")})
		require.NoError(t, err)
		require.Equal(t, []string{"a"}, result.Forced)
	})
}
