package tracking_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

func TestAMissingRightIsNamedBeforeAnyPodExists(t *testing.T) {
	t.Parallel()
	cluster := realcluster.Shared()
	cluster.Node(t, 100)
	for name, test := range map[string]struct {
		change  func(*site, *podsteward.Spec)
		missing rbacv1.PolicyRule
		named   string
	}{
		"tracking": {func(_ *site, spec *podsteward.Spec) { spec.GatedStart = false }, patchRight, `cannot patch resource "pods"`},
		"a gate":   {func(_ *site, spec *podsteward.Spec) { spec.TrackPods = false }, patchRight, `cannot patch resource "pods"`},
		"an owner that blocks deletion": {
			func(s *site, spec *podsteward.Spec) {
				spec.TrackPods, spec.GatedStart, spec.Owner = false, false, s.createOwner()
			},
			rule("configmaps/finalizers", "update"), "finalizers",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, spec := newSite(t, cluster.User(t, "", podRights, storeRights)), gang(gangSize, template())
			test.change(s, &spec)
			s.finish.Store(true)
			job := s.submit("job", spec)
			s.start(nil)

			status := s.awaitStatus(job, func(status lifecycle.Status) bool { return strings.Contains(status.Blocked, test.named) })
			t.Log(status.Blocked)
			assert.Equal(t, lifecycle.Pending, status.State)
			require.Eventually(t, func() bool { return apierrors.IsForbidden(s.lastError()) }, patience, tick, "Sync returns it")
			assert.Empty(t, s.changes())

			s.grant(test.missing)
			status = s.await(job, lifecycle.Succeeded)
			assert.EqualValues(t, 1, status.Attempt)
			assert.Empty(t, status.Blocked)
			s.awaitPods(gangSize, isFree)
		})
	}
}

func (s *site) createOwner() *metav1.OwnerReference {
	owner, err := realcluster.Shared().Client.CoreV1().ConfigMaps(s.namespace).Create(s.t.Context(),
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "owner"}}, metav1.CreateOptions{})
	require.NoError(s.t, err)
	return metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind("ConfigMap"))
}

func (s *site) grant(right rbacv1.PolicyRule) {
	roles := realcluster.Shared().Client.RbacV1().ClusterRoles()
	role, err := roles.Get(s.t.Context(), s.user.Username, metav1.GetOptions{})
	require.NoError(s.t, err)
	role.Rules = append(role.Rules, right)
	_, err = roles.Update(s.t.Context(), role, metav1.UpdateOptions{})
	require.NoError(s.t, err)
}
