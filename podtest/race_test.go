package podtest_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/podtest"
)

// A controller aborts a running pod, and the pod completes while the delete is on its way.
func TestAbortRacesCompletion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster, err := podtest.New(podtest.Options{})
		require.NoError(t, err)
		pods := cluster.CoreV1().Pods("default")
		_, err = pods.Create(t.Context(), newPod("worker"), metav1.CreateOptions{})
		require.NoError(t, err)
		require.NoError(t, cluster.Play("default", "worker", podtest.Script{After: time.Hour}))
		go func() { _ = cluster.Run(t.Context()) }()
		succeeded, err := pods.Watch(t.Context(), metav1.ListOptions{FieldSelector: "status.phase=Succeeded"})
		require.NoError(t, err)

		cluster.Intercept(func(_ context.Context, _ podtest.Request, next func() error) error {
			time.Sleep(2 * time.Hour)
			return next()
		})
		require.NoError(t, pods.Delete(t.Context(), "worker", metav1.DeleteOptions{}))

		pod := (<-succeeded.ResultChan()).Object.(*corev1.Pod)
		require.Nil(t, pod.DeletionTimestamp, "the pod succeeded before the abort reached it")
	})
}
