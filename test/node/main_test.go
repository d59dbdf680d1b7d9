//go:build realnode

package node

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"testing"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/podsteward/podsteward/test/internal/guest"
	"github.com/podsteward/podsteward/test/internal/process"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

const (
	// patience bounds every wait. Only a failing test waits that long.
	patience = 6 * time.Minute
	tick     = 250 * time.Millisecond
)

var (
	guestFolder = flag.String("guest", "", "boot the guest that hack/install-guest.sh built in this `folder`")
	kubeconfig  = flag.String("cluster", "", "use the cluster in this kubeconfig `file`, and skip the tests that need access to a node")
	image       = flag.String("image", "busybox:1.37", "with -cluster, the pods' `image`, which must be a busybox")
	hostNetwork = flag.Bool("host-network", false, "with -cluster, run the pods in their node's network")
	record      = flag.Bool("record", false, "save the history of each job whose test passes in internal/test/recorded")
)

var (
	client kubernetes.Interface
	// node is nil on a cluster that was given by name.
	node *guest.Guest

	jobrunnerBinary, triageBinary = process.Example("jobrunner"), process.Example("triage")

	waitUntil = realcluster.Poll{Interval: tick, Timeout: patience}.Until
)

func TestMain(m *testing.M) {
	status, err := runTests(m)
	if err != nil {
		log.Print(err)
		status = 1
	}
	os.Exit(status)
}

func runTests(m *testing.M) (status int, err error) {
	realcluster.SetParallel(64) // startingPods limits the load.
	flag.Parse()
	if (*guestFolder == "") == (*kubeconfig == "") {
		return 0, errors.New("give one of -guest and -cluster, or run make node")
	}
	if *guestFolder != "" {
		began := time.Now()
		if node, err = guest.Start(*guestFolder); err != nil {
			return 0, err
		}
		defer node.Stop()
		log.Printf("The guest was ready after %s.", time.Since(began).Round(time.Second))
		*kubeconfig, *image, *hostNetwork = node.Cluster.Kubeconfig, guest.Image, true
	}
	if client, err = connect(*kubeconfig); err != nil {
		return 0, fmt.Errorf("kubeconfig %s: %w", *kubeconfig, err)
	}
	status = m.Run()
	if status != 0 && node != nil {
		log.Printf("The guest's console and the end of its kubelet's log:\n%s", node.Diagnostics())
	}
	return status, nil
}

// connect reads that file alone, and never falls back on $KUBECONFIG or a pod's service account.
func connect(path string) (kubernetes.Interface, error) {
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: path}).Load()
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, &clientcmd.ConfigOverrides{}).ClientConfig()
	if err != nil {
		return nil, err
	}
	config.QPS, config.Burst = 50, 100
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	_, err = client.Discovery().ServerVersion()
	return client, err
}

// needsGuest marks a test that acts on the node, or counts on its size or its registry.
func needsGuest(t *testing.T) {
	t.Helper()
	if node == nil {
		t.Skip("this test needs the guest, and a cluster was given by name")
	}
}
