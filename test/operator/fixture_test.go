// Package operator_test drives examples/operator with kubectl, and tests the
// store that it uses, on a real API server.
package operator_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/test/internal/process"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

const (
	serviceAccount = "system:serviceaccount:gangjob-system:gangjob-operator"
	roleLabel      = "example.podsteward.dev/role"
	patience       = time.Minute
	tick           = 100 * time.Millisecond
)

var (
	operatorBinary string
	installOnce    sync.Once
)

// No garbage collector runs, so whatever goes was removed by the operator.
func TestMain(m *testing.M) {
	os.Exit(func() int {
		dir, err := os.MkdirTemp("", "operator")
		if err == nil {
			defer func() { _ = os.RemoveAll(dir) }()
			operatorBinary, err = process.Build("examples/operator", dir)
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
		return realcluster.Main(m, realcluster.Options{
			Audit: true, APIServerFlags: []string{"--enable-admission-plugins=OwnerReferencesPermissionEnforcement"},
		})
	}())
}

func config(path string) string {
	return filepath.Join(process.Checkout(), "examples", "operator", "config", path)
}

// install follows the README, and returns the operator's access.
func install(t *testing.T) realcluster.Access {
	installOnce.Do(func() {
		admin := session{t: t, namespace: "gangjob-system"}
		admin.kubectl("apply", "-f", config("crd"), "-f", config("rbac"))
		admin.awaitCRD("gangjobs.example.podsteward.dev")
		for _, resource := range []string{"leases", "pods"} { // one for each binding
			admin.eventually(`^yes`, "auth", "can-i", "create", resource, "--as", serviceAccount)
		}
	})
	return realcluster.Shared().Login(t, serviceAccount)
}

// startOperator runs a replica, which gives up its lease when the test ends.
func startOperator(t *testing.T, access realcluster.Access, flags ...string) *process.Process {
	operator := process.Run(t, operatorBinary, append(flags, "-kubeconfig", access.Kubeconfig)...)
	t.Cleanup(func() {
		if !operator.Exited() {
			require.NoError(t, operator.Signal(syscall.SIGTERM))
			assert.Zero(t, operator.Wait(t, patience))
		}
	})
	return operator
}

func requests(t *testing.T, filter realcluster.Request) []realcluster.Request {
	t.Helper()
	found, err := realcluster.Shared().Requests(filter)
	require.NoError(t, err)
	return found
}

// session is a user at a terminal, with a namespace and a kubelet of their own.
// A driver succeeds at once and a worker runs on, except with the images
// "forever" (neither exits), "crash" (the driver fails) and "Invalid".
type session struct {
	t         *testing.T
	namespace string
	// stubborn pods do not stop when they are deleted.
	stubborn *atomic.Bool
}

func newSession(t *testing.T) session {
	cluster := realcluster.Shared()
	s := session{t, cluster.Namespace(t), &atomic.Bool{}}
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
			return code, pod.Labels[roleLabel] == "driver" && image != "forever"
		},
	})
	return s
}

// try runs kubectl and returns its standard output. The error holds the rest.
func (s session) try(stdin string, args ...string) (string, error) {
	kubectl, err := realcluster.Binary("kubectl")
	if err != nil {
		return "", err
	}
	kubeconfig := realcluster.Shared().Kubeconfig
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
	list, err := realcluster.Shared().Client.CoreV1().Pods(s.namespace).List(s.t.Context(), metav1.ListOptions{})
	require.NoError(s.t, err)
	return list.Items
}

// remains lists the namespace's pods and Services.
func (s session) remains() []string {
	s.t.Helper()
	return strings.Fields(s.kubectl("get", "pods,services", "-o", "name"))
}
