package conformance

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const before, after = "example.com/before", "example.com/after"

var dryRun = []string{metav1.DryRunAll}

func gatedBy(names ...string) option {
	return func(pod *corev1.Pod) {
		for _, name := range names {
			pod.Spec.SchedulingGates = append(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: name})
		}
	}
}

func (s *server) strategic(name, patch string, dryRun ...string) (*corev1.Pod, error) {
	return s.pods.Patch(s.ctx, name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{DryRun: dryRun})
}

func release(uid types.UID) string {
	return fmt.Sprintf(`{"metadata":{"uid":%q,"$deleteFromPrimitiveList/finalizers":[%q]}}`, uid, hold)
}

func lift(uid types.UID, gate string) string {
	return fmt.Sprintf(`{"metadata":{"uid":%q},"spec":{"schedulingGates":[{"name":%q,"$patch":"delete"}]}}`, uid, gate)
}

func (s *server) bind(name string) error {
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: name}, Target: corev1.ObjectReference{Name: "node-1"}}
	return s.pods.Bind(s.ctx, binding, metav1.CreateOptions{})
}

func TestOneFinalizerIsReleasedByUID(t *testing.T) {
	onBoth(t, func(s *server) {
		pod := s.create("p", func(p *corev1.Pod) { p.Finalizers = []string{before, hold, after} })
		_, err := s.strategic("p", release("other"))
		s.refused(metav1.StatusReasonInvalid, err)
		require.ErrorContains(s, err, "metadata.uid")
		_, err = s.strategic("missing", release(pod.UID))
		s.refused(metav1.StatusReasonNotFound, err)
		assert.Equal(s, pod.ResourceVersion, s.get("p").ResourceVersion)

		released := s.must(s.strategic("p", release(pod.UID)))
		assert.Equal(s, []string{before, after}, released.Finalizers)
		assert.EqualValues(s, 1, released.Generation)
		assert.Equal(s, released.ResourceVersion, s.must(s.strategic("p", release(pod.UID))).ResourceVersion)

		bare := s.create("bare")
		assert.Equal(s, bare.ResourceVersion, s.must(s.strategic("bare", release(bare.UID))).ResourceVersion)
	})
}

func TestReleaseAfterTheKubeletsDeleteRemovesThePod(t *testing.T) {
	onBoth(t, func(s *server) {
		uid := s.create("p", bound, held).UID
		s.delete("p", 600)
		s.setPhase("p", corev1.PodSucceeded)
		since := time.Now()
		require.NoError(s, s.pods.Delete(s.ctx, "p", metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &uid}}))
		stored := s.get("p")
		s.requireDeadline(stored, since, 0)
		assert.EqualValues(s, 2, stored.Generation)

		w := s.watch(metav1.ListOptions{})
		assert.Empty(s, s.must(s.strategic("p", release(uid), dryRun...)).Finalizers)
		assert.Equal(s, stored, s.get("p"))
		answer := s.must(s.strategic("p", release(uid)))
		assert.Equal(s, stored.ResourceVersion, answer.ResourceVersion)
		assert.Empty(s, answer.Finalizers)
		s.requireGone("p")
		last := s.expect(w, "DELETED p")
		assert.Equal(s, []string{hold}, last.Finalizers)
		assert.NotEqual(s, stored.ResourceVersion, last.ResourceVersion)
	})
}

func TestFinalizerHoldsAFinishedPodWithGraceZero(t *testing.T) {
	onBoth(t, func(s *server) {
		s.create("p", bound, held)
		s.must(s.merge("p", `{"status":{"phase":"Succeeded","observedGeneration":1}}`, "status"))
		since := time.Now()
		s.delete("p")
		pod := s.get("p")
		s.requireDeadline(pod, since, 0)
		assert.EqualValues(s, 2, pod.Generation)
		assert.EqualValues(s, 1, pod.Status.ObservedGeneration)
		pod = s.must(s.merge("p", `{"status":{"observedGeneration":null}}`, "status"))
		assert.EqualValues(s, 1, pod.Status.ObservedGeneration, "a writer that does not know the field cannot clear it")
	})
}

func TestOneGateIsLiftedByUID(t *testing.T) {
	onBoth(t, func(s *server) {
		pod := s.create("p", gatedBy(before, hold))
		_, err := s.strategic("p", lift("other", hold))
		s.refused(metav1.StatusReasonInvalid, err)
		assert.Len(s, s.must(s.strategic("p", lift(pod.UID, hold), dryRun...)).Spec.SchedulingGates, 1)
		assert.Equal(s, pod.ResourceVersion, s.get("p").ResourceVersion)

		lifted := s.must(s.strategic("p", lift(pod.UID, hold)))
		assert.Equal(s, []corev1.PodSchedulingGate{{Name: before}}, lifted.Spec.SchedulingGates)
		assert.EqualValues(s, 2, lifted.Generation)
		assert.Equal(s, lifted.ResourceVersion, s.must(s.strategic("p", lift(pod.UID, hold))).ResourceVersion)
		s.refused(metav1.StatusReasonConflict, s.bind("p"))
		s.must(s.merge("p", `{"spec":{"nodeSelector":{"zone":"a"}}}`))

		lifted = s.must(s.strategic("p", lift(pod.UID, before)))
		assert.Empty(s, lifted.Spec.SchedulingGates)
		assert.Equal(s, pod.Status.Conditions, lifted.Status.Conditions, "SchedulingGated stays until a scheduler writes")
		assert.Equal(s, lifted.ResourceVersion, s.must(s.strategic("p", lift(pod.UID, before))).ResourceVersion)
		for _, patch := range []string{`{"spec":{"nodeSelector":{"rack":"b"}}}`, `{"spec":{"schedulingGates":[{"name":"example.com/late"}]}}`} {
			_, err = s.merge("p", patch)
			s.refused(metav1.StatusReasonInvalid, err)
		}

		require.NoError(s, s.bind("p"))
		pod = s.get("p")
		assert.Equal(s, lifted.Generation, pod.Generation)
		assert.Equal(s, corev1.ConditionTrue, pod.Status.Conditions[0].Status)
		assert.Empty(s, pod.Status.Conditions[0].Reason)
	})
}

func TestInvalidGatesAreRefused(t *testing.T) {
	onBoth(t, func(s *server) {
		for _, pod := range []*corev1.Pod{newPod("bound", gatedBy(hold), bound), newPod("twice", gatedBy(hold, hold)), newPod("name", gatedBy("a b"))} {
			_, err := s.pods.Create(s.ctx, pod, metav1.CreateOptions{})
			s.refused(metav1.StatusReasonInvalid, err)
		}
	})
}

func TestGatedPodGoesAtOnceOrIsNeverBound(t *testing.T) {
	onBoth(t, func(s *server) {
		s.delete(s.create("free", gatedBy(hold)).Name, 600)
		s.requireGone("free")

		since, pod := time.Now(), s.create("held", gatedBy(hold), held)
		s.delete("held", 600)
		s.requireDeadline(s.must(s.strategic("held", lift(pod.UID, hold))), since, 0)
		s.refused(metav1.StatusReasonConflict, s.bind("held"))
	})
}

func TestDryRunAnswersAsTheWriteWould(t *testing.T) {
	onBoth(t, func(s *server) {
		pod := s.must(s.pods.Create(s.ctx, newPod("p"), metav1.CreateOptions{DryRun: dryRun}))
		assert.NotEmpty(s, pod.UID)
		assert.Empty(s, pod.ResourceVersion)
		_, err := s.strategic("p", `{}`, dryRun...)
		s.refused(metav1.StatusReasonNotFound, err)

		pod = s.create("p", held)
		_, err = s.pods.Create(s.ctx, newPod("p"), metav1.CreateOptions{DryRun: dryRun})
		s.refused(metav1.StatusReasonAlreadyExists, err)
		_, err = s.strategic("p", release("other"), dryRun...)
		s.refused(metav1.StatusReasonInvalid, err)
		assert.Equal(s, pod.ResourceVersion, s.must(s.strategic("p", release(pod.UID), dryRun...)).ResourceVersion)
		assert.Equal(s, []string{hold}, s.get("p").Finalizers)
	})
}
