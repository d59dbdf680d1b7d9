//go:build realnode

package node

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/test/recorded"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

// This file has cases in which the Steward is given no option, and the spec only its pods.

func (j *job) runByDefault(client kubernetes.Interface, pods template) *jobController {
	spec := j.spec(pods)
	spec.MaxRetries = nil
	return (&jobController{job: j}).start(client, podsteward.Options{}, spec)
}

// meshClient adds a proxy that never exits to each new pod, as a webhook would.
type (
	meshClient struct{ kubernetes.Interface }
	meshCore   struct{ typedcorev1.CoreV1Interface }
	meshPods   struct{ typedcorev1.PodInterface }
)

func (c meshClient) CoreV1() typedcorev1.CoreV1Interface { return meshCore{c.Interface.CoreV1()} }

func (c meshCore) Pods(namespace string) typedcorev1.PodInterface {
	return meshPods{c.CoreV1Interface.Pods(namespace)}
}

func (p meshPods) Create(ctx context.Context, pod *corev1.Pod, opts metav1.CreateOptions) (*corev1.Pod, error) {
	pod = pod.DeepCopy()
	pod.Spec.Containers = append(pod.Spec.Containers, container("mesh", `trap 'exit 143' TERM; echo proxying; sleep 3600 & wait`))
	return p.PodInterface.Create(ctx, pod, opts)
}

func TestByDefaultAJobBesideAProxySucceedsAndKeepsItsLog(t *testing.T) {
	t.Parallel()
	j := newUnrecordedJob(t, "proxy", recorded.Settings{Members: 2})
	// The first pod is stopped, and so Failed, while the job still runs.
	pods := func(member podsteward.Member) *corev1.Pod {
		return podRunning([]string{"sleep 5; ", "sleep 45; "}[member.Index] + succeeds)
	}
	c := j.runByDefault(meshClient{client}, pods)
	j.awaitPod(1, 0, "is stopped", podstate.Finished)
	c.Stop()
	status := j.runByDefault(meshClient{client}, pods).ends(lifecycle.Succeeded, 1)
	assert.Empty(t, status.Blocked)

	time.Sleep(time.Minute)
	for member, log := range []string{"member 0 is done\n", "member 1 is done\n"} {
		pod := j.kept(1, member, corev1.PodFailed)
		assert.True(t, podstate.Exited(pod), "the proxy has stopped")
		assert.Equal(t, log, j.log(pod, "main"))
		assert.Equal(t, "proxying\n", j.log(pod, "mesh"))
		assert.Empty(t, issues.Classify(pod, nil, time.Now()).Kind)
	}
}

func TestByDefaultAProbesKillWithExit0IsAFailure(t *testing.T) {
	t.Parallel()
	j := newUnrecordedJob(t, "probe-by-default", recorded.Settings{})
	c := j.runByDefault(client, always(failsItsProbe()))
	j.kept(1, 0, corev1.PodSucceeded)
	assert.Contains(t, c.ends(lifecycle.Failed, 1).Message, "liveness probe")
}

func TestByDefaultAMissingSecretIsNamed(t *testing.T) {
	t.Parallel()
	j := newUnrecordedJob(t, "missing-secret", recorded.Settings{})
	j.letOthersStart()
	pod := podRunning(succeeds)
	pod.Spec.Volumes = []corev1.Volume{{Name: "creds", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "creds"}}}}
	pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "creds", MountPath: "/creds"}}

	const missing = `secret "creds" not found`
	c := j.runByDefault(client, always(pod))
	c.await("names the Secret", func(status lifecycle.Status) bool { return strings.Contains(status.Blocked, missing) })
	status := c.ends(lifecycle.Failed, 1)
	require.Equal(t, string(issues.KindFailedStarting), status.Reason)
	assert.Contains(t, status.Message, missing)
}
