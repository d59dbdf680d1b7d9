package podstate_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/internal/kube/podstate"
)

// deleted marks the pod as a delete call at t0+d does.
func deleted(pod *corev1.Pod, d time.Duration, grace int64) *corev1.Pod {
	pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = &metav1.Time{Time: t0.Add(d + time.Duration(grace)*time.Second)}, &grace
	return pod
}

func watch(t *testing.T, states ...*corev1.Pod) (pod *corev1.Pod) {
	t.Helper()
	for _, state := range states {
		original := state.DeepCopy()
		pod = podstate.WithHistory(pod, state)
		assert.Equal(t, original, state, "the informer's object is read-only")
	}
	assert.Same(t, pod, podstate.WithHistory(pod, pod), "nothing new costs no copy")
	return pod
}

func TestSeenOrder(t *testing.T) {
	const unseen, exitedFirst, deletedFirst = podstate.OrderUnseen, podstate.ExitedFirst, podstate.DeletedFirst
	last := func() *corev1.Pod {
		return with(deleted(podOf(exits(0), exits(0)), time.Minute, 0), func(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded })
	}
	for name, tc := range map[string]struct {
		states []*corev1.Pod
		a, b   podstate.Order
	}{
		"not deleted":            {[]*corev1.Pod{podOf(runs, runs), podOf(exits(0), exits(0))}, unseen, unseen},
		"only the last state":    {[]*corev1.Pod{last()}, unseen, unseen},
		"a gap in the watch":     {[]*corev1.Pod{podOf(runs, runs), last()}, unseen, unseen},
		"exited, then deleted":   {[]*corev1.Pod{podOf(exits(0), exits(0)), last(), last()}, exitedFirst, exitedFirst},
		"deleted, then exited":   {[]*corev1.Pod{deleted(podOf(runs, runs), 0, 30), deleted(podOf(exits(0), runs), 0, 30), last()}, deletedFirst, deletedFirst},
		"one on each side":       {[]*corev1.Pod{podOf(exits(0), runs), deleted(podOf(exits(0), runs), 0, 30), last()}, exitedFirst, deletedFirst},
		"another pod had exited": {[]*corev1.Pod{with(podOf(exits(0), exits(0)), func(p *corev1.Pod) { p.UID = "earlier" }), last()}, unseen, unseen},
		"it would have restarted": {[]*corev1.Pod{
			with(podOf(exits(1), exits(0)), func(p *corev1.Pod) { p.Spec.RestartPolicy = corev1.RestartPolicyOnFailure }), last()}, unseen, exitedFirst},
	} {
		pod := watch(t, tc.states...)
		assert.Equal(t, []podstate.Order{tc.a, tc.b}, []podstate.Order{podstate.SeenOrder(pod, "a"), podstate.SeenOrder(pod, "b")}, name)
	}
}

func TestTheStartOfADeletionOutlastsTheKubeletsFinalDelete(t *testing.T) {
	began, seen := podstate.DeletionBegan(watch(t, deleted(podOf(runs), 0, 30), deleted(podOf(runs), time.Second, 5), deleted(podOf(exits(0)), time.Minute, 0)))
	assert.True(t, seen)
	assert.Equal(t, t0, began)
	_, seen = podstate.DeletionBegan(watch(t, podOf(runs), deleted(podOf(exits(0)), time.Minute, 0)))
	assert.False(t, seen)
}

func TestFirstRefusal(t *testing.T) {
	state := func(generation int64, reason string, d time.Duration) *corev1.Pod {
		return &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Generation: generation, ManagedFields: []metav1.ManagedFieldsEntry{{Subresource: "status", Time: &metav1.Time{Time: t0.Add(d)}}}},
			Status:     corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: reason}}},
		}
	}
	const gated, refused = corev1.PodReasonSchedulingGated, corev1.PodReasonUnschedulable
	assert.Equal(t, t0, podstate.FirstRefusal(watch(t, state(2, refused, 0), state(2, refused, time.Hour))))
	assert.Equal(t, t0, podstate.FirstRefusal(watch(t, state(0, gated, -time.Hour), state(0, refused, 0), state(0, refused, time.Hour))))
	assert.Zero(t, podstate.FirstRefusal(watch(t, state(1, gated, 0), state(2, gated, 0))), "no scheduler has written")
	assert.Empty(t, watch(t, state(1, refused, 0), state(1, refused, time.Hour)).Annotations, "a pod that was never gated costs no copy")
}
