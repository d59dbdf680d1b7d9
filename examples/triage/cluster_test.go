package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// serve plays an API server that holds the sample under prefix, in two pages,
// and returns a kubeconfig whose namespace is ml.
func serve(t *testing.T, prefix string, podsCode, extrasCode int, records ...string) string {
	t.Helper()
	items := sampleItems(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, http.MethodGet, r.Method)
		assert.Equal(t, "500", r.FormValue("limit"))
		code, kind, next, page := podsCode, "PodList", "", items[2:5]
		switch {
		case r.URL.Path == prefix+"/events":
			code, kind, page = extrasCode, "EventList", items[5:]
		case r.URL.Path == prefix+"/configmaps":
			assert.Equal(t, recordSelector, r.FormValue("labelSelector"))
			code, kind, page = extrasCode, "ConfigMapList", records
		case r.URL.Path != prefix+"/pods":
			code = http.StatusNotFound
		case r.FormValue("continue") == "":
			next, page = "more", items[:2]
		}
		if code != http.StatusOK {
			w.WriteHeader(code)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, err := fmt.Fprintf(w, `{"apiVersion":"v1","kind":%q,"metadata":{"continue":%q},"items":[%s]}`, kind, next, strings.Join(page, ","))
		assert.NoError(t, err)
	}))
	t.Cleanup(server.Close)

	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(path, []byte(`
current-context: test
contexts: [{name: test, context: {cluster: test, namespace: ml}}]
clusters: [{name: test, cluster: {server: "`+server.URL+`"}}]
`), 0o600))
	return path
}

func TestClusterIsReadInPages(t *testing.T) {
	for flag, prefix := range map[string]string{"-o=tree": "/api/v1/namespaces/ml", "-n=other": "/api/v1/namespaces/other", "-A": "/api/v1"} {
		t.Run(flag, func(t *testing.T) {
			got := command(t, nil, "-kubeconfig", serve(t, prefix, http.StatusOK, http.StatusOK), flag)
			if flag == "-n=other" {
				assert.Equal(t, result{stdout: "no pods found\n"}, got, "the sample's pods are all in ml")
				return
			}
			assert.Equal(t, result{stdout: sample(t, "tree.golden")}, got)
		})
	}
}

func TestRecordsAreReadFromTheCluster(t *testing.T) {
	got := command(t, nil, "-A", "-kubeconfig", serve(t, "/api/v1", http.StatusOK, http.StatusOK, record(t, refused...)))
	assert.Contains(t, got.stdout, overQuota)
}

func TestForbiddenEventsAndRecordsAreDoneWithout(t *testing.T) {
	t.Setenv("KUBECONFIG", serve(t, "/api/v1", http.StatusOK, http.StatusForbidden))
	got := command(t, nil, "-A", "-o", "json")
	assert.Contains(t, got.stderr, "going on without events")
	assert.Contains(t, got.stderr, "going on without job records")
	assert.Contains(t, got.rows(t).Jobs, jobRow{Namespace: "ml", Project: "vision", Job: "export", Submission: "k7x2q", Action: "wait"})
}

func TestOtherListErrorsExit2(t *testing.T) {
	command(t, nil, "-A", "-kubeconfig", serve(t, "/api/v1", http.StatusForbidden, http.StatusOK)).requireRefusal(t, "list pods")
	command(t, nil, "-A", "-kubeconfig", serve(t, "/api/v1", http.StatusOK, http.StatusInternalServerError)).requireRefusal(t, "list events")
}
