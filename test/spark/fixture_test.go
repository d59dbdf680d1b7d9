package spark

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"

	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/test/internal/process"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

const (
	// patience bounds every wait. It outlasts the example's launch timeout.
	patience        = 4 * time.Minute
	appName         = "pi"
	driverName      = "pi-driver"
	submissionLabel = "sparkoperator.k8s.io/submission-id"
)

var controllerBinary = process.Example("sparksubmit")

// fixture is a control plane with the CRD as it was before the example's patch.
type fixture struct {
	t                    *testing.T
	cluster              *realcluster.Cluster
	username, kubeconfig string
	submit, namespace    string
	apps                 dynamic.ResourceInterface
	pods                 typedcorev1.PodInterface
}

func newFixture(t *testing.T, submit string, controllers ...string) *fixture {
	cluster := realcluster.Own(t, realcluster.Options{CRDPaths: []string{"testdata/crd.yaml"}, Controllers: controllers, Audit: true})
	client, err := dynamic.NewForConfig(cluster.Config)
	require.NoError(t, err)

	f := &fixture{t: t, cluster: cluster, submit: submit, namespace: cluster.Namespace(t)}
	f.addServiceAccount()
	f.apps = client.Resource(schema.GroupVersionResource{Group: "sparkoperator.k8s.io", Version: "v1beta2", Resource: "sparkapplications"}).Namespace(f.namespace)
	f.pods = cluster.Client.CoreV1().Pods(f.namespace)
	_, err = f.apps.Create(t.Context(), readYAML[unstructured.Unstructured](t, "pi.yaml"), metav1.CreateOptions{})
	require.NoError(t, err)
	return f
}

// addServiceAccount gives the controller the example's Role. It logs in by token,
// since Spark's client cannot read the elliptic-curve keys of the cluster's other users.
func (f *fixture) addServiceAccount() {
	t, ctx, client, create := f.t, f.t.Context(), f.cluster.Client, metav1.CreateOptions{}
	role, err := client.RbacV1().Roles(f.namespace).Create(ctx, readYAML[rbacv1.Role](t, "role.yaml"), create)
	require.NoError(t, err)
	meta := metav1.ObjectMeta{Name: role.Name}
	_, err = client.RbacV1().RoleBindings(f.namespace).Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: role.Name},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: meta.Name}},
	}, create)
	require.NoError(t, err)
	accounts := client.CoreV1().ServiceAccounts(f.namespace)
	_, err = accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: meta}, create)
	require.NoError(t, err)
	token, err := accounts.CreateToken(ctx, meta.Name, &authenticationv1.TokenRequest{}, create)
	require.NoError(t, err)

	config, err := clientcmd.LoadFromFile(f.cluster.Kubeconfig)
	require.NoError(t, err)
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = &clientcmdapi.AuthInfo{Token: token.Status.Token}
	f.username, f.kubeconfig = "system:serviceaccount:"+f.namespace+":"+meta.Name, filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(*config, f.kubeconfig))
}

func exampleFile(name string) string {
	return filepath.Join(process.Checkout(), "examples", "sparksubmit", name)
}

func readYAML[T any](t *testing.T, name string) *T {
	text, err := os.ReadFile(exampleFile(name))
	require.NoError(t, err)
	var value T
	require.NoError(t, yaml.UnmarshalStrict(text, &value))
	return &value
}

func kubectl(t *testing.T) string {
	path, err := realcluster.Binary("kubectl")
	require.NoError(t, err)
	return path
}

// patchCRD runs the README's command.
func (f *fixture) patchCRD() {
	p := process.Run(f.t, kubectl(f.t), "--kubeconfig", f.cluster.Kubeconfig, "--cache-dir", f.t.TempDir(),
		"patch", "crd", "sparkapplications.sparkoperator.k8s.io", "--type", "json", "--patch-file", exampleFile("crd-patch.yaml"))
	require.Zero(f.t, p.Wait(f.t, patience))
}

func (f *fixture) startController() *process.Process {
	return process.Run(f.t, controllerBinary, "-kubeconfig", f.kubeconfig, "-namespace", f.namespace, "-spark-submit", f.submit)
}

func (f *fixture) patch(patch string, subresource ...string) {
	_, err := f.apps.Patch(f.t.Context(), appName, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	require.NoError(f.t, err)
}

type appStatus struct {
	ApplicationState struct{ State, ErrorMessage string }
	SubmissionID     string
	TerminationTime  metav1.Time
	DriverInfo       struct {
		PodName   string
		WebUIPort int
	}
	ExecutorState map[string]string
	Lifecycle     lifecycle.Status
}

func (f *fixture) status() (status appStatus) {
	app, err := f.apps.Get(f.t.Context(), appName, metav1.GetOptions{})
	require.NoError(f.t, err)
	text, err := json.Marshal(app.Object["status"])
	require.NoError(f.t, err)
	require.NoError(f.t, json.Unmarshal(text, &status))
	return status
}

func (f *fixture) waitUntil(what string, done func() bool) {
	f.t.Helper()
	realcluster.Poll{Interval: 100 * time.Millisecond, Timeout: patience}.Until(f.t, what, done)
}

func (f *fixture) waitForState(state string) (status appStatus) {
	f.t.Helper()
	f.waitUntil("the application is "+state, func() bool {
		status = f.status()
		require.NotEqual(f.t, "FAILED", status.ApplicationState.State, status.ApplicationState.ErrorMessage)
		return status.ApplicationState.State == state
	})
	return status
}

// waitUntilSubmitted returns once the driver runs and the submit command has returned.
func (f *fixture) waitUntilSubmitted() (status appStatus) {
	f.t.Helper()
	f.waitUntil("the submit has returned", func() bool {
		status = f.waitForState("RUNNING")
		return status.Lifecycle.LaunchDone
	})
	return status
}

func (f *fixture) listPods() []corev1.Pod {
	list, err := f.pods.List(f.t.Context(), metav1.ListOptions{})
	require.NoError(f.t, err)
	return list.Items
}

func (f *fixture) driver() *corev1.Pod {
	pod, err := f.pods.Get(f.t.Context(), driverName, metav1.GetOptions{})
	require.NoError(f.t, err)
	return pod
}

func (f *fixture) createPod(name string, labels map[string]string) *corev1.Pod {
	pod, err := f.pods.Create(f.t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Spec:       corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "spark", Image: "spark"}}},
	}, metav1.CreateOptions{})
	require.NoError(f.t, err)
	return pod
}

// createExecutor does as a driver does: it takes the labels from the settings in its ConfigMap.
func (f *fixture) createExecutor(submission string, id int) *corev1.Pod {
	labels := map[string]string{"spark-role": "executor", "spark-exec-id": strconv.Itoa(id)}
	list, err := f.cluster.Client.CoreV1().ConfigMaps(f.namespace).List(f.t.Context(), metav1.ListOptions{})
	require.NoError(f.t, err)
	setting := regexp.MustCompile(`(?m)^spark\.kubernetes\.executor\.label\.(.+)=(.+)$`)
	for _, configMap := range list.Items {
		if properties := configMap.Data["spark.properties"]; strings.Contains(properties, submission) {
			for _, match := range setting.FindAllStringSubmatch(properties, -1) {
				labels[match[1]] = match[2]
			}
		}
	}
	require.Equal(f.t, submission, labels[submissionLabel])
	return f.createPod("pi-exec-"+strconv.Itoa(id), labels)
}

// podCreates counts the creates that the submit command has sent.
func (f *fixture) podCreates() int {
	requests, err := f.cluster.Requests(realcluster.Request{Username: f.username, Verb: "create", Resource: "pods"})
	require.NoError(f.t, err)
	return len(requests)
}
