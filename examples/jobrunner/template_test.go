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
