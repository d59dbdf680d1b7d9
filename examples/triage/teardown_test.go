package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/lifecycle"
)

func TestAPodThatItsJobDeletesIsExplainedByTheRecord(t *testing.T) {
	var pod corev1.Pod
	running := bulkPod(t, corev1.PodStatus{Phase: corev1.PodRunning})
	require.NoError(t, json.Unmarshal([]byte(running), &pod))
	pod.DeletionTimestamp = &metav1.Time{Time: time.Now().AddDate(1, 0, 0)}
	terminating, err := json.Marshal(pod)
	require.NoError(t, err)

	report := func(state lifecycle.State) lifecycle.Event {
		return lifecycle.Report{Submission: bulk.ID, State: state, Cause: lifecycle.Cause{Reason: "OutOfMemory", Message: "pod bulk-1 ran out of memory"}}
	}
	for want, event := range map[string]lifecycle.Event{
		"1 pod: fail (OutOfMemory)\n      cause: pod bulk-1 ran out of memory\n      advice: Raise": report(lifecycle.Failing),
		"1 pod: succeeded\n":          report(lifecycle.Succeeding),
		"because its job is Aborting": lifecycle.Abort{},
	} {
		got := piped(t, string(terminating)+record(t, event)).stdout
		assert.Contains(t, got, want)
		assert.Contains(t, got, "also: TornDown: pod bulk-0 is being deleted")
		assert.NotContains(t, got, "Find who deleted")
	}
	assert.Contains(t, piped(t, string(terminating)+record(t)).stdout, "Find who deleted", "the job is still running")
	assert.Contains(t, piped(t, strings.ReplaceAll(string(terminating), bulk.ID, "other")+record(t, lifecycle.Abort{})).stdout, "Find who deleted")
}

func TestAnApplicationIsOneJobThoughOnlySomePodsNameItsQueue(t *testing.T) {
	projects := func(queues ...string) (found []string) {
		var dump strings.Builder
		for i, queue := range queues {
			fmt.Fprintf(&dump, `{"kind": "Pod", "metadata": {"name": "p%d", "labels": {"applicationId": "app", "queue": %q}}}`, i, queue)
		}
		for _, job := range piped(t, dump.String(), "-o", "json").rows(t).Jobs {
			found = append(found, job.Project)
		}
		return found
	}
	assert.Equal(t, []string{"root.a"}, projects("", "root.a", "", "root.a"))
	assert.Equal(t, []string{""}, projects("", ""))
	assert.Equal(t, []string{"", "root.a", "root.b"}, projects("root.a", "", "root.b"), "it could be either's")
}
