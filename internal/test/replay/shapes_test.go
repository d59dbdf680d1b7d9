package replay

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/test/recorded"
)

// A kubelet's runs differ. If a new recording lacks one of these states, the replay
// would pass without meeting it: record that history again.
func TestTheHistoriesHoldTheStatesThatMislead(t *testing.T) {
	exitedEarly := func(pod *corev1.Pod) bool {
		return !podstate.Finished(pod) && !podstate.LastExit(pod).IsZero() && pod.DeletionTimestamp == nil
	}
	succeeded := func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodSucceeded && pod.Status.Reason == "" }
	exitLost := func(pod *corev1.Pod) bool { return podstate.Finished(pod) && podstate.LastExit(pod).IsZero() }
	deletionErased := func(pod *corev1.Pod) bool {
		return succeeded(pod) && pod.DeletionTimestamp != nil && *pod.DeletionGracePeriodSeconds == 0
	}
	for name, shape := range map[string]func(*corev1.Pod) bool{
		"success":             exitedEarly,
		"failure":             exitedEarly,
		"init-failure":        exitedEarly,
		"crash-loop":          exitedEarly,
		"reboot":              exitedEarly,
		"liveness-probe":      succeeded,
		"post-start-hook":     succeeded,
		"memory-eviction":     succeeded,
		"kubelet-preemption":  succeeded,
		"storage-eviction":    exitLost,
		"abort":               deletionErased,
		"deleted-then-exited": deletionErased,
		"exited-then-deleted": deletionErased,
	} {
		history, err := recorded.Load(name)
		require.NoError(t, err)
		assert.True(t, slices.ContainsFunc(history.Steps, func(step recorded.Step) bool { return step.Pod != nil && shape(step.Pod) }), name)
	}
}
