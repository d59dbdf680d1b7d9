package operator_test

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/test/internal/process"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

// testdata/status-v1 has the first release's CRD and roles, unchanged. That CRD holds
// only version 1 of the status, and those roles may not patch pods.
func TestAnOldCRDHarmsNothingAndTheErrorSaysWhatToDo(t *testing.T) {
	cluster := realcluster.Own(t, strict())
	admin := installOn(t, cluster, "-f", config("rbac/account.yaml"), "-f", "testdata/status-v1/role.yaml", "-f", config("crd"))
	start := func() *process.Process { return startOperator(t, cluster.Login(t, serviceAccount)) }
	stop := func(operator *process.Process) {
		require.NoError(t, operator.Signal(syscall.SIGTERM))
		require.Zero(t, operator.Wait(t, patience))
	}
	s, later := newSessionOn(t, cluster), newSessionOn(t, cluster)
	useCRD := func(path string, hasTracking bool) {
		admin.kubectl("apply", "-f", path)
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			_, err := later.try(manifestWith("probe", "quick", 1, `"trackPods": true`), "apply", "--dry-run=server", "-f", "-")
			assert.Equal(c, hasTracking, err == nil, err)
		}, patience, tick)
	}
	podUIDs := func() string { return s.kubectl("get", "pods", "-o", "jsonpath={.items[*].metadata.uid}") }

	operator := start()
	s.apply("job", "forever", 1)
	s.await("Running")
	stop(operator)
	s.kubectl("patch", "gangjob/job", "--subresource=status", "--type=merge", "-p", `{"status": {"lifecycle": {"version": 1, "firstAttempt": null, "owner": null}}}`)
	useCRD("testdata/status-v1/crd.yaml", false)
	running, stored := podUIDs(), s.kubectl("get", "gangjob/job", "-o", "jsonpath={.status}")

	operator = start()
	later.apply("job", "quick", 1)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		for _, namespace := range []string{s.namespace, later.namespace} {
			assert.Regexp(c, namespace+`.*generate and apply it again`, operator.Stderr())
		}
	}, patience, tick)
	assert.Equal(t, stored, s.kubectl("get", "gangjob/job", "-o", "jsonpath={.status}"))
	assert.Empty(t, later.pods())

	// As a rollout does. A watch that was opened under the old CRD can go on dropping the new fields.
	useCRD(config("crd"), true)
	stop(operator)
	start()
	later.await("Succeeded")
	s.eventually(`^3$`, "get", "gangjob/job", "-o", "jsonpath={.status.lifecycle.version}")
	assert.Equal(t, running, podUIDs(), "the upgrade leaves a running job alone")
	assert.Empty(t, requests(t, cluster, realcluster.Request{Username: serviceAccount, Code: http.StatusForbidden}))

	s.kubectl("delete", "pod", s.pods()[1].Name, "--timeout", patience.String())
	s.eventually(`job +Running +1 +2 `, "get", "gangjobs")
	assert.JSONEq(t, `{"infrastructure":1}`, s.status("retries"))
}
