package conformance

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// requireDeadline checks that a pod's deadline is grace seconds after a moment between since and now.
func (s *server) requireDeadline(pod *corev1.Pod, since time.Time, grace int64) {
	s.Helper()
	require.Equal(s, &grace, pod.DeletionGracePeriodSeconds)
	require.Zero(s, pod.DeletionTimestamp.Nanosecond())
	require.WithinRange(s, pod.DeletionTimestamp.Add(-time.Duration(grace)*time.Second), since.Truncate(time.Second), time.Now())
}

func TestPodInWhichNothingRunsIsGoneAtOnce(t *testing.T) {
	onBoth(t, func(s *server) {
		s.create("unscheduled")
		s.setPhase(s.create("succeeded", bound).Name, corev1.PodSucceeded)
		s.setPhase(s.create("failed", bound).Name, corev1.PodFailed)
		w := s.watch(metav1.ListOptions{})
		for _, name := range []string{"unscheduled", "succeeded", "failed"} {
			since := time.Now()
			s.delete(name, 60)
			s.requireGone(name)
			s.requireDeadline(s.expect(w, "MODIFIED "+name), since, 0)
			s.requireDeadline(s.expect(w, "DELETED "+name), since, 0)
		}
		s.refused(metav1.StatusReasonNotFound, s.pods.Delete(s.ctx, "failed", metav1.DeleteOptions{}))
	})
}

func TestBoundPodTerminatesUntilItsDeadline(t *testing.T) {
	onBoth(t, func(s *server) {
		since := time.Now()
		s.delete(s.create("default", bound).Name)
		s.requireDeadline(s.get("default"), since, 30)
		assert.EqualValues(s, 2, s.get("default").Generation)
		s.delete(s.create("asked", bound).Name, 90)
		s.requireDeadline(s.get("asked"), since, 90)
		s.delete(s.create("negative", bound).Name, -5)
		s.requireDeadline(s.get("negative"), since, 1)
	})
}

func TestGraceZeroRemovesABoundPod(t *testing.T) {
	onBoth(t, func(s *server) {
		s.delete(s.create("asked", bound).Name, 0)
		s.requireGone("asked")
		s.delete(s.create("spec", bound, func(p *corev1.Pod) { p.Spec.TerminationGracePeriodSeconds = new(int64(0)) }).Name)
		s.requireGone("spec")
	})
}

func TestAskedGraceOverridesASpecOfZero(t *testing.T) {
	onBoth(t, func(s *server) {
		since := time.Now()
		s.delete(s.create("p", bound, func(p *corev1.Pod) { p.Spec.TerminationGracePeriodSeconds = new(int64(0)) }).Name, 1)
		s.requireDeadline(s.get("p"), since, 1)
		s.delete("p")
		s.requireDeadline(s.get("p"), since, 1)
	})
}

func TestSecondDeleteCanOnlyShortenTheGrace(t *testing.T) {
	onBoth(t, func(s *server) {
		s.delete(s.create("p", bound).Name, 600)
		first := s.get("p")
		s.delete("p")
		s.delete("p", 900)
		assert.Equal(s, first.ResourceVersion, s.get("p").ResourceVersion)
		s.delete("p", 500)
		assert.Equal(s, 100*time.Second, first.DeletionTimestamp.Sub(s.get("p").DeletionTimestamp.Time))
	})
}

func TestDeadlinesThatHavePassed(t *testing.T) {
	onBoth(t, func(s *server) {
		s.delete(s.create("overdue", bound).Name, 1)
		s.delete(s.create("shortened", bound).Name, 600)
		time.Sleep(2100 * time.Millisecond) // A real server's clock cannot be faked.
		assert.True(s, s.get("overdue").DeletionTimestamp.Time.Before(time.Now()), "only a kubelet removes it")

		since := time.Now()
		s.delete("shortened", 2)
		pod := s.get("shortened")
		assert.EqualValues(s, 1, *pod.DeletionGracePeriodSeconds)
		assert.WithinRange(s, pod.DeletionTimestamp.Time, since.Truncate(time.Second), time.Now())
	})
}

func TestPodThatFailsWhileTerminatingNeedsGraceZero(t *testing.T) {
	onBoth(t, func(s *server) {
		s.delete(s.create("p", bound).Name)
		failed := s.setPhase("p", corev1.PodFailed)
		s.delete("p")
		assert.Equal(s, failed.ResourceVersion, s.get("p").ResourceVersion)
		s.delete("p", 0)
		s.requireGone("p")
	})
}

func TestFinalizerOutlastsForce(t *testing.T) {
	onBoth(t, func(s *server) {
		since := time.Now()
		s.delete(s.create("p", bound, held).Name)
		s.delete("p", 0)
		forced := s.get("p")
		s.requireDeadline(forced, since, 0)
		s.delete("p", 0)
		assert.Equal(s, forced.ResourceVersion, s.get("p").ResourceVersion)

		w := s.watch(metav1.ListOptions{})
		s.must(s.merge("p", `{"metadata":{"finalizers":null}}`))
		s.requireGone("p")
		assert.Equal(s, []string{hold}, s.expect(w, "DELETED p").Finalizers)
	})
}

func TestFinalizersOfATerminatingPod(t *testing.T) {
	onBoth(t, func(s *server) {
		s.delete(s.create("p", bound, held).Name)
		s.must(s.merge("p", `{"metadata":{"finalizers":null}}`))
		assert.NotNil(s, s.get("p").DeletionTimestamp, "the grace period still holds it")
		_, err := s.merge("p", `{"metadata":{"finalizers":["example.com/late"]}}`)
		s.refused(metav1.StatusReasonInvalid, err)
	})
}

func TestFinalizerHoldsAConfigMap(t *testing.T) {
	onBoth(t, func(s *server) {
		s.createConfigMap(metav1.ObjectMeta{Name: "c", Finalizers: []string{hold}})
		require.NoError(s, s.configMaps.Delete(s.ctx, "c", metav1.DeleteOptions{}))
		cm, err := s.configMaps.Get(s.ctx, "c", metav1.GetOptions{})
		require.NoError(s, err)
		assert.NotNil(s, cm.DeletionTimestamp)
		cm.Finalizers = nil
		_, err = s.configMaps.Update(s.ctx, cm, metav1.UpdateOptions{})
		require.NoError(s, err)
		s.refused(metav1.StatusReasonNotFound, s.configMaps.Delete(s.ctx, "c", metav1.DeleteOptions{}))
	})
}

func TestPreconditionsGuardADelete(t *testing.T) {
	onBoth(t, func(s *server) {
		stale := s.create("p")
		pod := s.setPhase("p", corev1.PodRunning)
		try := func(p metav1.Preconditions) error {
			return s.pods.Delete(s.ctx, "p", metav1.DeleteOptions{Preconditions: &p})
		}
		s.refused(metav1.StatusReasonConflict, try(metav1.Preconditions{UID: new(types.UID("other"))}))
		s.refused(metav1.StatusReasonConflict, try(metav1.Preconditions{UID: new(types.UID(""))}))
		s.refused(metav1.StatusReasonConflict, try(metav1.Preconditions{ResourceVersion: &stale.ResourceVersion}))
		require.NoError(s, try(metav1.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion}))
		s.refused(metav1.StatusReasonNotFound, try(metav1.Preconditions{UID: &pod.UID}))
	})
}

func TestNameIsTakenUntilThePodIsGone(t *testing.T) {
	onBoth(t, func(s *server) {
		first := s.create("p", bound)
		s.delete("p")
		_, err := s.pods.Create(s.ctx, newPod("p"), metav1.CreateOptions{})
		s.refused(metav1.StatusReasonAlreadyExists, err)
		require.ErrorContains(s, err, "object is being deleted")
		s.delete("p", 0)
		assert.NotEqual(s, first.UID, s.create("p").UID)
	})
}

func TestDeleteCollection(t *testing.T) {
	onBoth(t, func(s *server) {
		s.create("a", inJob("one"))
		second := s.create("b", inJob("two"))
		s.create("c", inJob("two"))
		remove := func(selector string) {
			require.NoError(s, s.pods.DeleteCollection(s.ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: selector}))
		}
		remove("job=none")
		remove("job=one")
		assert.Equal(s, []string{"b", "c"}, names(s.list(metav1.ListOptions{})))

		err := s.pods.DeleteCollection(s.ctx, *metav1.NewPreconditionDeleteOptions(string(second.UID)), metav1.ListOptions{})
		s.refused(metav1.StatusReasonConflict, err)
		assert.Equal(s, []string{"c"}, names(s.list(metav1.ListOptions{})))

		err = s.client.CoreV1().Pods("").DeleteCollection(s.ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: "job=none"})
		s.refused(metav1.StatusReasonMethodNotAllowed, err)
		remove("")
		s.requireGone("c")
	})
}

func TestEvictionIsAGracefulDeleteWithACondition(t *testing.T) {
	onBoth(t, func(s *server) {
		s.create("p", bound)
		s.setPhase("p", corev1.PodRunning)
		eviction := &policyv1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Namespace: s.namespace, Name: "p"},
			DeleteOptions: metav1.NewPreconditionDeleteOptions("other"),
		}
		s.refused(metav1.StatusReasonConflict, s.pods.EvictV1(s.ctx, eviction))
		assert.Nil(s, s.get("p").DeletionTimestamp)

		since := time.Now()
		eviction.DeleteOptions = nil
		require.NoError(s, s.client.PolicyV1().Evictions(s.namespace).Evict(s.ctx, eviction))
		pod := s.get("p")
		s.requireDeadline(pod, since, 30)
		require.Len(s, pod.Status.Conditions, 1)
		c := pod.Status.Conditions[0]
		assert.Equal(s, "DisruptionTarget True EvictionByEvictionAPI", string(c.Type)+" "+string(c.Status)+" "+c.Reason)
	})
}
