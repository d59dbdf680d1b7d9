//go:build realnode

package node

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/test/recorded"
)

// startingPods limits how many pods start at once. With more, an emulated kubelet misses its own timeouts.
var startingPods = semaphore.NewWeighted(3)

// job is one job in a namespace of its own.
type job struct {
	t        *testing.T
	key      grouping.Job
	settings recorded.Settings
	pods     typedcorev1.PodInterface
	recorder *recorder
	// letOthersStart gives up the job's room among the starting pods.
	letOthersStart func()
}

// newJob returns once the node has room to start the job's pods. name is also that of its history.
func newJob(t *testing.T, name string, settings recorded.Settings) *job {
	j := newUnrecordedJob(t, name, settings)
	t.Cleanup(func() {
		if *record && !t.Failed() {
			assert.NoError(t, j.recorder.save(context.Background()))
		}
	})
	return j
}

func newUnrecordedJob(t *testing.T, name string, settings recorded.Settings) *job {
	settings.Members = max(settings.Members, 1)
	require.NoError(t, startingPods.Acquire(t.Context(), int64(settings.Members)))
	release := sync.OnceFunc(func() { startingPods.Release(int64(settings.Members)) })
	t.Cleanup(release)

	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "podsteward-test-"}}
	namespace, err := client.CoreV1().Namespaces().Create(t.Context(), namespace, metav1.CreateOptions{})
	require.NoError(t, err)
	j := &job{
		t: t, settings: settings, pods: client.CoreV1().Pods(namespace.Name), letOthersStart: release,
		key: grouping.Job{Namespace: namespace.Name, Project: "default", Name: name},
	}
	t.Cleanup(j.deleteNamespace)
	empty, err := j.pods.List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	j.recorder = startRecorder(t, namespace.Name, empty.ResourceVersion, recorded.History{Name: name, Settings: settings})
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("history of %s:\n%s", name, j.recorder)
		}
	})

	go func() {
		defer release()
		_ = wait.PollUntilContextCancel(t.Context(), tick, false, func(context.Context) (bool, error) {
			pods := j.recorder.snapshot().Pods()
			return len(slices.DeleteFunc(pods, func(pod *recorded.Pod) bool { return !started(pod.Last()) })) >= settings.Members, nil
		})
	}()
	return j
}

func (j *job) deleteNamespace() {
	ctx := context.Background()
	require.NoError(j.t, client.CoreV1().Namespaces().Delete(ctx, j.key.Namespace, metav1.DeleteOptions{}))
	list, err := j.pods.List(ctx, metav1.ListOptions{})
	require.NoError(j.t, err)
	for _, pod := range list.Items {
		if len(pod.Finalizers) > 0 {
			j.removeFinalizers(&pod)
		}
	}
}

func (j *job) removeFinalizers(pod *corev1.Pod) {
	_, err := j.pods.Patch(context.Background(), pod.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
	if !apierrors.IsNotFound(err) {
		require.NoError(j.t, err)
	}
}

// awaitPod returns the first state of a member's pod in which it is as wanted.
func (j *job) awaitPod(attempt, member int, what string, wanted func(*corev1.Pod) bool) (found *corev1.Pod) {
	j.t.Helper()
	waitUntil(j.t, "a pod "+what, func() bool {
		for _, pod := range j.recorder.snapshot().Pods() {
			if pod.Attempt != attempt || pod.Member != strconv.Itoa(member) {
				continue
			}
			for _, step := range pod.States {
				if found = step.Pod; wanted(found) {
					return true
				}
				require.False(j.t, step.Gone, "%s went before it %s", found.Name, what)
			}
		}
		return false
	})
	return found
}

// awaitReady returns a member's first pod once its script has set its traps.
func (j *job) awaitReady(member int) *corev1.Pod {
	j.t.Helper()
	pod := j.awaitPod(1, member, "starts", func(pod *corev1.Pod) bool { return pod.Status.Phase != corev1.PodPending })
	require.Equal(j.t, corev1.PodRunning, pod.Status.Phase)
	waitUntil(j.t, pod.Name+" prints ready", func() bool {
		log, err := j.pods.GetLogs(pod.Name, &corev1.PodLogOptions{Container: "main"}).DoRaw(j.t.Context())
		return err == nil && strings.Contains(string(log), "ready")
	})
	return pod
}

// awaitGone returns the state in which a pod was removed.
func (j *job) awaitGone(pod *corev1.Pod) (last *corev1.Pod) {
	j.t.Helper()
	waitUntil(j.t, pod.Name+" is gone", func() bool {
		for _, step := range j.recorder.snapshot().Steps {
			if step.Gone && step.Pod.UID == pod.UID {
				last = step.Pod
			}
		}
		return last != nil
	})
	return last
}

// isGone asks the API server.
func (j *job) isGone(pod *corev1.Pod) bool {
	j.t.Helper()
	live, err := j.pods.Get(j.t.Context(), pod.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return true
	}
	require.NoError(j.t, err)
	return live.UID != pod.UID
}

// kept requires that a member's pod has its final phase and is not being deleted, and returns it.
func (j *job) kept(attempt, member int, phase corev1.PodPhase) *corev1.Pod {
	j.t.Helper()
	pod, err := j.pods.Get(j.t.Context(), j.awaitPod(attempt, member, "finishes", podstate.Finished).Name, metav1.GetOptions{})
	require.NoError(j.t, err, "a finished pod stays")
	require.Nil(j.t, pod.DeletionTimestamp, "a finished pod stays")
	require.Equal(j.t, phase, pod.Status.Phase)
	return pod
}

func (j *job) log(pod *corev1.Pod, container string) string {
	j.t.Helper()
	log, err := j.pods.GetLogs(pod.Name, &corev1.PodLogOptions{Container: container}).DoRaw(j.t.Context())
	require.NoError(j.t, err, "read the log of %s", pod.Name)
	return string(log)
}

// deletePod deletes a pod as a user would.
func (j *job) deletePod(pod *corev1.Pod) {
	j.t.Helper()
	j.recorder.noteDeletion(pod)
	require.NoError(j.t, j.pods.Delete(j.t.Context(), pod.Name, metav1.DeleteOptions{}))
}

// moment is how long a test watches for something that must not happen.
const moment = 10 * time.Second
