package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func manifestFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pod.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func manifestIn(t *testing.T, namespace string) string {
	t.Helper()
	return manifestFile(t, strings.Replace(string(builtInTemplate), "name: member", "namespace: '"+namespace+"'", 1))
}

func TestTheJobRunsInTheNamespaceThatEitherNames(t *testing.T) {
	for _, tc := range []struct{ manifest, flags, want string }{
		{"", "", "default"},
		{"", "-namespace ml", "ml"},
		{"ml", "", "ml"},
		{"ml", "-namespace ml", "ml"},
	} {
		inBubble(t, func(t *testing.T, f *fixture) {
			_, err := f.follow(f.cluster.NewClient("jobrunner"), time.Hour)
			require.NoError(t, err)
			assert.Equal(t, tc.want, f.pods()[0].Namespace)
			assert.Equal(t, tc.want, f.records()[0].Namespace)
			assert.Empty(t, f.opts.template.Namespace, "stored templates have none")
		}, append(strings.Fields(tc.flags), "-f", manifestIn(t, tc.manifest))...)
	}
}

func TestAManifestsNamespaceMustBeValidAndAgreeWithTheFlag(t *testing.T) {
	_, err := parseFlags([]string{"-f", manifestIn(t, "ml"), "-namespace", "default"}, io.Discard)
	require.ErrorContains(t, err, `names the namespace "ml", but -namespace is "default"`)
	_, err = parseFlags([]string{"-f", manifestIn(t, "No/Name")}, io.Discard)
	require.ErrorContains(t, err, "No/Name")
}
