//go:build realnode

package node

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/test/recorded"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

// These jobs are not recorded: their pods go through nothing that the others' do not.

func TestALaunchedJobIsDecidedByItsDriverAndItsExecutorGoesWithIt(t *testing.T) {
	t.Parallel()
	j := newUnrecordedJob(t, "launched", recorded.Settings{})
	driver, executor := podRunning(`sleep 15; `+succeeds), podRunning(exits0OnTerm)
	driver.Name, executor.Name = "driver", "executor"
	var launches atomic.Int32
	c := j.runSpec(podsteward.Spec{Members: 1, LaunchTimeout: patience, Launch: func(ctx context.Context, submission grouping.Submission) error {
		launches.Add(1)
		for member, pod := range map[string]*corev1.Pod{"0": driver.DeepCopy(), "executor": executor.DeepCopy()} {
			if err := (grouping.Scheme{}).Stamp(pod, submission, member); err != nil {
				return err
			}
			if _, err := j.pods.Create(ctx, pod, metav1.CreateOptions{}); err != nil {
				return err
			}
		}
		return nil
	}})

	c.ends(lifecycle.Succeeded, 1)
	assert.EqualValues(t, 1, launches.Load())
	assert.Equal(t, "member 0 is done\n", j.log(j.kept(1, 0, corev1.PodSucceeded), "main"))
	left, err := j.pods.List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	assert.Len(t, left.Items, 1, "the executor is gone")
	assert.Len(t, j.recorder.snapshot().Pods(), 2)
}

func TestOneMemberIsReplacedWhileItsPeersContainersKeepRunning(t *testing.T) {
	t.Parallel()
	j := newUnrecordedJob(t, "replacement", recorded.Settings{Members: 3, Retries: 1})
	spec := j.spec(always(podRunning(exits0OnTerm)))
	spec.OnIssue = func(podsteward.Member, issues.Issue) podsteward.Response { return podsteward.ReplacePod }
	c := j.runSpec(spec)
	peers, lost := []*corev1.Pod{j.awaitReady(0), j.awaitReady(2)}, j.awaitReady(1)

	j.deletePod(lost)
	waitUntil(t, "the replacement runs", func() bool {
		require.True(t, c.latest().State.Active(), "%+v", c.latest())
		pod, err := j.pods.Get(t.Context(), lost.Name+"-1", metav1.GetOptions{})
		require.True(t, err != nil || j.isGone(lost), "the member has two pods")
		return err == nil && pod.Status.Phase == corev1.PodRunning
	})
	c.blamed(issues.KindDeletedByOthers, issues.BlameUnknown)
	assert.EqualValues(t, 1, c.latest().Attempt)
	for _, before := range peers {
		after, err := j.pods.Get(t.Context(), before.Name, metav1.GetOptions{})
		require.NoError(t, err)
		assert.Nil(t, after.DeletionTimestamp)
		assert.NotNil(t, after.Status.ContainerStatuses[0].State.Running)
		assert.Equal(t, before.Status.ContainerStatuses[0].ContainerID, after.Status.ContainerStatuses[0].ContainerID)
	}

	c.abort()
	c.ends(lifecycle.Aborted, 1)
	assert.Len(t, j.recorder.snapshot().Pods(), 4)
}

func TestATrackedResultSurvivesItsPodsDeletionWhileTheControllerIsDown(t *testing.T) {
	t.Parallel()
	j := newUnrecordedJob(t, "tracked", recorded.Settings{Retries: 1})
	spec := j.spec(always(podRunning(`sleep 10; ` + succeeds)))
	spec.TrackPods = true
	c := j.runSpec(spec)
	c.await("records its pod", func(status lifecycle.Status) bool { return status.Created != "" })
	c.Stop()

	pod := j.kept(1, 0, corev1.PodSucceeded)
	time.Sleep(moment) // The kubelet has its last word on the pod.
	j.deletePod(pod)
	require.False(t, j.isGone(pod), "the finalizer holds the pod")
	stored, err := c.Steward.Status(t.Context(), j.key)
	require.NoError(t, err)
	require.True(t, stored.State.Active() && stored.Finished == "", "the result is not recorded yet: %+v", stored)

	j.runSpec(spec).ends(lifecycle.Succeeded, 1)
	j.awaitGone(pod)
	assert.Len(t, j.recorder.snapshot().Pods(), 1)
}
