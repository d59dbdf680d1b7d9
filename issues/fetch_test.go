package issues_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/podsteward/podsteward/issues"
)

func TestEventsAreFetchedOnlyWhereTheyCanChangeTheVerdict(t *testing.T) {
	probed := func(p *corev1.Pod) { p.Spec.Containers[0].LivenessProbe = &corev1.Probe{} }
	client := fake.NewClientset()
	var failure error
	client.PrependReactor("list", "events", func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, &corev1.EventList{Items: events(event("Killing", "", 0))}, failure
	})
	for name, c := range map[string]struct {
		member member
		want   bool
	}{
		"not seen":            {member{}, false},
		"running":             {member{Pod: running(probed)}, false},
		"succeeded":           {member{Pod: exited(0, 0)}, false},
		"just created":        {member{Pod: waiting("ContainerCreating", "", createdAtT0)}, false},
		"recorded":            {member{Pod: exited(0, 0, probed), Finished: true}, false},
		"exit 0 with a probe": {member{Pod: exited(0, 0, probed)}, true},
		"slow to start":       {member{Pod: waiting("ContainerCreating", "", func(p *corev1.Pod) { p.CreationTimestamp = at(-minute) })}, true},
		"unschedulable":       {member{Pod: pending(unschedulable(0))}, true},
	} {
		list := []member{c.member}
		require.NoError(t, issues.AddEvents(t.Context(), client.CoreV1(), list, t0.Add(sec)))
		assert.Equal(t, c.want, len(list[0].Events) > 0, name)
	}
	failure = assert.AnError
	require.ErrorIs(t, issues.AddEvents(t.Context(), client.CoreV1(), members(exited(1, 0)), t0), assert.AnError)
	require.ErrorContains(t, issues.AddEvents(t.Context(), nil, nil, t0), "client is nil")
}
