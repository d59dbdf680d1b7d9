//go:build realnode

package node

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/test/recorded"
	"github.com/podsteward/podsteward/issues"
)

func failsItsProbe() *corev1.Pod {
	pod := podRunning(exits0OnTerm)
	pod.Spec.Containers[0].LivenessProbe = &corev1.Probe{
		ProbeHandler:        corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(9)}}, // Nothing listens.
		InitialDelaySeconds: 10, PeriodSeconds: 2, FailureThreshold: 1,
	}
	return pod
}

func TestExit0AfterAFailedLivenessProbeIsNoSuccess(t *testing.T) {
	t.Parallel()
	j := newJob(t, "liveness-probe", recorded.Settings{Retries: 1})
	c := j.run(always(failsItsProbe()))
	j.kept(1, 0, corev1.PodSucceeded)
	c.failsFor(issues.KindFailed, issues.BlameUser)
	assert.Equal(t, []triageRow{{issues.ActionFail, issues.KindFailed, issues.BlameUser}}, j.triage())
}

func TestExit0AfterAFailedPostStartHookIsNoSuccess(t *testing.T) {
	t.Parallel()
	j := newJob(t, "post-start-hook", recorded.Settings{Retries: 1})
	pod := podRunning(exits0OnTerm)
	pod.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{
		PostStart: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"sh", "-c", "sleep 3; exit 1"}}},
	}
	c := j.run(always(pod))
	j.kept(1, 0, corev1.PodSucceeded)
	c.failsFor(issues.KindFailed, issues.BlameUser)
}

func TestAnEvictionForThePodsOwnStorageLimitIsTheUsersFault(t *testing.T) {
	t.Parallel()
	j := newJob(t, "storage-eviction", recorded.Settings{Retries: 1})
	pod := podRunning(`sleep 5; dd if=/dev/zero of=/scratch/data bs=1M count=4; ` + exits0OnTerm)
	pod.Spec.TerminationGracePeriodSeconds = new(int64(2))
	pod.Spec.Volumes = []corev1.Volume{{
		Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{SizeLimit: new(resource.MustParse("1Mi"))}},
	}}
	pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "scratch", MountPath: "/scratch"}}

	j.run(always(pod)).failsFor(issues.KindStorageExceeded, issues.BlameUser)
	ended := j.awaitPod(1, 0, "shows its last exit", func(pod *corev1.Pod) bool { return podstate.Finished(pod) && exit(pod) != nil })
	j.kept(1, 0, ended.Status.Phase) // from run to run, the kubelet leaves it Failed as Evicted, or Succeeded with no reason
	assert.Equal(t, []triageRow{{issues.ActionFail, issues.KindStorageExceeded, issues.BlameUser}}, j.triage())
}

func TestExit0AfterAPreemptionByTheKubeletIsNoSuccess(t *testing.T) {
	needsGuest(t)
	t.Parallel()
	j := newJob(t, "kubelet-preemption", recorded.Settings{})
	// No other test asks for CPU, and the node has one.
	victim, critical := podRunning(exits0OnTerm), podRunning(succeeds)
	for _, pod := range []*corev1.Pod{victim, critical} {
		pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("600m")}
	}
	c := j.run(always(victim))

	critical.Name, critical.Spec.PriorityClassName = "critical", "system-node-critical"
	critical.Spec.NodeName = j.awaitReady(0).Spec.NodeName // past the scheduler
	_, err := j.pods.Create(t.Context(), critical, metav1.CreateOptions{})
	require.NoError(t, err)
	c.failsFor(issues.KindDisrupted, issues.BlameInfrastructure)
	j.awaitPod(1, 0, "finishes", podstate.Finished)
	assert.Contains(t, j.triage(), triageRow{issues.ActionRetry, issues.KindDisrupted, issues.BlameInfrastructure})
}
