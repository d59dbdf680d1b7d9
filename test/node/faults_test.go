//go:build realnode

package node

// These tests act on the whole node, so they are not parallel.

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/test/recorded"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

// processes returns the IDs of the job's shells in the guest, oldest first.
func (j *job) processes() []string {
	// The brackets keep grep from finding itself.
	ids, err := node.Run("grep -ls '" + strings.Replace(j.key.Namespace, "-", "[-]", 1) + "' /proc/[0-9]*/cmdline | cut -d/ -f3 | sort -n")
	require.NoError(j.t, err)
	return strings.Fields(ids)
}

// restoreNode undoes a fault when the test ends, however that is.
func restoreNode(t *testing.T, undo func() error) {
	t.Cleanup(func() {
		assert.NoError(t, undo())
		assert.NoError(t, node.AwaitReady())
	})
}

func TestAKubeletRestartCostsNoRetryAndAGracePeriodOf0WaitsForIt(t *testing.T) {
	needsGuest(t)
	restoreNode(t, node.StartKubelet)
	finishing, aborted := newJob(t, "kubelet-restart", recorded.Settings{Retries: 1}), newJob(t, "grace-period-0", recorded.Settings{})
	noGrace := podRunning(ignoresTerm)
	noGrace.Spec.TerminationGracePeriodSeconds = new(int64(0))
	finisher, aborter := finishing.run(always(podRunning(exits0OnTerm))), aborted.run(always(noGrace))
	finishing.awaitReady(0)
	pod := aborted.awaitReady(0)
	shells := finishing.processes()
	require.NotEmpty(t, shells)

	require.NoError(t, node.StopKubelet())
	_, err := node.Run("kill -USR1 " + shells[0])
	require.NoError(t, err)
	aborter.abort()
	aborted.awaitPod(1, 0, "is deleted", terminating)
	time.Sleep(moment)
	assert.NotEmpty(t, aborted.processes(), "nothing has stopped the process")
	assert.False(t, aborted.isGone(pod), "the pod waits for its kubelet")
	assert.Equal(t, lifecycle.Aborting, aborter.latest().State)

	require.NoError(t, node.StartKubelet())
	aborter.ends(lifecycle.Aborted, 1)
	assert.Empty(t, aborted.processes(), "Aborted means that the process has ended")
	assert.Empty(t, aborter.forcedPods())
	finisher.ends(lifecycle.Succeeded, 1)
	assert.Equal(t, "ready\n", finishing.log(finishing.kept(1, 0, corev1.PodSucceeded), "main"))
}

func TestAFrozenNodeHoldsTheRetryBackUnlessForceIsOptedInTo(t *testing.T) {
	needsGuest(t)
	restoreNode(t, node.Thaw)
	settings := recorded.Settings{Retries: 1, Grace: 5 * time.Second}
	patient := newJob(t, "frozen-node", settings)
	settings.ForceAfter = 5 * time.Second
	forcing := newJob(t, "frozen-node-forced", settings)
	pod := podRunning(exits0OnTerm)
	pod.Spec.TerminationGracePeriodSeconds = new(int64(2))
	waiter, forcer := patient.run(thenSucceeds(pod)), forcing.run(thenSucceeds(pod))
	stuck, forced := patient.awaitReady(0), forcing.awaitReady(0)

	require.NoError(t, node.Freeze())
	forcer.await("starts its second attempt", func(status lifecycle.Status) bool { return status.Attempt == 2 })
	assert.Equal(t, []string{forced.Name}, forcer.forcedPods())
	status := waiter.await("says what blocks its restart", func(status lifecycle.Status) bool {
		return status.State == lifecycle.Restarting && status.Blocked != ""
	})
	assert.EqualValues(t, 1, status.Attempt)
	assert.Contains(t, status.Blocked, "kubelet")
	assert.False(t, patient.isGone(stuck))

	require.NoError(t, node.Thaw())
	waiter.retriesFor(issues.KindNodeLost, issues.BlameInfrastructure)
	forcer.retriesFor(issues.KindNodeLost, issues.BlameInfrastructure)
	assert.Empty(t, waiter.forcedPods())
}

func TestARebootIsNotTheUsersFault(t *testing.T) {
	needsGuest(t)
	restoreNode(t, node.StartKubelet)
	j := newJob(t, "reboot", recorded.Settings{})
	c := j.run(always(podRunning(exits0OnTerm)))
	j.awaitReady(0)

	require.NoError(t, node.Reset())
	c.failsFor(issues.KindDisrupted, issues.BlameInfrastructure)
	j.awaitPod(1, 0, "finishes", podstate.Finished)
}

func TestExit0AfterAMemoryEvictionIsNoSuccess(t *testing.T) {
	needsGuest(t)
	restoreNode(t, node.FreeMemory)
	j := newJob(t, "memory-eviction", recorded.Settings{})
	c := j.run(always(podRunning(exits0OnTerm)))
	j.awaitReady(0)

	require.NoError(t, node.FillMemory())
	c.failsFor(issues.KindDisrupted, issues.BlameInfrastructure)
	j.awaitPod(1, 0, "finishes", podstate.Finished)
	assert.Equal(t, []triageRow{{issues.ActionRetry, issues.KindDisrupted, issues.BlameInfrastructure}}, j.triage())
}
