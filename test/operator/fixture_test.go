// Package operator_test drives examples/operator with kubectl, and tests the
// store that it uses, on a real API server.
package operator_test

import (
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/test/internal/process"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

const (
	serviceAccount    = "system:serviceaccount:gangjob-system:gangjob-operator"
	trackingFinalizer = "podsteward.dev/tracking"
	startGate         = "podsteward.dev/start"
	roleLabel         = "example.podsteward.dev/role"
	patience          = time.Minute
	tick              = 100 * time.Millisecond
)

var (
	operatorBinary = process.Example("operator")
	installOnce    sync.Once
)

// No garbage collector runs, so whatever goes was removed by the operator.
func TestMain(m *testing.M) { os.Exit(realcluster.Main(m, strict())) }

func strict() realcluster.Options {
	return realcluster.Options{Audit: true, APIServerFlags: []string{"--enable-admission-plugins=OwnerReferencesPermissionEnforcement"}}
}

func config(path string) string {
	return filepath.Join(process.Checkout(), "examples", "operator", "config", path)
}

// install follows the README, and returns the operator's access.
func install(t *testing.T) realcluster.Access {
	installOnce.Do(func() { installOn(t, realcluster.Shared(), "-k", config(""), "--warnings-as-errors") })
	return realcluster.Shared().Login(t, serviceAccount)
}

// installOn runs kubectl apply, and waits until what it applied is in force.
func installOn(t *testing.T, cluster *realcluster.Cluster, args ...string) session {
	admin := session{t: t, cluster: cluster, namespace: "gangjob-system"}
	admin.kubectl(append([]string{"apply"}, args...)...)
	admin.awaitCRD("gangjobs.example.podsteward.dev")
	for _, resource := range []string{"leases", "pods"} { // one for each binding
		admin.eventually(`^yes`, "auth", "can-i", "create", resource, "--as", serviceAccount)
	}
	return admin
}

// startOperator runs a replica, which gives up its lease when the test ends.
func startOperator(t *testing.T, access realcluster.Access, flags ...string) *process.Process {
	operator := process.Run(t, operatorBinary, append(flags, "-kubeconfig", access.Kubeconfig)...)
	t.Cleanup(func() {
		if !operator.Exited() {
			require.NoError(t, operator.Signal(syscall.SIGTERM))
			assert.Zero(t, operator.Wait(t, patience))
		}
	})
	return operator
}

func requests(t *testing.T, cluster *realcluster.Cluster, filter realcluster.Request) []realcluster.Request {
	t.Helper()
	found, err := cluster.Requests(filter)
	require.NoError(t, err)
	return found
}

// freeAddress returns a loopback address that nothing listens on.
func freeAddress(t *testing.T) string {
	port, err := realcluster.FreePort()
	require.NoError(t, err)
	return net.JoinHostPort("127.0.0.1", port)
}

// fetch returns the body of a page that answers 200.
func fetch(c *assert.CollectT, url string) string {
	response, err := http.Get(url)
	require.NoError(c, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	require.NoError(c, err)
	require.Equal(c, http.StatusOK, response.StatusCode, "%s", body)
	return string(body)
}
