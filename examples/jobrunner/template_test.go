package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASavedPodLosesWhatTiedItToItsNodeAndController(t *testing.T) {
	const written = `
apiVersion: v1
kind: Pod
metadata:
  labels: {team: a, pod-template-hash: 5d8f, batch.kubernetes.io/controller-uid: u}
  annotations: {note: b, podsteward.dev/gate-lifted: "2026-03-01T12:00:00Z"}
  finalizers: [example.com/keep, batch.kubernetes.io/job-tracking]
spec:
  nodeName: node-7
  containers: [{name: main, image: x}]
  ephemeralContainers: [{name: debugger, image: x}]
`
	pod, err := parseTemplate(strings.NewReader(written + "status: {phase: Failed}"))
	require.NoError(t, err)
	assert.Empty(t, pod.Spec.NodeName)
	assert.Empty(t, pod.Spec.EphemeralContainers)
	assert.Equal(t, map[string]string{"team": "a"}, pod.Labels)
	assert.Equal(t, map[string]string{"note": "b"}, pod.Annotations)
	assert.Equal(t, []string{"example.com/keep"}, pod.Finalizers)

	pod, err = parseTemplate(strings.NewReader(written))
	require.NoError(t, err)
	assert.Equal(t, "node-7", pod.Spec.NodeName, "its author chose the node")
}

func TestATemplateThatAliasesBlowUpIsRefused(t *testing.T) {
	const header = "apiVersion: v1\nkind: Pod\nspec:\n  containers:\n  - args: [&a "
	_, err := parseTemplate(strings.NewReader(header + strings.Repeat("x", 240_000) + strings.Repeat(", *a", 20_000) + "]"))
	require.ErrorContains(t, err, "with its aliases expanded, it is larger than the limit of 2 MiB")

	pod, err := parseTemplate(strings.NewReader(header + "x, *a]"))
	require.NoError(t, err)
	assert.Equal(t, []string{"x", "x"}, pod.Spec.Containers[0].Args)
}

func TestATemplateOfTooManyObjectsIsRefused(t *testing.T) {
	for _, item := range []string{"{},", "~,", "*a,"} {
		_, err := parseTemplate(strings.NewReader("apiVersion: v1\nkind: Pod\nspec:\n  containers: [&a {}," + strings.Repeat(item, maxObjects) + "]"))
		assert.ErrorContains(t, err, "limit of 25000 objects", item)
	}
}

func TestATemplateOfTooManyContainersIsRefused(t *testing.T) {
	_, err := parseTemplate(strings.NewReader("apiVersion: v1\nkind: Pod\nspec:\n  containers: [{}]\n  initContainers: [" + strings.Repeat("{},", maxContainers) + "]"))
	assert.ErrorContains(t, err, "limit of 1000 containers")
}

func TestATemplateInJSONMayUseAllOfJSON(t *testing.T) {
	const start = `{"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"args": ["\ud83d\ude00", "a\/b"]}], "priority": 2.0`
	pod, err := parseTemplate(strings.NewReader("\ufeff\r\n" + start + "}}\r\n"))
	require.NoError(t, err)
	assert.Equal(t, []string{"😀", "a/b"}, pod.Spec.Containers[0].Args)
	assert.EqualValues(t, 2, *pod.Spec.Priority)

	_, err = parseTemplate(strings.NewReader(start + `, "priority": 3}}`))
	assert.ErrorContains(t, err, `duplicate field "spec.priority"`)
}
