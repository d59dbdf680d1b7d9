package operator_test

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/test/internal/realcluster"
)

// testdata/status-v1 has the first release's CRD and roles, unchanged. That CRD holds
// only version 1 of the status, and those roles may not patch pods.
func TestTheFirstReleasesCRDAndRolesStillServeAndCanBeUpgraded(t *testing.T) {
	cluster := realcluster.Own(t, strict())
	admin := installOn(t, cluster, "-f", config("rbac/account.yaml"), "-f", "testdata/status-v1")
	operator := startOperator(t, cluster.Login(t, serviceAccount))
	s := newSessionOn(t, cluster)
	s.apply("job", "forever", 1)
	s.await("Running")
	podUIDs := func() string { return s.kubectl("get", "pods", "-o", "jsonpath={.items[*].metadata.uid}") }
	running := podUIDs()

	play(t, cluster, map[string]func(*testing.T, session){
		"the sample succeeds":                     sampleSucceeds,
		"suspend and resume":                      suspendAndResume,
		"abort, and an abort that comes too late": abortInTimeAndLate,
		"deletion mid-run leaves nothing":         deleteMidRun,
		"a user's fault is retried, then fails":   userFault,
		"a lost worker restarts the job":          lostWorkerRestarts,
	})
	assert.Regexp(t, `^1( 1){5}$`, admin.kubectl("get", "gangjobs", "-A", "-o", "jsonpath={.items[*].status.lifecycle.version}"))
	assert.Empty(t, requests(t, cluster, realcluster.Request{Username: serviceAccount, Code: http.StatusForbidden}))
	assert.NotContains(t, operator.Stderr(), "schema is incomplete")

	tracked, text := newSessionOn(t, cluster), manifestWith("job", "quick", 1, `"trackPods": true, "gatedStart": true`)
	_, err := tracked.try(text, "apply", "-f", "-")
	require.ErrorContains(t, err, `unknown field "spec.trackPods"`)
	admin.kubectl("apply", "-k", config(""))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := tracked.try(text, "apply", "--dry-run=server", "-f", "-")
		assert.NoError(c, err)
	}, patience, tick)
	// As a rollout does. A watch that was opened under the old CRD can go on dropping the new fields.
	require.NoError(t, operator.Signal(syscall.SIGTERM))
	require.Zero(t, operator.Wait(t, patience))
	startOperator(t, cluster.Login(t, serviceAccount))
	_, err = tracked.try(text, "apply", "-f", "-")
	require.NoError(t, err)
	tracked.await("Succeeded")
	assert.Equal(t, "2", tracked.status("version"))

	assert.Equal(t, running, podUIDs(), "the upgrade leaves a running job alone")
	assert.Equal(t, "Running 1 1", s.status("state", "version", "revision"))
}

func lostWorkerRestarts(t *testing.T, s session) {
	s.apply("job", "forever", 1)
	s.await("Running")
	s.kubectl("delete", "pod", s.pods()[1].Name, "--timeout", patience.String())
	s.eventually(`job +Running +1 +2 `, "get", "gangjobs")
	assert.JSONEq(t, `{"infrastructure":1}`, s.status("retries"))
}
