//go:build realnode

package node

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/podsteward/podsteward/test/internal/guest"
	"github.com/podsteward/podsteward/test/internal/process"
)

func TestTheGuestAndItsControlPlaneAnswerNoOtherLocalUser(t *testing.T) {
	needsGuest(t)
	var sockets []string
	for _, dir := range []string{node.Dir(), node.Cluster.Dir()} {
		info, err := os.Stat(dir)
		require.NoError(t, err)
		assert.Equal(t, fs.FileMode(0o700), info.Mode().Perm(), "the folder with the keys and sockets")
		entries, err := os.ReadDir(dir)
		require.NoError(t, err)
		for _, entry := range entries {
			if entry.Type() == fs.ModeSocket {
				sockets = append(sockets, entry.Name())
			}
		}
	}
	assert.ElementsMatch(t, []string{"shell.sock", "monitor.sock", "etcd-client:0", "etcd-peer:0"}, sockets)
	forwarded, err := node.ForwardedPorts()
	require.NoError(t, err)
	assert.Equal(t, []string{node.KubeletAddress()}, forwarded)

	get := func(url string, credentials rest.TLSClientConfig) int {
		credentials.Insecure, credentials.CAData = true, nil // The kubelet signs its own certificate.
		web, err := rest.HTTPClientFor(&rest.Config{TLSClientConfig: credentials, Timeout: patience})
		require.NoError(t, err)
		response, err := web.Get(url)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response.StatusCode
	}
	anonymous, ordinaryUser := rest.TLSClientConfig{}, node.Cluster.Login(t, "someone").Config.TLSClientConfig
	kubelet, proxy := "https://"+node.KubeletAddress()+"/pods", node.Cluster.Config.Host+"api/v1/nodes/"+guest.NodeName+"/proxy/pods"
	apiServer := rest.TLSClientConfig{CertFile: filepath.Join(node.Dir(), "kubelet-client.crt"), KeyFile: filepath.Join(node.Dir(), "kubelet-client.key")}
	assert.Equal(t, http.StatusOK, get(kubelet, apiServer))
	assert.Equal(t, http.StatusUnauthorized, get(kubelet, anonymous))
	assert.Equal(t, http.StatusUnauthorized, get(kubelet, ordinaryUser))
	assert.Equal(t, http.StatusForbidden, get(proxy, anonymous))
	assert.Equal(t, http.StatusOK, get("http://"+node.Cluster.EtcdAddress()+"/health", anonymous))
	assert.Equal(t, http.StatusNotFound, get("http://"+node.Cluster.EtcdAddress()+"/version", anonymous), "etcd's API is not on its port")
}

// The guest's cluster stands in for any other.
func TestAClusterIsTakenByNameAndNeverFromTheEnvironment(t *testing.T) {
	needsGuest(t)
	t.Parallel()
	self, err := os.Executable()
	require.NoError(t, err)

	unnamed := process.Run(t, "env", "KUBECONFIG="+*kubeconfig, self)
	assert.Equal(t, 1, unnamed.Wait(t, patience))
	assert.Contains(t, unnamed.Stderr(), "give one of -guest and -cluster")

	named := process.Run(t, "env", "KUBECONFIG="+filepath.Join(t.TempDir(), "absent"), self,
		"-cluster", *kubeconfig, "-image", *image, "-host-network", "-test.v", "-test.run", "FailedInitContainer|Reboot")
	assert.Zero(t, named.Wait(t, 2*patience))
	assert.Contains(t, named.Stdout(), "--- PASS: TestAFailedInitContainerKeepsItsLog")
	assert.Contains(t, named.Stdout(), "--- SKIP: TestARebootIsNotTheUsersFault")
}
