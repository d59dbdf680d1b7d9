package e2e_test

import (
	"os"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

func TestAnAbortWhilePodsExitZeroEndsAbortedAfterTheLastPodIsGone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.editTemplate(func(pod *corev1.Pod) { pod.Finalizers = []string{"example.com/hold"} })
	s.play(realcluster.Behavior{Exit: func(pod *corev1.Pod) (int32, bool) { return 0, terminating(pod) }})
	first := s.submit("8")
	s.waitUntilStarted(8)
	release := func(pod *corev1.Pod) {
		_, err := s.podClient().Patch(t.Context(), pod.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		require.NoError(t, err)
	}

	abort := s.jobrunner("-abort")
	pods := s.waitForPods(8, succeeded)
	for _, pod := range pods[1:] {
		release(pod)
	}
	abort.says("7 of 8 pods gone; 1 held by finalizer example.com/hold")
	s.staysIn(lifecycle.Aborting)
	release(pods[0])

	assert.Equal(t, lifecycle.Aborted, abort.exits(exitAborted).lastLine().State)
	assert.Equal(t, lifecycle.Aborted, first.exits(exitAborted).lastLine().State)
	assert.Empty(t, s.pods())
}

func TestCtrlCAbortsTheJobAndWaits(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var released atomic.Bool
	s.play(realcluster.Behavior{Frozen: func(pod *corev1.Pod) bool { return terminating(pod) && !released.Load() }})
	r := s.submit("4")
	s.waitForPods(4, running)

	require.NoError(t, r.Signal(os.Interrupt))
	s.waitForPods(4, terminating)
	s.staysIn(lifecycle.Aborting)
	require.False(t, r.Exited())
	assert.Len(t, s.requests("delete", "pods"), 4, "no pod is asked twice")
	released.Store(true)

	r.exits(exitAborted)
	assert.Empty(t, s.pods())
}

func TestSIGTERMLeavesTheJobRunningForTheNextRunner(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var finish atomic.Bool
	s.play(realcluster.Behavior{Exit: func(*corev1.Pod) (int32, bool) { return 0, finish.Load() }})
	r := s.submit("3")
	pods := s.waitForPods(3, running)
	r.shows(lifecycle.Running)

	require.NoError(t, r.Signal(syscall.SIGTERM))

	r.exits(exitTerminated)
	assert.Equal(t, lifecycle.Running, s.status().State)
	assert.Equal(t, pods, s.pods())
	finish.Store(true)
	s.jobrunner().exits(exitSucceeded)
	assert.Len(t, s.requests("create", "pods"), 3)
}

func TestAnAbortThatComesTooLateSaysSoAndKeepsTheOutcome(t *testing.T) {
	t.Parallel()
	for outcome, code := range map[lifecycle.State]int{lifecycle.Succeeded: exitSucceeded, lifecycle.Failed: exitFailed} {
		t.Run(string(outcome), func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.play(realcluster.Behavior{Exit: func(*corev1.Pod) (int32, bool) { return int32(code), true }})
			s.submit("1").exits(code)

			abort := s.jobrunner("-abort").exits(code)

			abort.says("too late")
			assert.Equal(t, outcome, abort.lastLine().State)
			assert.Len(t, s.pods(), 1)
		})
	}
}
