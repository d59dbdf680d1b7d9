package operator_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/test/internal/realcluster"
)

// session is a user at a terminal, with a namespace and a kubelet of their own.
// A worker or server runs on, and any other pod succeeds at once, except with the images
// "forever" (neither exits), "crash" (the driver fails) and "Invalid".
type session struct {
	t         *testing.T
	cluster   *realcluster.Cluster
	namespace string
	// stubborn pods do not stop when they are deleted.
	stubborn *atomic.Bool
}

func newSession(t *testing.T) session { return newSessionOn(t, realcluster.Shared()) }

func newSessionOn(t *testing.T, cluster *realcluster.Cluster) session {
	s := session{t, cluster, cluster.Namespace(t), &atomic.Bool{}}
	cluster.Kubelet().Play(t, s.namespace, realcluster.Behavior{
		Frozen: func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil && s.stubborn.Load() },
		Waiting: func(pod *corev1.Pod) *corev1.ContainerStateWaiting {
			if pod.Spec.Containers[0].Image != "Invalid" {
				return nil
			}
			return &corev1.ContainerStateWaiting{Reason: "InvalidImageName", Message: "repository name must be lowercase"}
		},
		Exit: func(pod *corev1.Pod) (code int32, now bool) {
			image := pod.Spec.Containers[0].Image
			if image == "crash" {
				code = 1
			}
			return code, !slices.Contains([]string{"worker", "server"}, pod.Labels[roleLabel]) && image != "forever"
		},
	})
	return s
}

// play runs each story in a session of its own, and returns when all have ended.
func play(t *testing.T, cluster *realcluster.Cluster, stories map[string]func(*testing.T, session)) {
	t.Run("stories", func(t *testing.T) {
		for name, story := range stories {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				story(t, newSessionOn(t, cluster))
			})
		}
	})
}

// try runs kubectl and returns its standard output. The error holds the rest.
func (s session) try(stdin string, args ...string) (string, error) {
	kubectl, err := realcluster.Binary("kubectl")
	if err != nil {
		return "", err
	}
	kubeconfig := s.cluster.Kubeconfig
	cmd := exec.CommandContext(s.t.Context(), kubectl,
		append([]string{"--kubeconfig", kubeconfig, "--cache-dir", kubeconfig + ".cache", "-n", s.namespace}, args...)...)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, &stderr)
	}
	return string(out), err
}

func (s session) kubectl(args ...string) string {
	s.t.Helper()
	out, err := s.try("", args...)
	if err != nil {
		state, _ := s.try("", "get", "gangjobs,pods,services,events", "-o", "wide")
		s.t.Fatalf("kubectl %q: %v\n%s\n%s", args, err, out, state)
	}
	return out
}

// manifest names a node, since a pod that is deleted before it is bound cannot be stubborn.
func manifest(name, image string, workers int) string {
	return fmt.Sprintf(`{"apiVersion": "example.podsteward.dev/v1alpha1", "kind": "GangJob", "metadata": {"name": %q},
		"spec": {"workers": %d, "template": {"spec": {"nodeName": %q, "containers": [{"name": "main", "image": %q}]}}}}`,
		name, workers, realcluster.DefaultNode, image)
}

func (s session) apply(name, image string, workers int) {
	s.t.Helper()
	s.applyText(manifest(name, image, workers))
}

// manifestWith has further fields of the spec, as JSON, and names no node, which a gate forbids.
func manifestWith(name, image string, workers int, fields string) string {
	return fmt.Sprintf(`{"apiVersion": "example.podsteward.dev/v1alpha1", "kind": "GangJob", "metadata": {"name": %q},
		"spec": {"workers": %d, %s, "template": {"spec": {
			"terminationGracePeriodSeconds": 2, "containers": [{"name": "main", "image": %q}]}}}}`,
		name, workers, fields, image)
}

// runHeld starts a tracked and gated job that runs for ever, and returns its pods.
func (s session) runHeld(workers int) []corev1.Pod {
	s.t.Helper()
	s.applyText(manifestWith("job", "forever", workers, `"trackPods": true, "gatedStart": true`))
	s.await("Running")
	pods := s.pods()
	require.Len(s.t, pods, 1+workers)
	for _, pod := range pods {
		require.Equal(s.t, []string{trackingFinalizer}, pod.Finalizers)
	}
	return pods
}

// createLate creates a pod like that of a member, as it was before its gates were lifted.
func (s session) createLate(like corev1.Pod, name string, gates ...string) {
	s.t.Helper()
	pod := &corev1.Pod{Spec: *like.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
		Name: name, Labels: like.Labels, OwnerReferences: like.OwnerReferences, Finalizers: like.Finalizers,
	}}
	pod.Spec.NodeName = ""
	for _, gate := range gates {
		pod.Spec.SchedulingGates = append(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: gate})
	}
	_, err := s.cluster.Client.CoreV1().Pods(s.namespace).Create(s.t.Context(), pod, metav1.CreateOptions{})
	require.NoError(s.t, err)
}

// awaitHolds waits until the namespace has exactly these pods, each with these
// finalizers and then these scheduling gates.
func (s session) awaitHolds(want map[string][]string) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		list, err := s.cluster.Client.CoreV1().Pods(s.namespace).List(s.t.Context(), metav1.ListOptions{})
		require.NoError(c, err)
		got := map[string][]string{}
		for _, pod := range list.Items {
			got[pod.Name] = pod.Finalizers
			for _, gate := range pod.Spec.SchedulingGates {
				got[pod.Name] = append(got[pod.Name], gate.Name)
			}
		}
		assert.Equal(c, want, got)
	}, patience, tick)
}

func (s session) applyText(text string) {
	s.t.Helper()
	_, err := s.try(text, "apply", "-f", "-")
	require.NoError(s.t, err)
}

// edit merges spec, which is JSON, into that of the GangJob "job".
func (s session) edit(spec string) {
	s.t.Helper()
	s.kubectl("patch", "gangjob/job", "--type=merge", "-p", `{"spec": `+spec+`}`)
}

// await waits for the namespace's GangJobs to meet a condition.
func (s session) await(condition string) {
	s.t.Helper()
	s.kubectl("wait", "gangjobs", "--all", "--for=condition="+condition, "--timeout", patience.String())
}

// awaitCRD waits until a new resource is served. kubectl wait fails on a CRD that
// has no conditions yet.
func (s session) awaitCRD(name string) {
	s.t.Helper()
	s.eventually(`^List$`, "get", name, "-o", "jsonpath={.kind}")
}

// status returns fields of the lifecycle of the namespace's GangJob, with spaces between.
func (s session) status(fields ...string) string {
	s.t.Helper()
	const prefix = "{.items[0].status.lifecycle."
	return s.kubectl("get", "gangjobs", "-o", "jsonpath="+prefix+strings.Join(fields, "} "+prefix)+"}")
}

// eventually runs kubectl until its output matches a regular expression.
func (s session) eventually(pattern string, args ...string) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		out, err := s.try("", args...)
		require.NoError(c, err)
		assert.Regexp(c, pattern, out)
	}, patience, tick)
}

func (s session) pods() []corev1.Pod {
	s.t.Helper()
	list, err := s.cluster.Client.CoreV1().Pods(s.namespace).List(s.t.Context(), metav1.ListOptions{})
	require.NoError(s.t, err)
	return list.Items
}

// remains lists the namespace's pods and Services.
func (s session) remains() []string {
	s.t.Helper()
	return strings.Fields(s.kubectl("get", "pods,services", "-o", "name"))
}
