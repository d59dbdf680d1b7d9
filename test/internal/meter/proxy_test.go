package meter_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/podsteward/podsteward/test/internal/meter"
)

func TestProxyCountsRequestsAndBytesByNamespace(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "reply") }))
	defer server.Close()
	meters := map[string]*meter.Meter{"": meter.New(0), "ns": meter.New(0)}
	proxy, err := meter.NewProxy(&rest.Config{Host: server.URL}, func(namespace string) *meter.Meter { return meters[namespace] })
	require.NoError(t, err)
	defer proxy.Close()
	send := func(config *rest.Config, method, path, body string) int {
		client, err := rest.HTTPClientFor(config)
		require.NoError(t, err)
		request, err := http.NewRequestWithContext(t.Context(), method, config.Host+path, strings.NewReader(body))
		require.NoError(t, err)
		response, err := client.Do(request)
		require.NoError(t, err)
		_, err = io.Copy(io.Discard, response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response.StatusCode
	}

	send(proxy.Config, "POST", "/api/v1/namespaces/ns/pods", "pod")
	send(proxy.Config, "GET", "/api/v1/namespaces/ns/pods?labelSelector=a", "")
	send(proxy.Config, "GET", "/api/v1/namespaces/ns/pods/a", "")
	send(proxy.Config, "PUT", "/apis/batch/v1/namespaces/ns/jobs/a/status", "status")
	send(proxy.Config, "POST", "/api/v1/namespaces/ns/events", "event")
	send(proxy.Config, "GET", "/api/v1/pods?watch=true", "")
	send(proxy.Config, "GET", "/healthz", "")
	assert.Equal(t, http.StatusUnauthorized, send(rest.AnonymousClientConfig(proxy.Config), "GET", "/api/v1/pods", ""))

	assert.Equal(t, meter.Usage{
		Calls: meter.Calls{{Verb: "create", Resource: "pods"}: 1, {Verb: "list", Resource: "pods"}: 1, {Verb: "get", Resource: "pods"}: 1, {Verb: "update", Resource: "jobs"}: 1, {Verb: "create", Resource: "events"}: 1},
		Bytes: len("pod") + len("status") + 4*len("reply"),
	}, meters["ns"].Usage())
	assert.Equal(t, 4, meters["ns"].Usage().Calls.Total())
	assert.Equal(t, meter.Calls{{Verb: "watch", Resource: "pods"}: 1, {Verb: "get", Resource: "/healthz"}: 1}, meters[""].Usage().Calls)
}
