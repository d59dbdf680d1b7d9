//go:build realnode

package node

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/internal/test/recorded"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

func TestAnAbortWhosePodsExit0EndsAbortedOnceTheyAreGone(t *testing.T) {
	t.Parallel()
	j := newJob(t, "abort", recorded.Settings{Members: 2})
	runner := j.jobrunner("-f", j.manifest(podRunning(exits0OnTerm)))
	pods := []*corev1.Pod{j.awaitReady(0), j.awaitReady(1)}

	j.recorder.noteAbort()
	require.NoError(t, runner.Signal(os.Interrupt))
	require.Equal(t, exitAborted, runner.Wait(t, patience))
	for _, pod := range pods {
		assert.True(t, j.isGone(pod))
		assert.Equal(t, corev1.PodSucceeded, j.awaitGone(pod).Status.Phase)
	}
}

func TestADeletedPodThatExits0CostsOneRetry(t *testing.T) {
	t.Parallel()
	j := newJob(t, "deletion", recorded.Settings{Retries: 1})
	c := j.run(thenSucceeds(podRunning(exits0OnTerm)))
	pod := j.awaitReady(0)

	j.deletePod(pod)
	c.retriesFor(issues.KindDeletedByOthers, issues.BlameUnknown)
	assert.Equal(t, corev1.PodSucceeded, j.awaitGone(pod).Status.Phase)
}

func TestAnEvictedPodThatExits0CostsOneRetry(t *testing.T) {
	t.Parallel()
	j := newJob(t, "api-eviction", recorded.Settings{Retries: 1})
	c := j.run(thenSucceeds(podRunning(exits0OnTerm)))
	pod := j.awaitReady(0)

	j.recorder.noteDeletion(pod)
	require.NoError(t, j.pods.EvictV1(t.Context(), &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}}))
	c.retriesFor(issues.KindDisrupted, issues.BlameInfrastructure)
	assert.Equal(t, corev1.PodSucceeded, j.awaitGone(pod).Status.Phase)
}

// deletedByKubelet reports whether the kubelet's final delete has erased when the deletion began.
func deletedByKubelet(pod *corev1.Pod) bool {
	return terminating(pod) && *pod.DeletionGracePeriodSeconds == 0
}

func TestAPodThatIsDeletedUnderAFinalizerAndThenExits0IsNoSuccess(t *testing.T) {
	t.Parallel()
	j := newJob(t, "deleted-then-exited", recorded.Settings{})
	pod := podRunning(exits0OnTerm)
	pod.Finalizers = []string{finalizer}
	c := j.run(always(pod))

	j.deletePod(j.awaitReady(0))
	pod = j.awaitPod(1, 0, "has only its finalizer left", deletedByKubelet)
	assert.Equal(t, corev1.PodSucceeded, pod.Status.Phase)
	assert.Equal(t, []triageRow{{issues.ActionRetry, issues.KindDeletedByOthers, issues.BlameUnknown}}, j.triage())
	j.removeFinalizers(pod)
	c.failsFor(issues.KindDeletedByOthers, issues.BlameUnknown)
	j.awaitGone(pod)
}

func TestAPodThatExits0AndIsThenDeletedUnderAFinalizerIsASuccess(t *testing.T) {
	t.Parallel()
	j := newJob(t, "exited-then-deleted", recorded.Settings{})
	pod := podRunning(`sleep 3; ` + succeeds)
	pod.Finalizers = []string{finalizer}
	j.run(always(pod)).ends(lifecycle.Succeeded, 1)

	time.Sleep(moment) // The kubelet has its last word on the pod, so the deletion is later for all to see.
	j.deletePod(j.kept(1, 0, corev1.PodSucceeded))
	j.awaitPod(1, 0, "is deleted", terminating)
	assert.Equal(t, []triageRow{{Action: issues.ActionNone}}, j.triage())
}
