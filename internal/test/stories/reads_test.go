package stories

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// throttleReads fails every nth read of a pod, as a client's rate limiter does
// when a step has used up its time.
func throttleReads(n int64) podtest.Interceptor {
	var reads atomic.Int64
	return func(_ context.Context, r podtest.Request, next func() error) error {
		if r.Verb == "get" && r.Resource == "pods" && reads.Add(1)%n == 0 {
			return errors.New("client rate limiter Wait returned an error: rate: Wait(n=1) would exceed context deadline")
		}
		return next()
	}
}

func TestATeardownEndsThoughNoStepGetsThroughItsReads(t *testing.T) {
	inWorld(t, 100, func(t *testing.T, w *world) {
		w.start()
		w.client.Intercept(throttleReads(20))
		w.abort()
		assert.Equal(t, lifecycle.Aborted, w.after(5*time.Minute).State)
	})
}

func TestVanishedPodsAreNoticedThoughNoStepGetsThroughItsReads(t *testing.T) {
	inWorld(t, 100, func(t *testing.T, w *world) {
		w.spec.MaxRetries = &lifecycle.Retries{}
		w.start()
		w.stop()
		require.NoError(t, w.cluster.CoreV1().Pods(job.Namespace).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
		w.after(time.Minute)
		w.client.Intercept(throttleReads(20))
		w.start()
		status := w.after(5 * time.Minute)
		assert.Equal(t, lifecycle.Failed, status.State)
		assert.Equal(t, "Vanished", status.Reason)
	})
}

func TestAPodThatCannotBeReadHoldsBackTheOutcomeAndNoDelete(t *testing.T) {
	inWorld(t, 3, func(t *testing.T, w *world) {
		w.start()
		w.stop() // an informer that saw the pod go would be proof enough
		w.client.Intercept(podtest.Fail("get", "pods", -1, apierrors.NewInternalError(errors.New("etcd is down"))))
		w.remove(0)
		w.after(time.Minute)
		w.start()
		w.abort()
		status := w.after(time.Minute)
		assert.Empty(t, w.pods())
		assert.Equal(t, lifecycle.Aborting, status.State)
		assert.Contains(t, status.Blocked, "etcd is down")
	})
}

func TestAProxysNotFoundIsNotAVanishedPod(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.start()
		w.after(time.Minute)
		noRoute := apierrors.NewGenericServerResponse(http.StatusNotFound, "get", corev1.Resource("pods"), w.podName(0), "default backend", 0, true)
		w.client.Intercept(podtest.Fail("get", "pods", -1, noRoute))
		w.patch(0, `{"metadata":{"labels":null}}`)
		assert.Zero(t, w.after(time.Minute).Retries)
		w.abort()
		assert.Equal(t, lifecycle.Aborting, w.after(time.Minute).State)
	})
}
