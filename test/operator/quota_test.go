package operator_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/podsteward/podsteward/test/internal/realcluster"
)

// Quota judges a create before its name is looked up, so a Service that is sent
// twice is refused the second time.
func TestAJobWaitsForPodQuotaWithRoomForOneService(t *testing.T) {
	install(t)
	// Not the service account, of which another test requires that it meets no 403.
	access := realcluster.Shared().User(t, "", readFirst[rbacv1.ClusterRole](t, "rbac/role.yaml").Rules...)
	s := newSession(t)
	s.kubectl("create", "quota", "small", "--hard=pods=1,services=1")
	// Admission goes by the status, and no quota controller runs to fill it in.
	setQuota := func(status string) {
		s.kubectl("patch", "quota/small", "--subresource=status", "--type=merge", "-p", `{"status": `+status+`}`)
	}
	setQuota(`{"hard": {"pods": "1", "services": "1"}, "used": {"pods": "0", "services": "0"}}`)
	startOperator(t, access, "-leader-elect=false")

	s.apply("job", "forever", 1)
	s.eventually(`exceeded quota: small, requested: pods=1`, "get", "gangjobs", "-o", "wide")
	setQuota(`{"hard": {"pods": "2"}}`)

	s.eventually(`^0-1$`, "get", "gangjob/job", "-o", "jsonpath={.status.lifecycle.created}")
	assert.Len(t, s.remains(), 3)
}
