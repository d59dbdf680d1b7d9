package spark

import (
	"maps"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/test/internal/realcluster"
)

func TestAnApplicationWithAStandInForSparkSubmit(t *testing.T) {
	t.Setenv("KUBECTL", kubectl(t))
	f := newFixture(t, "testdata/spark-submit")
	f.runToCompletion()
	f.deleteApplication()
}

// runToCompletion takes one application through a failed submit, a failed executor,
// an adoption and a rerun. They share it since a real submit takes many seconds.
func (f *fixture) runToCompletion() {
	t, ctx := f.t, f.t.Context()
	var released atomic.Bool
	f.cluster.Kubelet().Play(t, f.namespace, realcluster.Behavior{Frozen: func(pod *corev1.Pod) bool {
		return pod.Name == "pi-exec-2" && pod.DeletionTimestamp != nil && !released.Load()
	}})
	showsExecutors := func(want map[string]string) {
		f.waitUntil("the executors are shown", func() bool { return maps.Equal(want, f.status().ExecutorState) })
	}

	t.Log("Nothing is submitted while the CRD has no place for the record.")
	controller := f.startController()
	f.waitUntil("the controller complains", func() bool { return strings.Contains(controller.Stderr(), "schema is incomplete") })
	require.Zero(t, f.podCreates())

	t.Log("A submit fails, since the driver's name is taken, and is retried.")
	squatter := f.createPod(driverName, nil)
	f.patchCRD()
	failed := f.waitForState("PENDING_RERUN")
	assert.Contains(t, failed.ApplicationState.ErrorMessage, "already exists")
	require.Nil(t, f.driver().DeletionTimestamp, "that pod is not the application's")
	require.NoError(t, f.cluster.Kubelet().FinishDeletion(ctx, squatter))
	first := f.waitUntilSubmitted()
	assert.NotEqual(t, failed.SubmissionID, first.SubmissionID)
	assert.Equal(t, driverName, first.DriverInfo.PodName)
	assert.Subset(t, f.driver().Labels, map[string]string{
		"sparkoperator.k8s.io/app-name": appName, submissionLabel: first.SubmissionID,
		"sparkoperator.k8s.io/launched-by-spark-operator": "true", "spark-role": "driver",
	})

	t.Log("An executor that fails is shown, and decides nothing.")
	executor := f.createExecutor(first.SubmissionID, 1)
	f.createExecutor(first.SubmissionID, 2)
	showsExecutors(map[string]string{"pi-exec-1": "RUNNING", "pi-exec-2": "RUNNING"})
	require.NoError(t, f.cluster.Kubelet().Exit(ctx, executor, 1))
	showsExecutors(map[string]string{"pi-exec-1": "FAILED", "pi-exec-2": "RUNNING"})

	t.Log("With only the Spark operator's fields in its status, the application is adopted.")
	controller.Kill()
	f.patch(`{"metadata":{"finalizers":null}}`)
	f.patch(`{"status":{"lifecycle":null,"executorState":null,"driverInfo":{"webUIPort":4040}}}`, "status")
	pods, creates := f.listPods(), f.podCreates()
	f.startController()
	showsExecutors(map[string]string{"pi-exec-1": "FAILED", "pi-exec-2": "RUNNING"})
	adopted := f.status()
	assert.Equal(t, "Adopted", adopted.Lifecycle.PodOrigin)
	assert.Equal(t, "RUNNING", adopted.ApplicationState.State)
	assert.Equal(t, first.SubmissionID, adopted.SubmissionID)
	assert.Equal(t, 4040, adopted.DriverInfo.WebUIPort)
	assert.Equal(t, pods, f.listPods())

	t.Log("A rerun waits for the last executor of the old run.")
	f.patch(`{"spec":{"arguments":["200"]}}`)
	f.waitUntil("one pod is left", func() bool { return len(f.listPods()) == 1 })
	time.Sleep(2 * time.Second)
	waiting := f.status()
	require.Equal(t, "PENDING_RERUN", waiting.ApplicationState.State)
	require.Equal(t, first.SubmissionID, waiting.SubmissionID)
	require.Equal(t, creates, f.podCreates())
	released.Store(true)
	second := f.waitUntilSubmitted()
	assert.NotEqual(t, first.SubmissionID, second.SubmissionID)
	assert.Equal(t, second.SubmissionID, f.driver().Labels[submissionLabel])
	assert.Equal(t, creates+1, f.podCreates())

	t.Log("The driver's exit completes the application, and its executor is removed.")
	f.createExecutor(second.SubmissionID, 3)
	showsExecutors(map[string]string{"pi-exec-3": "RUNNING"})
	require.NoError(t, f.cluster.Kubelet().Exit(ctx, f.driver(), 0))
	assert.NotZero(t, f.waitForState("COMPLETED").TerminationTime)
	assert.Equal(t, corev1.PodSucceeded, f.driver().Status.Phase)
	assert.Len(t, f.listPods(), 1)
}

func (f *fixture) deleteApplication() {
	require.NoError(f.t, f.apps.Delete(f.t.Context(), appName, metav1.DeleteOptions{}))
	f.waitUntil("the application is gone", func() bool {
		_, err := f.apps.Get(f.t.Context(), appName, metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
	assert.Empty(f.t, f.listPods())
}
