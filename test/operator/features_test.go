package operator_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func resilientSampleSucceeds(t *testing.T, s session) {
	s.kubectl("apply", "-f", config("samples/resilient.yaml"))
	s.await("Succeeded")
	assert.Equal(t, "3 1 0-3", s.status("version", "attempt", "gateLifted"))
	pods := s.pods()
	require.Len(t, pods, 1, "only the driver stays, for its logs")
	assert.Empty(t, pods[0].Finalizers, "it is released before the outcome is written")
}

func groupsSampleSucceeds(t *testing.T, s session) {
	_, err := s.try(manifestWith("job", "quick", 1, `"groups": [{"name": "a", "size": 1, "template": {}}]`), "apply", "-f", "-")
	require.ErrorContains(t, err, "give either groups, or template with workers")

	s.kubectl("apply", "-f", config("samples/groups.yaml"))
	s.await("Succeeded")
	assert.Len(t, s.remains(), 1+12, "the finished pods stay, and neither the server nor the Service")
}

func lostWorkerThenDriver(t *testing.T, s session) {
	s.applyText(manifestWith("job", "forever", 2, `"replaceWorkers": true, "trackPods": true, "gatedStart": true`))
	s.await("Running")
	before := s.pods()
	require.Len(t, before, 3)

	s.kubectl("delete", "pod", before[1].Name, "--timeout", patience.String())
	s.eventually(`^Running$`, "get", "pod", before[1].Name+"-1", "-o", "jsonpath={.status.phase}")
	after := s.pods()
	require.Len(t, after, 3)
	assert.Equal(t, before[0].UID, after[0].UID)
	assert.Equal(t, before[2].UID, after[2].UID)
	assert.Equal(t, before[1].Spec.Hostname, after[1].Spec.Hostname)
	assert.Equal(t, before[1].Spec.Containers[0].Env, after[1].Spec.Containers[0].Env)
	assert.Equal(t, "Running 1 ", s.status("state", "attempt", "retries"))

	s.kubectl("delete", "pod", before[0].Name, "--timeout", patience.String())
	s.eventually(`job +Running +2 +2 `, "get", "gangjobs")
	assert.Equal(t, `{"infrastructure":1} `, s.status("retries", "replacements"))
	assert.Len(t, s.remains(), 4)
}

func deadline(t *testing.T, s session) {
	s.applyText(manifestWith("job", "forever", 1, `"deadlineSeconds": 2`))
	s.await("Failed")
	assert.Equal(t, "DeadlineExceeded 1", s.status("reason", "attempt"))
	assert.Empty(t, s.remains())
}

func retention(t *testing.T, s session) {
	s.applyText(manifestWith("at-once", "quick", 0, `"retentionSeconds": 0`))
	s.applyText(manifestWith("soon", "crash", 0, `"retentionSeconds": 2`))
	s.applyText(manifestWith("later", "quick", 0, `"retentionSeconds": 2147483647`))
	s.await("Finished")
	s.eventually(`^pod/later-\w+-0\n$`, "get", "pods", "-o", "name")
	assert.Equal(t, "Succeeded", s.status("state"))
}

func deleteTracked(t *testing.T, s session) {
	s.runHeld(2)
	s.kubectl("delete", "gangjob/job", "--timeout", patience.String())
	assert.Empty(t, s.remains())
}
