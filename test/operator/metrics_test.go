package operator_test

import (
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMetricsCountWhatHappenedAndNameNoJob(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := listener.Addr().String()
	require.NoError(t, listener.Close())
	startOperator(t, install(t), "-metrics-bind-address", address, "-force-after", "0s")

	s := newSession(t)
	s.apply("job", "Invalid", 0)
	s.await("Failed")
	s.stubborn.Store(true)
	s.edit(`{"workers": 1, "template": {"spec": {"terminationGracePeriodSeconds": 1, "containers": [{"name": "main", "image": "quick"}]}}}`)
	s.await("Succeeded")

	require.EventuallyWithT(t, func(c *assert.CollectT) {
		response, err := http.Get("http://" + address + "/metrics")
		require.NoError(c, err)
		defer func() { _ = response.Body.Close() }()
		body, err := io.ReadAll(response.Body)
		require.NoError(c, err)
		for _, series := range []string{
			`podsteward_transitions_total{from="None",to="Pending"}`,
			`podsteward_transitions_total{from="Failing",to="Failed"}`,
			`podsteward_issues_total{kind="BadImage"}`,
			`podsteward_teardown_seconds_count{state="Succeeding"}`,
			`podsteward_forced_deletions_total`,
			`podsteward_cache_pods{state="observed"}`,
		} {
			assert.Regexp(c, `\n\Q`+series+`\E [1-9]`, string(body))
		}
		assert.NotContains(c, string(body), s.namespace)
	}, patience, tick)
}
