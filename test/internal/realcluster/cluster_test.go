package realcluster_test

import (
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/test/internal/realcluster"
)

const patience, tick = time.Minute, 50 * time.Millisecond

func TestMain(m *testing.M) {
	os.Exit(realcluster.Main(m, realcluster.Options{Audit: true}))
}

func TestMissingBinariesAreAnErrorThatSaysWhatToDo(t *testing.T) {
	t.Setenv("KUBEBUILDER_ASSETS", t.TempDir())
	_, err := realcluster.Start(realcluster.Options{})
	require.ErrorContains(t, err, "kube-apiserver is needed: run hack/install-kubernetes.sh")
}

func TestKubeletRunsPodsAndFinishesTheirDeletion(t *testing.T) {
	cluster := realcluster.Shared()
	namespace := cluster.Namespace(t)
	cluster.Kubelet().Play(t, namespace, realcluster.Behavior{
		Exit: func(pod *corev1.Pod) (int32, bool) { return 1, pod.Name == "failing" },
	})
	pods := cluster.Client.CoreV1().Pods(namespace)
	for name, phase := range map[string]corev1.PodPhase{"failing": corev1.PodFailed, "running": corev1.PodRunning} {
		_, err := pods.Create(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "busybox"}}},
		}, metav1.CreateOptions{})
		require.NoError(t, err)
		require.Eventually(t, func() bool {
			pod, err := pods.Get(t.Context(), name, metav1.GetOptions{})
			return err == nil && pod.Status.Phase == phase
		}, patience, tick)

		require.NoError(t, pods.Delete(t.Context(), name, metav1.DeleteOptions{}))
		require.Eventually(t, func() bool {
			_, err := pods.Get(t.Context(), name, metav1.GetOptions{})
			return apierrors.IsNotFound(err)
		}, patience, tick)
	}
}

func TestUserHasOnlyTheGivenRightsAndIsAudited(t *testing.T) {
	cluster := realcluster.Shared()
	namespace := cluster.Namespace(t)
	user := cluster.User(t, namespace, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"list", "watch"}})

	list, err := user.Client.CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	watcher, err := user.Client.CoreV1().Pods(namespace).Watch(t.Context(), metav1.ListOptions{ResourceVersion: list.ResourceVersion})
	require.NoError(t, err)
	watcher.Stop()
	_, err = user.Client.CoreV1().Pods("default").List(t.Context(), metav1.ListOptions{})
	require.True(t, apierrors.IsForbidden(err), "%v", err)

	require.EventuallyWithT(t, func(c *assert.CollectT) {
		requests, err := cluster.Requests(realcluster.Request{Username: user.Username, Resource: "pods"})
		require.NoError(c, err)
		codes := map[string][]int{}
		for _, request := range requests {
			codes[request.Verb] = append(codes[request.Verb], request.Code)
		}
		assert.Equal(c, map[string][]int{"list": {http.StatusOK, http.StatusForbidden}, "watch": {http.StatusOK}}, codes)
	}, patience, tick)
}

func TestProxyCutsConnectionsAndPlaysAnOutage(t *testing.T) {
	cluster := realcluster.Shared()
	proxy := cluster.Proxy(t, cluster.Access)
	pods := proxy.Client.CoreV1().Pods(cluster.Namespace(t))
	watcher, err := pods.Watch(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	require.NoError(t, err)

	require.Equal(t, 1, proxy.Cut())
	for event := range watcher.ResultChan() {
		t.Logf("before the watch closed: %s", event.Type)
	}

	proxy.SetDown(true)
	err = pods.Delete(t.Context(), "absent", metav1.DeleteOptions{})
	require.Error(t, err)
	require.False(t, apierrors.IsNotFound(err), "the request reached the server")

	proxy.SetDown(false)
	err = pods.Delete(t.Context(), "absent", metav1.DeleteOptions{})
	require.True(t, apierrors.IsNotFound(err), "%v", err)
}

func TestRestartKeepsDataAndCredentials(t *testing.T) {
	cluster := realcluster.Shared()
	namespace := cluster.Namespace(t)
	user := cluster.Login(t, "root", "system:masters")

	require.NoError(t, cluster.RestartAPIServer())

	_, err := user.Client.CoreV1().Namespaces().Get(t.Context(), namespace, metav1.GetOptions{})
	require.NoError(t, err)
}
