package main

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

const overQuota = "create pod ml/bulk-2: exceeded quota: small"

var (
	bulk    = grouping.Submission{Job: grouping.Job{Namespace: "ml", Project: "vision", Name: "bulk"}, ID: "k7x2q"}
	refused = []lifecycle.Event{
		lifecycle.Progress{Submission: bulk.ID, CreateRefused: true},
		lifecycle.Block{Submission: bulk.ID, State: lifecycle.Pending, Message: overQuota},
	}
)

// record returns the ConfigMap that the store writes for a new job and these events.
func record(t *testing.T, events ...lifecycle.Event) string {
	t.Helper()
	client := fake.NewClientset().CoreV1()
	store, err := lifecycle.NewConfigMapStore(client, lifecycle.ConfigMapOptions{})
	require.NoError(t, err)
	guard, err := lifecycle.NewGuard(store, lifecycle.GuardOptions{NewID: func() string { return bulk.ID }})
	require.NoError(t, err)
	_, err = guard.Apply(t.Context(), bulk.Job, append([]lifecycle.Event{lifecycle.Open{Members: 4}}, events...)...)
	require.NoError(t, err)
	list, err := client.ConfigMaps("ml").List(t.Context(), metav1.ListOptions{LabelSelector: recordSelector})
	require.NoError(t, err)
	require.Len(t, list.Items, 1)
	list.Items[0].Kind = "ConfigMap"
	text, err := json.Marshal(list.Items[0])
	require.NoError(t, err)
	return string(text)
}

func bulkPod(t *testing.T, status corev1.PodStatus) string {
	t.Helper()
	pod := &corev1.Pod{TypeMeta: metav1.TypeMeta{Kind: "Pod"}, ObjectMeta: metav1.ObjectMeta{Name: "bulk-0"}, Status: status}
	stampErr := grouping.Scheme{}.Stamp(pod, bulk, "0")
	text, err := json.Marshal(pod)
	require.NoError(t, errors.Join(stampErr, err))
	return string(text)
}

func TestAJobWithNoPodsIsExplainedByItsRecord(t *testing.T) {
	assert.Equal(t, result{stdout: `namespace ml, project vision
  job bulk (default scheme)
    submission k7x2q, 0 pods: wait (CreateRefused)
      cause: ` + overQuota + `
      advice: ` + refusalAdvice[kindCreateRefused] + "\n",
	}, piped(t, record(t, refused...)))

	failed := lifecycle.Report{Submission: bulk.ID, State: lifecycle.Failing, Cause: lifecycle.Cause{Reason: "InvalidPod", Message: "no image"}}
	assert.Contains(t, piped(t, record(t, failed)).stdout, "fail (InvalidPod)\n      cause: no image")

	got := piped(t, sample(t, "dump.json")+record(t, refused...), "-o", "json").rows(t)
	assert.Equal(t, jobRow{Namespace: "ml", Project: "vision", Job: "bulk", Submission: bulk.ID, Action: "wait"}, got.Jobs[1], "in order among the others")
}

func TestARefusalYieldsOnlyToAPodsOwnIssue(t *testing.T) {
	got := piped(t, record(t, refused...)+bulkPod(t, corev1.PodStatus{Phase: corev1.PodSucceeded})).stdout
	assert.Contains(t, got, "1 pod: wait (CreateRefused)", "three members have yet to run")

	got = piped(t, record(t, refused...)+bulkPod(t, corev1.PodStatus{Phase: corev1.PodFailed, Reason: "Evicted"})).stdout
	assert.Contains(t, got, "1 pod: retry (Disrupted")
	assert.Contains(t, got, "also: CreateRefused: "+overQuota)
}

func TestOtherRecordsAndConfigMapsArePassedOver(t *testing.T) {
	for name, dump := range map[string]string{
		"nothing refused": record(t),
		"refusal is over": record(t, append(refused, lifecycle.Progress{Submission: bulk.ID, Created: []int{0}})...),
		"aborted":         record(t, append(refused, lifecycle.Abort{})...),
		"not a job's":     `{"kind": "ConfigMap", "metadata": {"name": "x"}, "data": {"status": "{\"state\": \"Failed\", \"reason\": \"InvalidPod\"}"}}`,
		"data of its own": `{"kind": "ConfigMap", "metadata": {"name": "x"}, "data": {"status": 1}}`,
	} {
		assert.Equal(t, result{stdout: "no pods found\n"}, piped(t, dump), name)
	}
	assert.Equal(t, result{stdout: "no pods found\n"}, piped(t, record(t, refused...), "-n", "other"))
}
