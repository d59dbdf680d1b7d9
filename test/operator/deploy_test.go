package operator_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/podsteward/podsteward/test/internal/realcluster"
)

// No container runs here: each replica is the binary, with the arguments and the
// service account of a pod that the Deployment made.
func TestTheDeploymentFromApplyToUninstall(t *testing.T) {
	opts := strict()
	opts.Controllers = []string{"deployment-controller", "replicaset-controller", "namespace-controller", "garbage-collector-controller"}
	opts.CRDPaths = []string{config("crd")} // or the garbage collector learns of it only after 30 seconds
	cluster := realcluster.Own(t, opts)
	admin := installOn(t, cluster, "-k", config(""))

	_, err := admin.try("", "run", "unrestricted", "--image=image")
	require.ErrorContains(t, err, `violates PodSecurity "restricted:latest"`)
	admin.eventually(`^(pod/gangjob-operator-\S+\n){2}$`, "get", "pods", "-o", "name")
	replicas := admin.pods()
	assert.Equal(t, "gangjob-operator:dev", replicas[0].Spec.Containers[0].Image)
	access := tokenFor(admin, replicas[0].Spec.ServiceAccountName)

	t.Run("both replicas are ready, and one works", func(t *testing.T) {
		for _, pod := range replicas {
			startReplica(t, access, pod)
		}
		s := newSessionOn(t, cluster)
		resilientSampleSucceeds(t, s)
		assert.NotEmpty(t, admin.kubectl("get", "lease/gangjob-operator", "-o", "jsonpath={.spec.holderIdentity}"))

		doomed := newSessionOn(t, cluster)
		doomed.runHeld(2)
		doomed.kubectl("delete", "namespace", doomed.namespace, "--timeout", patience.String())
	})
	t.Run("pods are freed after the operator has gone", func(t *testing.T) { freeAfterUninstall(t, cluster, access) })
	t.Run("an orderly uninstall leaves nothing", func(t *testing.T) { uninstallInOrder(t, cluster, access) })
}

// tokenFor returns access by a service account's token, as a pod has it.
func tokenFor(admin session, account string) realcluster.Access {
	kubeconfig, err := clientcmd.LoadFromFile(admin.cluster.Kubeconfig)
	require.NoError(admin.t, err)
	token := strings.TrimSpace(admin.kubectl("create", "token", account))
	for user := range kubeconfig.AuthInfos {
		kubeconfig.AuthInfos[user] = &clientcmdapi.AuthInfo{Token: token}
	}
	path := filepath.Join(admin.t.TempDir(), "kubeconfig")
	require.NoError(admin.t, clientcmd.WriteToFile(*kubeconfig, path))
	return realcluster.Access{Kubeconfig: path}
}

// startReplica does a kubelet's part, with the pod's port moved to loopback, and
// returns once both probes pass.
func startReplica(t *testing.T, access realcluster.Access, pod corev1.Pod) {
	container, address := pod.Spec.Containers[0], freeAddress(t)
	require.Len(t, container.Ports, 1)
	require.Len(t, container.Env, 1)
	port, variable := container.Ports[0], container.Env[0]
	require.Equal(t, "metadata.namespace", variable.ValueFrom.FieldRef.FieldPath)

	const flag = "-health-probe-bind-address="
	args := slices.Clone(container.Args)
	at := slices.Index(args, fmt.Sprintf("%s:%d", flag, port.ContainerPort))
	require.NotEqual(t, -1, at, "the probes are served on the container's port")
	args[at] = flag + address
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "$("+variable.Name+")", pod.Namespace)
	}
	startOperator(t, access, args...)

	for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe} {
		require.Equal(t, port.Name, probe.HTTPGet.Port.String())
		require.EventuallyWithT(t, func(c *assert.CollectT) { fetch(c, "http://"+address+probe.HTTPGet.Path) }, patience, tick)
	}
}
