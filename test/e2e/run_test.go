package e2e_test

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

func TestSixtyFourPodsSucceedWithSixtyFourCreates(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.play(realcluster.Behavior{Exit: realcluster.Succeed})

	r := s.submit("64").exits(exitSucceeded)

	assert.Len(t, s.requests("create", "pods"), 64)
	assert.Empty(t, s.requests("delete", "pods"))
	last := r.lastLine()
	assert.Equal(t, lifecycle.Succeeded, last.State)
	assert.EqualValues(t, 1, last.Attempt)
	for i, pod := range s.waitForPods(64, succeeded) {
		assert.Equal(t, i, member(pod))
		assert.Equal(t, last.Submission, pod.Labels[submissionLabel])
		assert.Equal(t, "trainer", pod.Labels["app"])
		assert.Equal(t, "busybox:1.37", pod.Spec.Containers[0].Image)
	}
}

func TestAFinishedJobIsNotRunAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.play(realcluster.Behavior{Exit: realcluster.Succeed})
	first := s.submit("2").exits(exitSucceeded)

	second := s.submit("2").exits(exitSucceeded)

	assert.Equal(t, []stateLine{first.lastLine()}, second.lines())
	assert.Len(t, s.requests("create", "pods"), 2)
}

func TestTwoRunnersOfOneJobShareItsPods(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.play(realcluster.Behavior{Exit: realcluster.Succeed})

	one, other := s.submit("16"), s.submit("16")

	assert.Equal(t, one.exits(exitSucceeded).lastLine(), other.exits(exitSucceeded).lastLine())
	assert.Equal(t, 16, s.history.podsCreated())
}

func TestAResubmitWaitsForTheLastPodOfTheEarlierSubmission(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var released atomic.Bool
	s.play(realcluster.Behavior{
		Exit:   s.exitFromAttempt(2),
		Frozen: func(pod *corev1.Pod) bool { return terminating(pod) && member(pod) == 0 && !released.Load() },
	})
	first := s.submit("8")
	old := s.waitForPods(8, running)[0]

	second := s.jobrunner("-resubmit")
	s.waitForPods(1, terminating)
	s.staysIn(lifecycle.Restarting)
	require.Equal(t, 8, s.history.podsCreated())
	released.Store(true)

	last := second.exits(exitSucceeded).lastLine()
	first.exits(exitSucceeded)
	assert.EqualValues(t, 2, last.Attempt)
	assert.NotEqual(t, old.Labels[submissionLabel], last.Submission)
	assert.Equal(t, 16, s.history.podsCreated())
	assert.Zero(t, s.status().Retries)
}

func TestAResubmitReopensAFailedJobWithItsStoredTemplate(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.play(realcluster.Behavior{Exit: func(pod *corev1.Pod) (int32, bool) {
		attempt := s.history.attemptOf(pod)
		return 2 - attempt, attempt > 0
	}})
	s.submit("1").exits(exitFailed)
	require.Len(t, s.pods(), 1, "the failed pod stays for its logs")

	s.jobrunner("-resubmit").exits(exitSucceeded)

	assert.Equal(t, "trainer", s.waitForPods(1, succeeded)[0].Labels["app"])
	assert.EqualValues(t, 2, s.status().Run)
}

func TestAJobOfTheSameNameElsewhereIsUntouched(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	otherNamespace, otherProject := newSite(t), *s
	otherProject.project = "speech"
	s.play(realcluster.Behavior{})
	otherNamespace.play(realcluster.Behavior{})

	type state struct {
		pods   []*corev1.Pod
		record *corev1.ConfigMap
	}
	before := map[*site]state{}
	for _, other := range []*site{otherNamespace, &otherProject} {
		r := other.submit("2")
		pods := other.waitUntilStarted(2)
		r.Kill()
		before[other] = state{pods, other.record()}
	}

	first := s.submit("2")
	s.waitUntilStarted(2)
	first.Kill() // A second creator's pod could land after the abort.
	s.jobrunner("-resubmit")
	s.waitForState(lifecycle.Running, 2)
	s.jobrunner("-abort").exits(exitAborted)

	assert.Empty(t, s.pods())
	for other, want := range before {
		assert.Equal(t, want, state{other.pods(), other.record()})
	}
}
