package operator_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/test/internal/realcluster"
)

func TestGangJobsUnderTheShippedRBAC(t *testing.T) {
	cluster, access := realcluster.Shared(), install(t)
	// Then an informer starts with one list, however often the server closes its watch.
	t.Setenv("KUBE_FEATURE_WatchListClient", "false")
	podRequests := realcluster.Request{Username: serviceAccount, Resource: "pods", Code: http.StatusOK}
	before := len(requests(t, cluster, podRequests))
	startOperator(t, access)
	t.Cleanup(func() {
		assert.Empty(t, requests(t, cluster, realcluster.Request{Username: serviceAccount, Code: http.StatusForbidden}))
		informers := 0
		for _, request := range requests(t, cluster, podRequests)[before:] {
			if request.Namespace != "" {
				assert.NotEqual(t, "watch", request.Verb, "no job has a watch of its own")
			} else if request.Verb == "list" {
				informers++
			}
		}
		assert.Equal(t, 1, informers, "there is one pod informer")
	})
	play(t, cluster, map[string]func(*testing.T, session){
		"the sample succeeds":                     sampleSucceeds,
		"three edits end on the last spec":        threeEdits,
		"an edit at or after the end runs":        editAtTheEnd,
		"suspend and resume":                      suspendAndResume,
		"abort, and an abort that comes too late": abortInTimeAndLate,
		"deletion mid-run leaves nothing":         deleteMidRun,
		"a successor of the same name is new":     successor,
		"a name of 253 bytes":                     longestName,
		"a user's fault is retried, then fails":   userFault,
		"bad specs are refused or fail":           badSpecs,
		"an unreadable template stalls nothing":   unreadableTemplate,
		"a template's namespace is ignored":       templateNamespace,
		"an idle job costs no request":            idleJob,
		"the resilient sample succeeds":           resilientSampleSucceeds,
		"a worker is replaced, a driver restarts": lostWorkerThenDriver,
		"a deadline fails the run":                deadline,
		"finished pods go after the retention":    retention,
		"the sample with groups succeeds":         groupsSampleSucceeds,
		"a tracked job is deleted":                deleteTracked,
	})
}

func sampleSucceeds(t *testing.T, s session) {
	s.kubectl("apply", "-f", config("samples/gangjob.yaml"))
	s.await("Succeeded")
	assert.Regexp(t, `NAME +STATE +WORKERS +ATTEMPT +REASON +AGE\nsample +Succeeded +2 +1 `, s.kubectl("get", "gangjobs"))
	assert.Regexp(t, `^pod/sample-\w+-0$`, strings.Join(s.remains(), " "), "only the driver stays, for its logs")
	s.eventually(`Normal +Succeeded .*Attempt 1 is Succeeded`, "describe", "gangjob/sample")
}

func threeEdits(t *testing.T, s session) {
	s.apply("job", "forever", 1)
	s.await("Running")
	s.apply("job", "forever", 4)
	s.apply("job", "crash", 2)
	s.apply("job", "last", 3)
	s.await("Succeeded")
	assert.Equal(t, "Succeeded 4 4 ", s.status("state", "revision", "members", "retries"))
	pods := s.pods()
	require.Len(t, pods, 1)
	assert.Equal(t, "last", pods[0].Spec.Containers[0].Image)
}

func editAtTheEnd(t *testing.T, s session) {
	s.stubborn.Store(true)
	s.apply("job", "first", 1)
	s.eventually("Succeeding", "get", "gangjobs")
	s.apply("job", "second", 1)
	s.stubborn.Store(false)
	s.await("Succeeded")
	assert.Equal(t, "Succeeded 2 2", s.status("state", "run", "revision"))

	s.apply("job", "crash", 0)
	s.await("Finished")
	assert.Equal(t, "Failed 3 3", s.status("state", "run", "revision"))
}

func suspendAndResume(t *testing.T, s session) {
	s.apply("job", "forever", 2)
	s.await("Running")
	first := s.remains()
	require.Len(t, first, 4)

	s.edit(`{"suspend": true}`)
	s.await("Suspended")
	assert.Empty(t, s.remains())

	s.edit(`{"suspend": false}`)
	s.await("Running")
	second := s.remains()
	require.Len(t, second, 4)
	assert.NotContains(t, first, second[0])
	assert.Equal(t, "1 2 ", s.status("run", "attempt", "retries"))
}

func abortInTimeAndLate(t *testing.T, s session) {
	s.apply("job", "forever", 2)
	s.await("Running")
	s.edit(`{"abort": true}`)
	s.await("Aborted")
	assert.Empty(t, s.remains())

	s.edit(`{"abort": false, "template": {"spec": {"containers": [{"name": "main", "image": "quick"}]}}}`)
	s.await("Succeeded")
	s.edit(`{"abort": true}`)
	s.await("Finished")
	assert.Equal(t, "Succeeded 2 4", s.status("state", "run", "revision"))
}

func deleteMidRun(t *testing.T, s session) {
	s.stubborn.Store(true)
	s.apply("job", "forever", 2)
	s.await("Running")
	s.kubectl("delete", "gangjob/job", "--wait=false")
	s.eventually(`Aborting .*0 of 3 pods gone`, "get", "gangjobs", "-o", "wide")
	s.stubborn.Store(false)
	s.kubectl("wait", "gangjob/job", "--for=delete", "--timeout", patience.String())
	assert.Empty(t, s.remains())
}

func successor(t *testing.T, s session) {
	s.apply("job", "forever", 1)
	s.apply("job", "first", 1)
	s.await("Succeeded")
	s.kubectl("delete", "gangjob/job", "--timeout", patience.String())
	assert.Empty(t, s.remains())
	s.apply("job", "forever", 2)
	s.await("Running")
	assert.Equal(t, "1 1 3", s.status("attempt", "revision", "members"))
}

func longestName(t *testing.T, s session) {
	name := strings.Repeat("0123456789.", 22) + "0123456789a"
	s.apply(name, "quick", 1)
	s.await("Succeeded")
	s.eventually(`Normal +Succeeded `, "describe", "gangjobs")
	s.kubectl("delete", "gangjob", name, "--timeout", patience.String())
	assert.Empty(t, s.remains())
}

func userFault(t *testing.T, s session) {
	s.applyText(strings.Replace(manifest("job", "crash", 0), `"workers"`, `"userRetries": 1, "workers"`, 1))
	s.await("Failed")
	assert.Equal(t, `2 {"user":1}`, s.status("attempt", "retries"))
	s.eventually(`Warning +Failed `, "describe", "gangjobs")
}

func badSpecs(t *testing.T, s session) {
	for _, workers := range []int{-1, 100_000} {
		_, err := s.try(manifest("job", "quick", workers), "apply", "-f", "-")
		require.ErrorContains(t, err, "spec.workers")
	}
	for _, field := range []string{"userRetries", "infrastructureRetries", "deadlineSeconds", "retentionSeconds"} {
		_, err := s.try(strings.Replace(manifest("job", "quick", 1), `"workers"`, `"`+field+`": 4294967296, "workers"`, 1), "apply", "-f", "-")
		require.ErrorContains(t, err, "spec."+field, "the operator could not decode it")
	}
	for fields, want := range map[string]string{
		`"deadlineSeconds": 0`:   "spec.deadlineSeconds",
		`"retentionSeconds": -1`: "spec.retentionSeconds",
		`"gatedStart": true`:     "a gated start takes at most 49999 workers",
	} {
		_, err := s.try(manifestWith("job", "quick", 50_000, fields), "apply", "--dry-run=server", "-f", "-")
		require.ErrorContains(t, err, want)
	}
	s.applyText(strings.Replace(manifest("job", "quick", 1), `"workers"`, `"gatedStart": true, "workers"`, 1))
	s.await("Failed")
	assert.Regexp(t, `^InvalidPod .*nodeName`, s.status("reason", "message"))

	s.apply("job", "", 1)
	s.await("Failed")
	assert.Regexp(t, `^InvalidPod .*containers\[0\].image: Required`, s.status("reason", "message"))
	assert.Empty(t, s.remains())
}

// The schema admits these values, and Go's types do not.
func unreadableTemplate(t *testing.T, s session) {
	withField := func(field string) string {
		return strings.Replace(manifest("job", "forever", 1), `"image"`, field+`, "image"`, 1)
	}
	s.applyText(withField(`"livenessProbe": {"tcpSocket": {"port": 4294967296}}`))
	blocked := []string{"get", "gangjob/job", "-o", "jsonpath={.status.lifecycle.blocked}"}
	s.eventually(`invalid GangJob.*4294967296.*port`, blocked...)
	assert.Empty(t, s.remains())

	s.apply("job", "forever", 1)
	s.await("Running")
	running := s.remains()
	s.applyText(withField(`"resources": {"limits": {"cpu": "1e1.5"}}`))
	s.eventually(`invalid GangJob.*quantit`, blocked...)
	assert.Equal(t, running, s.remains(), "a bad edit stops nothing")

	neighbour := newSession(t)
	neighbour.apply("job", "quick", 1)
	neighbour.await("Succeeded")
	s.kubectl("delete", "gangjob/job", "--timeout", patience.String())
}

func templateNamespace(t *testing.T, s session) {
	s.applyText(strings.Replace(manifest("job", "quick", 0), `"template": {`, `"template": {"metadata": {"namespace": "default"}, `, 1))
	s.await("Succeeded")
	assert.Len(t, s.pods(), 1)
}
