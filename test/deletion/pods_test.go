package deletion_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

func TestNewPodUnderTheNameEndsTheWaitAndIsUntouched(t *testing.T) {
	eachSource(t, deletion.Options{}, func(t *testing.T, s *scene, d *deletion.Deleter) {
		old := s.create("a")
		c := s.start(d, deletion.Pods(old))
		c.reaches("0 of 1 pods gone", "1 within the grace period")
		s.release(old)
		s.create("a")
		c.done()

		result, err := d.Request(t.Context(), []*corev1.Pod{old})
		require.NoError(t, err)
		require.True(t, result.Done(), "the server's answer to a stale UID means gone")
		require.Nil(t, s.list()[0].DeletionTimestamp)
	})
}

func TestPodThatLosesItsLabelsIsNotGone(t *testing.T) {
	eachSource(t, deletion.Options{}, func(_ *testing.T, s *scene, d *deletion.Deleter) {
		a := s.create("a")
		c := s.start(d, deletion.Job(s.job, nil))
		c.reaches("0 of 1 pods gone", "1 within the grace period")
		s.patch("a", dropLabels)
		c.staysWaiting()
		s.release(a)
		c.done()
	})
}

func TestFinalizerHoldsAPodWithOrWithoutItsLabels(t *testing.T) {
	eachSource(t, deletion.Options{}, func(_ *testing.T, s *scene, d *deletion.Deleter) {
		a, b := s.create("a"), s.create("b", held)
		c := s.start(d, deletion.Job(s.job, nil))
		c.reaches("0 of 2 pods gone", "2 within the grace period", "1 held by finalizer example.com/hold")
		s.release(a, b)
		c.reaches("1 of 2 pods gone", "1 held by finalizer example.com/hold")
		s.patch("b", dropLabels) // its event is the same as for a true deletion
		c.staysWaiting()
		s.patch("b", dropFinalizers)
		c.done()
	})
}

func TestFailedPodOnADeadNodeIsForcedOnlyByOptIn(t *testing.T) {
	eachSource(t, deletion.Options{ForceAfter: new(time.Second)}, func(t *testing.T, s *scene, forceful *deletion.Deleter) {
		pod := s.create("a", func(pod *corev1.Pod) { pod.Spec.TerminationGracePeriodSeconds = new(int64(1)) })
		patient := s.start(s.deleter(s.Client, deletion.Options{}), deletion.Job(s.job, nil))
		patient.reaches("0 of 1 pods gone", "1 overdue, waiting for the kubelet of node node (if it is down for good, delete the Node or taint it out-of-service)")
		require.NoError(t, s.Kubelet().Exit(t.Context(), pod, 1))
		patient.staysWaiting()
		deadline := s.list()[0].DeletionTimestamp

		require.Equal(t, []string{"a"}, s.start(forceful, deletion.Job(s.job, nil)).done().Forced)
		require.GreaterOrEqual(t, time.Since(deadline.Time), time.Second)
		require.Empty(t, patient.done().Forced)
		require.Empty(t, s.list())
	})
}

func TestStoppedDoesNotWaitForAFinalizer(t *testing.T) {
	eachSource(t, deletion.Options{Until: deletion.Stopped}, func(t *testing.T, s *scene, d *deletion.Deleter) {
		running := s.create("running", held)
		s.create("unbound", held, func(pod *corev1.Pod) { pod.Spec.NodeName = "" })
		c := s.start(d, deletion.Job(s.job, nil))
		c.reaches("1 of 2 pods gone or stopped", "1 within the grace period", "1 held by finalizer example.com/hold")
		require.NoError(t, s.Kubelet().Exit(t.Context(), running, 143))
		c.done()
		require.Len(t, s.list(), 2)
	})
}

func TestWaitSurvivesAnOutageAndARestart(t *testing.T) {
	// A server of its own, since a restart sends the controller manager into a long backoff.
	s := newScene(t, realcluster.Own(t, realcluster.Options{}))
	proxy := s.Proxy(t, s.Access)
	a, b, unlabelled := s.create("a"), s.create("b"), s.create("c")
	c := s.start(s.deleter(proxy.Client, deletion.Options{Recheck: time.Hour}), deletion.Job(s.job, nil))
	c.reaches("0 of 3 pods gone", "3 within the grace period")

	proxy.SetDown(true)
	s.release(a)
	s.patch("c", dropLabels)
	c.staysWaiting()
	proxy.SetDown(false)
	c.reaches("1 of 3 pods gone", "2 within the grace period")

	require.NoError(t, s.RestartAPIServer())
	s.release(b)
	c.reaches("2 of 3 pods gone", "1 within the grace period")
	s.release(unlabelled)
	c.done()
}

func TestMissingRightFailsAtOnceAndNamesVerbAndResource(t *testing.T) {
	verbs := []string{"get", "list", "watch", "delete"}
	for i, missing := range verbs {
		t.Run(missing, func(t *testing.T) {
			s := newScene(t, realcluster.Shared())
			user := s.User(t, s.job.Namespace, rbacv1.PolicyRule{
				APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: slices.Concat(verbs[:i], verbs[i+1:]),
			})
			a, b := s.create("a"), s.create("b")
			s.patch("b", dropLabels)
			c := s.start(s.deleter(user.Client, deletion.Options{}), deletion.Pods(a, b))
			<-c.returned
			require.True(t, apierrors.IsForbidden(c.err), c.err)
			require.ErrorContains(t, c.err, missing+" pods")
			require.NotContains(t, c.err.Error(), "deadline exceeded")
			require.Len(t, c.result.Remaining, 2)
		})
	}
}
