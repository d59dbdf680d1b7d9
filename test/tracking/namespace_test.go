package tracking_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

// The namespace controller deletes nothing else while a pod remains, so the jobs'
// records and owners stay until the pods are released. The controller here has only
// rights in the namespace, which go with it, and never calls Finalize.
func TestANamespaceWithTrackedPodsIsDeletedInFull(t *testing.T) {
	t.Parallel()
	cluster := realcluster.Shared()
	cluster.Node(t, 100)
	s := newSite(t, realcluster.Access{})
	s.user = cluster.User(t, s.namespace, podRights, patchRight, storeRights)
	stop := s.start(nil)

	replacing, queued := gang(2, template()), template()
	replacing.OnIssue = func(podsteward.Member, issues.Issue) podsteward.Response { return podsteward.ReplacePod }
	queued.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: kueueGate}}
	waiting := s.submit("queued", gang(2, queued))
	s.await(s.submit("replacing", replacing), lifecycle.Running)
	s.await(s.submit("restarting", gang(2, template())), lifecycle.Running)
	s.awaitStatus(waiting, func(status lifecycle.Status) bool { return status.Created.Len() == 2 })

	// With the controller down, it shows that our finalizer is what holds the namespace.
	stop()
	namespaces := cluster.Client.CoreV1().Namespaces()
	require.NoError(t, namespaces.Delete(t.Context(), s.namespace, metav1.DeleteOptions{}))
	s.awaitPods(6, func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp != nil && *pod.DeletionGracePeriodSeconds == 0
	})

	s.start(nil)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := namespaces.Get(t.Context(), s.namespace, metav1.GetOptions{})
		assert.True(c, apierrors.IsNotFound(err), "the namespace is still there: %v", err)
	}, patience, tick)
	assert.Empty(t, s.pods())
}
