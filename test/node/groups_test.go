//go:build realnode

package node

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/internal/test/recorded"
	"github.com/podsteward/podsteward/lifecycle"
)

func groupRunning(group podsteward.Group, script string) podsteward.Group {
	group.Template.Spec = podRunning(script).Spec
	return group
}

// awaitMember returns the member's running pod, once it has one that is not old.
func (j *job) awaitMember(group string, index int, old types.UID) (found *corev1.Pod) {
	waitUntil(j.t, fmt.Sprint(group, " ", index, " runs"), func() bool {
		list, err := j.pods.List(j.t.Context(), metav1.ListOptions{LabelSelector: fmt.Sprintf("podsteward.dev/group=%s,podsteward.dev/member=%d", group, index)})
		require.NoError(j.t, err)
		require.LessOrEqual(j.t, len(list.Items), 1, "the member has two pods")
		if len(list.Items) == 1 {
			found = &list.Items[0]
		}
		return found != nil && found.UID != old && found.Status.Phase != corev1.PodPending
	})
	return found
}

func TestAGroupStartsAfterAnotherAndOneSliceRestartsWhileTheOthersContainersKeepRunning(t *testing.T) {
	t.Parallel()
	j := newUnrecordedJob(t, "groups", recorded.Settings{})
	c := j.runSpec(podsteward.Spec{Groups: []podsteward.Group{
		groupRunning(podsteward.Group{Name: "fetch", Size: 1}, `sleep 5; echo "$PODSTEWARD_GROUP $PODSTEWARD_INDEX"`),
		groupRunning(podsteward.Group{Name: "worker", Size: 4, Slice: 2, AfterSucceeded: []string{"fetch"}}, exits0OnTerm),
	}})
	var workers [4]*corev1.Pod
	for i := range workers {
		workers[i] = j.awaitMember("worker", i, "")
	}
	fetch := j.awaitMember("fetch", 0, "")
	require.Equal(t, corev1.PodSucceeded, fetch.Status.Phase)
	assert.Equal(t, "fetch 0\n", j.log(fetch, "main"))
	assert.False(t, workers[0].CreationTimestamp.Add(moment).Before(exit(fetch).FinishedAt.Time), "a worker was created before the fetch had ended")

	j.deletePod(workers[3])
	for _, i := range []int{2, 3} {
		j.awaitMember("worker", i, workers[i].UID)
		assert.True(t, j.isGone(workers[2]) && j.isGone(workers[3]), "the slice ran again beside its old pods")
	}
	for i, before := range workers[:2] {
		after := j.awaitMember("worker", i, "")
		assert.Nil(t, after.DeletionTimestamp)
		assert.NotNil(t, after.Status.ContainerStatuses[0].State.Running)
		assert.Equal(t, before.Status.ContainerStatuses[0].ContainerID, after.Status.ContainerStatuses[0].ContainerID)
	}
	c.abort()
	assert.EqualValues(t, 1, c.ends(lifecycle.Aborted, 1).Totals.Failures)
	assert.Len(t, j.recorder.snapshot().Pods(), 7)
}
