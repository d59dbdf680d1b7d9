package realcluster

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
)

// Node is a Node object that reports itself Ready every second.
type Node struct {
	// Name is also the value of the node's kubernetes.io/hostname label.
	Name string

	stop      context.CancelFunc
	reporting sync.WaitGroup
}

// Node creates a node that the scheduler can use, with room for 1,000 pods and
// the given number of CPUs. It is deleted when the test ends.
func (c *Cluster) Node(t testing.TB, cpus int64) *Node {
	t.Helper()
	nodes := c.Client.CoreV1().Nodes()
	n := &Node{Name: "node-" + rand.String(10)}
	_, err := nodes.Create(t.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: map[string]string{corev1.LabelHostname: n.Name}},
		Status: corev1.NodeStatus{Capacity: corev1.ResourceList{
			corev1.ResourcePods:   resource.MustParse("1000"),
			corev1.ResourceCPU:    *resource.NewQuantity(cpus, resource.DecimalSI),
			corev1.ResourceMemory: resource.MustParse("1Ti"),
		}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)

	report := func(ctx context.Context) error {
		patch := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Ready","status":"True","reason":"KubeletReady","lastHeartbeatTime":%q}]}}`,
			time.Now().UTC().Format(time.RFC3339))
		_, err := nodes.PatchStatus(ctx, n.Name, patch)
		return err
	}
	require.NoError(t, report(t.Context()))
	// Admission taints a new node as not ready, and only the node controller would undo that.
	_, err = nodes.Patch(t.Context(), n.Name, types.MergePatchType, []byte(`{"spec":{"taints":null}}`), metav1.PatchOptions{})
	require.NoError(t, err)

	ctx, stop := context.WithCancel(t.Context())
	n.stop = stop
	n.reporting.Go(func() {
		// As with a kubelet, the next report makes up for one that failed.
		wait.UntilWithContext(ctx, func(ctx context.Context) { _ = report(ctx) }, time.Second)
	})
	t.Cleanup(func() {
		n.StopReporting()
		assert.NoError(t, nodes.Delete(context.Background(), n.Name, metav1.DeleteOptions{}))
	})
	return n
}

// StopReporting makes the node fall silent, as if it had lost power.
func (n *Node) StopReporting() {
	n.stop()
	n.reporting.Wait()
}
