//go:build realspark

package spark

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var sparkSubmit = flag.String("spark-submit", "", "the `path` of the real spark-submit")

func TestAnApplicationWithTheRealSparkSubmit(t *testing.T) {
	require.NotEmpty(t, *sparkSubmit, `run this test with "make spark"`)
	t.Setenv("SPARK_LOCAL_IP", "127.0.0.1") // or it looks up this machine's name
	f := newFixture(t, *sparkSubmit, "garbage-collector-controller")
	// Beside the driver, spark-submit creates a Service and a ConfigMap that the driver owns.
	dependents := func() int {
		core := f.cluster.Client.CoreV1()
		services, err := core.Services(f.namespace).List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		configMaps, err := core.ConfigMaps(f.namespace).List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		return len(services.Items) + len(configMaps.Items)
	}

	f.runToCompletion()

	assert.Subset(t, f.driver().Spec.Containers[0].Args, []string{"driver", "org.apache.spark.examples.SparkPi", "200"})
	f.waitUntil("only the last driver's are left", func() bool { return dependents() == 2 })
	f.deleteApplication()
	f.waitUntil("those are gone too", func() bool { return dependents() == 0 })
}
