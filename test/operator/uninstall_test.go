package operator_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/test/internal/process"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

// The shell blocks under the README's heading "Uninstalling", in their order.
const (
	orderlyUninstall = iota
	freePods
	removeGangJobs
	uninstallBlocks
)

// followReadme runs one of those blocks as it stands, in the README's folder.
func followReadme(t *testing.T, cluster *realcluster.Cluster, block int) {
	t.Helper()
	readme, err := os.ReadFile(config("../README.md"))
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(readme), "\n## Uninstalling\n")
	section, _, _ = strings.Cut(section, "\n## ")
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1)
	require.Len(t, blocks, uninstallBlocks)

	kubectl, err := realcluster.Binary("kubectl")
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	defer cancel()
	shell := exec.CommandContext(ctx, "/bin/sh", "-ec", blocks[block][1])
	shell.Dir, shell.WaitDelay = config(".."), tick
	shell.Env = []string{"PATH=" + filepath.Dir(kubectl), "KUBECONFIG=" + cluster.Kubeconfig, "HOME=" + t.TempDir()}
	out, err := shell.CombinedOutput()
	require.NoError(t, err, "%s\n%s", blocks[block][1], out)
}

func freeAfterUninstall(t *testing.T, cluster *realcluster.Cluster, access realcluster.Access) {
	const theirFinalizer, theirGate = "kueue.x-k8s.io/managed", "kueue.x-k8s.io/admission"
	operator := startOperator(t, access, "-leader-elect=false")
	s, other := newSessionOn(t, cluster), newSessionOn(t, cluster)
	pods, otherPods := s.runHeld(2), other.runHeld(0)
	operator.Kill()

	running, shared, deleted := pods[0].Name, pods[1].Name, pods[2].Name
	s.kubectl("patch", "pod", shared, "-p", `{"metadata": {"finalizers": ["`+theirFinalizer+`"]}}`)
	s.createLate(pods[0], "gated", startGate)
	s.createLate(pods[0], "gated-twice", startGate, theirGate)
	s.createLate(pods[0], "gated-and-deleted", startGate)
	s.kubectl("delete", "pod", deleted, "gated-and-deleted", "--wait=false")
	foreign := otherPods[0]
	foreign.Labels, foreign.OwnerReferences = nil, nil
	other.createLate(foreign, "of-another-controller", startGate)
	require.Len(t, s.pods(), 6)

	for range 2 {
		followReadme(t, cluster, freePods)
		s.awaitHolds(map[string][]string{running: nil, shared: {theirFinalizer}, "gated": nil, "gated-twice": {theirGate}})
		other.awaitHolds(map[string][]string{otherPods[0].Name: nil, "of-another-controller": {trackingFinalizer, startGate}})
	}
	s.eventually(`^Running$`, "get", "pod/gated", "-o", "jsonpath={.status.phase}")

	followReadme(t, cluster, removeGangJobs)
	assert.Empty(t, s.kubectl("get", "gangjobs", "-A", "-o", "name"))
	s.awaitHolds(map[string][]string{shared: {theirFinalizer}})
}

func uninstallInOrder(t *testing.T, cluster *realcluster.Cluster, access realcluster.Access) {
	process.Run(t, operatorBinary, "-leader-elect=false", "-kubeconfig", access.Kubeconfig)
	s := newSessionOn(t, cluster)
	s.runHeld(1)
	followReadme(t, cluster, orderlyUninstall)
	assert.Empty(t, s.remains())
	assert.NotContains(t, s.kubectl("get", "namespaces,crds,clusterroles,clusterrolebindings", "-o", "name"), "gangjob")
}
