package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

// preempt makes the writes that the scheduler makes.
func (s *site) preempt(pod *corev1.Pod) {
	require.NoError(s.t, s.cluster.Kubelet().UpdateStatus(s.t.Context(), pod, func(status *corev1.PodStatus) {
		status.Conditions = append(status.Conditions, corev1.PodCondition{
			Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue,
			Reason: corev1.PodReasonPreemptionByScheduler, LastTransitionTime: metav1.Now(),
		})
	}))
	require.NoError(s.t, s.podClient().Delete(s.t.Context(), pod.Name, metav1.DeleteOptions{}))
}

// exitOne ends those of the pods that are still there with exit code 1.
func (s *site) exitOne(pods ...*corev1.Pod) {
	for _, pod := range pods {
		if err := s.cluster.Kubelet().Exit(s.t.Context(), pod, 1); !apierrors.IsNotFound(err) {
			require.NoError(s.t, err)
		}
	}
}

// assertOneRetry checks that a job which has ended was restarted once, because of the given pod.
func (s *site) assertOneRetry(cause *corev1.Pod, reason string) {
	s.t.Helper()
	decision := s.history.entered(lifecycle.Restarting)
	assert.Equal(s.t, cause.Name, decision.Pod)
	assert.Equal(s.t, reason, decision.Reason)
	status := s.status()
	assert.EqualValues(s.t, 2, status.Attempt)
	assert.Equal(s.t, lifecycle.Retries{Infrastructure: 1}, status.Retries)
	assert.Contains(s.t, s.savedEvidence(), string(cause.UID))
}

func TestAPreemptedPodWhosePeersThenFailCostsOneRetry(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(s *site, victim *corev1.Pod, peers []*corev1.Pod){
		"preemption seen first": func(s *site, victim *corev1.Pod, peers []*corev1.Pod) {
			s.preempt(victim)
			s.exitOne(peers...)
		},
		"peers seen first": func(s *site, victim *corev1.Pod, peers []*corev1.Pod) {
			s.exitOne(peers...)
			s.staysIn(lifecycle.Running)
			s.preempt(victim)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.play(realcluster.Behavior{Exit: s.exitFromAttempt(2)})
			r := s.submit("8")
			pods := s.waitForPods(8, running)
			r.shows(lifecycle.Running)

			fault(s, pods[7], pods[:7])

			r.exits(exitSucceeded).says(pods[7].Name)
			s.assertOneRetry(pods[7], "Disrupted")
			assert.Equal(t, 16, s.history.podsCreated())
		})
	}
}

func TestAPreemptionWithNoRetryLeftFailsTheJob(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.play(realcluster.Behavior{})
	r := s.submit("2", "-retries", "0")
	pods := s.waitForPods(2, running)

	s.preempt(pods[0])

	assert.EqualValues(t, 1, r.exits(exitFailed).lastLine().Attempt)
	assert.Equal(t, pods[0].Name, s.status().Pod)
}

func TestABadImageNameFailsTheJobAtOnceWithEvidence(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.editTemplate(func(pod *corev1.Pod) { pod.Spec.Containers[0].Image = "Busy::Box" })
	s.play(realcluster.Behavior{Waiting: func(*corev1.Pod) *corev1.ContainerStateWaiting {
		return &corev1.ContainerStateWaiting{Reason: "InvalidImageName", Message: `cannot parse image name "Busy::Box"`}
	}})

	r := s.submit("4").exits(exitFailed)

	r.says("Busy::Box")
	r.says(s.evidence)
	assert.EqualValues(t, 1, r.lastLine().Attempt)
	assert.Empty(t, s.pods(), "no Pending pod is left")
	evidence := s.savedEvidence()
	assert.Contains(t, evidence, s.status().Pod)
	assert.Contains(t, evidence, "InvalidImageName")
	assert.NotContains(t, evidence, "not-for-the-evidence")
}

func TestAPodOnADeadNodeIsForcedOnlyByOptIn(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.editTemplate(func(pod *corev1.Pod) { pod.Spec.TerminationGracePeriodSeconds = new(int64(1)) })
	s.play(realcluster.Behavior{Frozen: func(pod *corev1.Pod) bool { return terminating(pod) && member(pod) == 0 }})
	first := s.submit("3")
	s.waitUntilStarted(3)
	first.Kill()

	patient := s.jobrunner("-abort")
	patient.says("2 of 3 pods gone")
	s.staysIn(lifecycle.Aborting)
	stuck := s.waitForPods(1, terminating)[0]
	require.True(t, stuck.DeletionTimestamp.Before(new(metav1.Now())), "the pod is past its deadline")
	require.False(t, patient.Exited())

	s.jobrunner("-abort", "-force-after", "1s").exits(exitAborted).says("force")

	patient.exits(exitAborted)
	assert.Empty(t, s.pods())
}
