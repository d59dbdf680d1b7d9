package main

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/lifecycle"
)

func withArgs(args string) string {
	return "apiVersion: v1\nkind: Pod\nspec:\n  restartPolicy: Never\n  containers:\n  - {name: main, image: x, args: [" + args + "]}\n"
}

func TestATemplateWithinTheLimitRunsWhateverItsCharacters(t *testing.T) {
	for _, tc := range []struct{ quote, written, read string }{
		{`'`, "><&", "><&"}, {`'`, `"\`, `"\`}, {`"`, `\e\L`, "\x1b\u2028"},
	} {
		n := (maxTemplate - len(withArgs("''"))) / len(tc.written)
		inBubble(t, func(t *testing.T, f *fixture) {
			state, err := f.follow(f.cluster.NewClient("jobrunner"), time.Hour)
			require.NoError(t, err, tc.written)
			assert.Equal(t, lifecycle.Succeeded, state)
			assert.Equal(t, []string{strings.Repeat(tc.read, n)}, f.pods()[0].Spec.Containers[0].Args)
		}, "-f", manifestFile(t, withArgs(tc.quote+strings.Repeat(tc.written, n)+tc.quote)))
	}
}

func TestATemplateThatCannotBeStoredIsRefused(t *testing.T) {
	noise := make([]byte, 300_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	_, err := parseTemplate(strings.NewReader(withArgs("&a " + base64.StdEncoding.EncodeToString(noise) + ", *a, *a")))
	assert.ErrorContains(t, err, "limit of 512 KiB")
}

func TestADefinitionReplacesOneOfAnySize(t *testing.T) {
	cm := &corev1.ConfigMap{Data: map[string]string{}}
	for _, size := range []int{1, 2 * maxTemplate, 2} {
		want := definition{Template: &corev1.Pod{Spec: corev1.PodSpec{Hostname: strings.Repeat("x", size)}}}
		require.NoError(t, want.writeTo(cm))
		got, err := readDefinition(cm)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Equal(t, 1, len(cm.Data)+len(cm.BinaryData))
	}
}

func TestADefinitionOfTheLastReleaseLoads(t *testing.T) {
	const stored = `{"revision":2,"members":3,"retries":1,"template":{"metadata":{},"spec":{"containers":` +
		`[{"name":"main","args":["a \u003e b"],"resources":{}}]},"status":{}}}`
	got, err := readDefinition(&corev1.ConfigMap{Data: map[string]string{"definition": stored}})
	require.NoError(t, err)
	template := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Args: []string{"a > b"}}}}}
	assert.Equal(t, definition{Revision: 2, Members: 3, Retries: 1, Template: template}, got)
}

func TestACompressedDefinitionThatIsDamagedSaysSo(t *testing.T) {
	_, err := readDefinition(&corev1.ConfigMap{BinaryData: map[string][]byte{compressedKey: []byte("not compressed")}})
	require.ErrorIs(t, err, lifecycle.ErrDamaged)
	assert.ErrorContains(t, err, compressedKey)
}
