//go:build realnode

package node

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/internal/test/recorded"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

func TestAJobSucceedsAndEveryLogIsReadableAMinuteLater(t *testing.T) {
	t.Parallel()
	j := newJob(t, "success", recorded.Settings{Members: 3})
	manifest := j.manifest(podRunning(`sleep 3; ` + succeeds))
	runner := j.jobrunner("-f", manifest)
	require.Equal(t, exitSucceeded, runner.Wait(t, patience))
	assert.Contains(t, runner.Stdout(), "Succeeded  attempt 1")

	time.Sleep(time.Minute)
	require.Equal(t, exitSucceeded, j.jobrunner("-f", manifest).Wait(t, patience), "a second start finds the outcome")
	for member := range 3 {
		assert.Equal(t, fmt.Sprintf("member %d is done\n", member), j.log(j.kept(1, member, corev1.PodSucceeded), "main"))
	}
	assert.Equal(t, slices.Repeat([]triageRow{{Action: issues.ActionNone}}, 3), j.triage())
}

func TestAFailedPodKeepsItsLogAndItsPeerIsKilledWhenTheGracePeriodEnds(t *testing.T) {
	t.Parallel()
	j := newJob(t, "failure", recorded.Settings{Members: 2, Grace: 20 * time.Second})
	stubborn := podRunning(ignoresTerm)
	stubborn.Spec.TerminationGracePeriodSeconds = new(int64(5))
	c := j.run(func(member podsteward.Member) *corev1.Pod {
		return []*corev1.Pod{podRunning(`echo loading; sleep 5; echo "no such file: weights.bin" >&2; exit 3`), stubborn}[member.Index]
	})

	evidence := c.failsFor(issues.KindFailed, issues.BlameUser)
	assert.Equal(t, []issues.LogTail{{Container: "main", Lines: []string{"loading", "no such file: weights.bin"}}}, evidence.Logs)
	peer := j.awaitPod(1, 1, "is deleted", terminating)
	assert.True(t, j.isGone(peer), "the outcome waits for the peer")
	killed := exit(j.awaitGone(peer))
	require.NotNil(t, killed)
	assert.EqualValues(t, 137, killed.ExitCode)
	assert.Contains(t, j.log(j.kept(1, 0, corev1.PodFailed), "main"), "weights.bin")
	assert.Equal(t, []triageRow{{issues.ActionFail, issues.KindFailed, issues.BlameUser}}, j.triage())
}

func TestAnOOMKillIsTheUsersFault(t *testing.T) {
	t.Parallel()
	j := newJob(t, "out-of-memory", recorded.Settings{Retries: 1})
	// The pause lets the runtime subscribe to the container's OOM events.
	pod := podRunning(`echo allocating; sleep 10; tail /dev/zero`)
	pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("48Mi")}
	runner := j.jobrunner("-f", j.manifest(pod))

	require.Equal(t, exitFailed, runner.Wait(t, patience))
	assert.Contains(t, runner.Stdout(), "Failed     attempt 1")
	assert.Contains(t, runner.Stderr(), string(issues.KindOutOfMemory))
	assert.Contains(t, j.log(j.kept(1, 0, corev1.PodFailed), "main"), "allocating")
	assert.Equal(t, []triageRow{{issues.ActionFail, issues.KindOutOfMemory, issues.BlameUser}}, j.triage())
}

func TestASidecarThatIsKilledAfterTheMainContainerSpoilsNoSuccess(t *testing.T) {
	t.Parallel()
	j := newJob(t, "sidecar", recorded.Settings{})
	pod := podRunning(`sleep 3; ` + succeeds)
	pod.Spec.TerminationGracePeriodSeconds = new(int64(5))
	pod.Spec.InitContainers = []corev1.Container{container("setup", "echo prepared"), container("proxy", ignoresTerm)}
	pod.Spec.InitContainers[1].RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	j.run(always(pod)).ends(lifecycle.Succeeded, 1)

	pod = j.kept(1, 0, corev1.PodSucceeded)
	for container, want := range map[string]string{"setup": "prepared\n", "proxy": "ready\n", "main": "member 0 is done\n"} {
		assert.Equal(t, want, j.log(pod, container))
	}
	assert.Equal(t, []triageRow{{Action: issues.ActionNone}}, j.triage())
}

func TestAFailedInitContainerKeepsItsLog(t *testing.T) {
	t.Parallel()
	j := newJob(t, "init-failure", recorded.Settings{Retries: 1})
	pod := podRunning(succeeds)
	pod.Spec.InitContainers = []corev1.Container{container("setup", "sleep 3; echo no schema; exit 2")}

	evidence := j.run(always(pod)).failsFor(issues.KindFailed, issues.BlameUser)
	assert.Equal(t, []issues.LogTail{{Container: "setup", Lines: []string{"no schema"}}}, evidence.Logs)
	assert.Equal(t, "no schema\n", j.log(j.kept(1, 0, corev1.PodFailed), "setup"))
}

func TestACrashLoopFailsTheJobWithItsLogAsEvidence(t *testing.T) {
	t.Parallel()
	j := newJob(t, "crash-loop", recorded.Settings{Retries: 1, CrashLoopRestarts: 3})
	pod := podRunning("echo panic; exit 1")
	pod.Spec.RestartPolicy = corev1.RestartPolicyOnFailure

	evidence := j.run(always(pod)).failsFor(issues.KindCrashLoop, issues.BlameUser)
	require.NotEmpty(t, evidence.Logs)
	assert.Equal(t, []string{"panic"}, evidence.Logs[0].Lines)
	j.awaitGone(j.awaitPod(1, 0, "is deleted", terminating))
}
