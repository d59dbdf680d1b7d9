package e2e_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

// newSiteWithPatch returns a site whose user has the two documented Roles.
func newSiteWithPatch(t *testing.T) *site {
	s := newSite(t)
	s.user = s.cluster.User(t, s.namespace, slices.Concat(documentedRights(t), rightsIn(t, "role-patch.yaml"))...)
	return s
}

func hasNoFinalizer(pod *corev1.Pod) bool { return len(pod.Finalizers) == 0 }

func TestReplaceGivesOneMemberANewPodUntilItsBudgetIsSpent(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.user = s.cluster.User(t, s.namespace, documentedRights(t)...)
	s.play(realcluster.Behavior{})
	r := s.submit("3", "-replace", "-retries", "1")
	before := s.waitUntilStarted(3)

	s.preempt(before[1])

	after := s.waitForPods(3, func(pod *corev1.Pod) bool { return running(pod) && pod.UID != before[1].UID })
	assert.Equal(t, []*corev1.Pod{before[0], before[2]}, []*corev1.Pod{after[0], after[2]})
	assert.Equal(t, before[1].Name+"-1", after[1].Name)
	r.says(before[1].Name)
	assert.Contains(t, s.savedEvidence(), string(before[1].UID))

	s.preempt(after[1])

	assert.EqualValues(t, 1, r.exits(exitFailed).lastLine().Attempt)
	assert.Equal(t, 4, s.history.podsCreated())
}

func TestATrackedResultSurvivesItsPodsDeletionWhileTheRunnerIsDown(t *testing.T) {
	t.Parallel()
	s := newSiteWithPatch(t)
	s.play(realcluster.Behavior{})
	r := s.submit("2", "-track")
	pods := s.waitUntilStarted(2)
	r.Kill()
	for _, pod := range pods {
		require.NoError(t, s.cluster.Kubelet().UpdateStatus(t.Context(), pod, func(status *corev1.PodStatus) {
			status.ObservedGeneration = pod.Generation
		}))
		require.NoError(t, s.cluster.Kubelet().Exit(t.Context(), pod, 0))
	}
	require.NoError(t, s.podClient().Delete(t.Context(), pods[0].Name, metav1.DeleteOptions{}))
	require.Len(t, s.pods(), 2)

	assert.EqualValues(t, 1, s.jobrunner("-track").exits(exitSucceeded).lastLine().Attempt)

	left := s.pods()
	require.Len(t, left, 1)
	assert.Empty(t, left[0].Finalizers)
	assert.Equal(t, 2, s.history.podsCreated())
}

func TestTrackedPodsAreReleasedWhenTheFlagOrTheConfigMapGoes(t *testing.T) {
	t.Parallel()
	for name, remove := range map[string]func(*site, runner){
		"flag": func(s *site, r runner) {
			r.Kill()
			s.jobrunner()
		},
		"ConfigMap": func(s *site, r runner) {
			require.NoError(s.t, s.configMapClient().Delete(s.t.Context(), s.record().Name, metav1.DeleteOptions{}))
			r.exits(exitError).says("not found")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSiteWithPatch(t)
			s.play(realcluster.Behavior{})
			r := s.submit("2", "-track")
			require.False(t, slices.ContainsFunc(s.waitUntilStarted(2), hasNoFinalizer))

			remove(s, r)

			s.waitForPods(2, hasNoFinalizer)
		})
	}
}

func TestNoGateIsLiftedBeforeEveryMemberHasAPod(t *testing.T) {
	t.Parallel()
	const size = 8
	s := newSiteWithPatch(t)
	s.play(realcluster.Behavior{Exit: realcluster.Succeed})

	s.submit("8", "-gate", "-track").exits(exitSucceeded)

	created := 0
	for _, c := range s.history.upToNow() {
		if pod, ok := c.object.(*corev1.Pod); ok && c.kind == watch.Added {
			created++
			assert.NotEmpty(t, pod.Spec.SchedulingGates)
		} else if ok && len(pod.Spec.SchedulingGates) == 0 {
			require.Equal(t, size, created)
		}
	}
	assert.Equal(t, size, created)
	s.waitForPods(size, hasNoFinalizer)
}

func TestAMissingRightToPatchIsFoundBeforeAnyPodIsHeld(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"-track", "-gate"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.user = s.cluster.User(t, s.namespace, documentedRights(t)...)
			const complaint = `cannot patch resource "pods"`

			s.submit("2", flag).exits(exitError).says(complaint)

			assert.Contains(t, s.status().Blocked, complaint)
			assert.Equal(t, lifecycle.Pending, s.status().State)
			assert.Zero(t, s.history.podsCreated())
		})
	}
}
