package operator_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMetricsCountWhatHappenedAndNameNoJob(t *testing.T) {
	address := freeAddress(t)
	startOperator(t, install(t), "-metrics-bind-address", address, "-force-after", "0s")

	s := newSession(t)
	s.apply("job", "Invalid", 0)
	s.await("Failed")
	s.stubborn.Store(true)
	s.edit(`{"workers": 1, "template": {"spec": {"terminationGracePeriodSeconds": 1, "containers": [{"name": "main", "image": "quick"}]}}}`)
	s.await("Succeeded")

	require.EventuallyWithT(t, func(c *assert.CollectT) {
		body := fetch(c, "http://"+address+"/metrics")
		for _, series := range []string{
			`podsteward_transitions_total{controller="gangjob-operator",from="None",to="Pending"}`,
			`podsteward_transitions_total{controller="gangjob-operator",from="Failing",to="Failed"}`,
			`podsteward_issues_total{controller="gangjob-operator",kind="BadImage"}`,
			`podsteward_teardown_seconds_count{controller="gangjob-operator",state="Succeeding"}`,
			`podsteward_forced_deletions_total{controller="gangjob-operator"}`,
			`podsteward_cache_pods{controller="gangjob-operator",state="observed"}`,
		} {
			assert.Regexp(c, `\n\Q`+series+`\E [1-9]`, body)
		}
		assert.NotContains(c, body, s.namespace)
	}, patience, tick)
}
