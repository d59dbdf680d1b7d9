package tracking_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

// Neither system runs here. The tests make their writes.
const (
	kueueFinalizer = "kueue.x-k8s.io/managed"
	kueueGate      = "kueue.x-k8s.io/admission"
	volcanoGate    = "scheduling.volcano.sh/queue-allocation-gate"
	lateFinalizer  = "example.com/added-later"
)

func (s *site) patchPods(patch string) {
	s.t.Helper()
	for _, pod := range s.pods() {
		_, err := s.podClient.Patch(s.t.Context(), pod.Name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{})
		require.NoError(s.t, err)
	}
}

func (s *site) lift(gate string) {
	s.t.Helper()
	s.patchPods(`{"spec": {"schedulingGates": [{"name": "` + gate + `", "$patch": "delete"}]}}`)
}

func hasExactly(finalizers, gates []string) func(*corev1.Pod) bool {
	return func(pod *corev1.Pod) bool {
		return slices.Equal(pod.Finalizers, finalizers) && slices.Equal(gatesOf(pod), gates)
	}
}

func TestOtherPartiesFinalizersAndGatesAreNeverTouched(t *testing.T) {
	t.Parallel()
	user, theirGates := prepare(t), []string{kueueGate, volcanoGate}
	// Each ending is given a job whose own gate is lifted, and its pods' other finalizers.
	for name, ending := range map[string]func(*site, grouping.Job, []string){
		"they admit the gang": func(s *site, job grouping.Job, theirs []string) {
			s.lift(kueueGate)
			s.lift(volcanoGate) // Volcano lifts its own only when no other is left.
			s.await(job, lifecycle.Running)
			s.finish.Store(true)
			assert.EqualValues(s.t, 1, s.await(job, lifecycle.Succeeded).Attempt)
			s.awaitPods(gangSize, hasExactly(theirs, nil))
		},
		"the job is aborted": func(s *site, job grouping.Job, theirs []string) {
			s.edit(job, func(spec *podsteward.Spec) { spec.Abort = true })
			s.awaitPods(gangSize, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil && hasExactly(theirs, theirGates)(pod) })
			status := s.awaitStatus(job, func(status lifecycle.Status) bool { return status.Blocked != "" })
			assert.Equal(s.t, lifecycle.Aborting, status.State)
			s.patchPods(`{"metadata": {"finalizers": null}}`)
			s.await(job, lifecycle.Aborted)
		},
		"the job is gone": func(s *site, job grouping.Job, theirs []string) {
			s.drop(job)
			s.awaitPods(gangSize, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && hasExactly(theirs, theirGates)(pod) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, pod := newSite(t, user), template()
			pod.Finalizers = []string{kueueFinalizer}
			pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: kueueGate}, {Name: volcanoGate}}
			stop := s.start(nil)
			job := s.submit("job", gang(gangSize, pod))
			s.awaitStatus(job, func(status lifecycle.Status) bool { return status.GateLifted.Len() == gangSize })
			s.awaitPods(gangSize, func(pod *corev1.Pod) bool { return len(pod.Finalizers) == 2 && slices.Equal(gatesOf(pod), theirGates) })

			// No step of the first controller is then in flight at the ending.
			stop()
			s.patchPods(`{"metadata": {"finalizers": ["` + lateFinalizer + `"]}}`)
			theirs := slices.DeleteFunc(s.pods()[0].Finalizers, func(name string) bool { return name == finalizer })
			require.ElementsMatch(t, []string{kueueFinalizer, lateFinalizer}, theirs)
			s.start(nil)
			ending(s, job, theirs)
			assert.Equal(t, gangSize, s.checkStarts(gangSize))
		})
	}
}

func TestAGatedStartLetsTheDriverRunBeforeMembersThatAreHeldBack(t *testing.T) {
	t.Parallel()
	s := newSite(t, prepare(t))
	spec := gang(3, template())
	everyPod := spec.Pod
	spec.Pod = func(ctx context.Context, member podsteward.Member) (*corev1.Pod, error) {
		if member.Index > 0 {
			return nil, podsteward.ErrNotYet
		}
		return everyPod(ctx, member)
	}
	job := s.submit("job", spec)
	s.start(nil)
	driver := s.awaitPods(1, isRunning)[0]

	s.edit(job, func(spec *podsteward.Spec) { spec.Pod = everyPod })
	assert.Equal(t, driver.UID, s.awaitPods(3, isRunning)[0].UID)
	s.finish.Store(true)
	s.await(job, lifecycle.Succeeded)
	s.awaitPods(3, isFree)
}
