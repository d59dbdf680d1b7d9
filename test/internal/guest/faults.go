package guest

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// StopKubelet kills the kubelet and keeps it down. Containers run on.
func (g *Guest) StopKubelet() error {
	_, err := g.Run("touch /run/hold-kubelet && kill -KILL $(pidof kubelet) && while pidof kubelet; do sleep 1; done")
	return err
}

// StartKubelet lets init start the kubelet, and does not wait for it.
func (g *Guest) StartKubelet() error {
	_, err := g.Run("rm -f /run/hold-kubelet")
	return err
}

// Freeze stops the guest's CPU, so that the node falls silent with its processes alive.
func (g *Guest) Freeze() error {
	_, err := g.command("stop", nil)
	return err
}

// Thaw undoes Freeze.
func (g *Guest) Thaw() error {
	if _, err := g.command("cont", nil); err != nil {
		return err
	}
	return g.setClock()
}

// Reset cuts the guest's power and boots it from the same disk. It does not wait for the kubelet.
func (g *Guest) Reset() error {
	if _, err := g.Run("sync"); err != nil {
		return err
	}
	// Frozen meanwhile, so that the old shell cannot take the next command.
	if err := g.Freeze(); err != nil {
		return err
	}
	if _, err := g.command("system_reset", nil); err != nil {
		return err
	}
	if err := g.Thaw(); err != nil {
		return err
	}
	return g.StartKubelet()
}

// FillMemory takes the node's available memory below the kubelet's eviction threshold.
// It returns once the node is tainted for that, so that AwaitReady can see the pressure end.
func (g *Guest) FillMemory() error {
	if _, err := g.Run("fallocate -l 1100M /run/ballast"); err != nil {
		return err
	}
	return g.awaitNode("is under memory pressure", func(node *corev1.Node) bool {
		return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeMemoryPressure })
	})
}

// FreeMemory undoes FillMemory.
func (g *Guest) FreeMemory() error {
	_, err := g.Run("rm -f /run/ballast")
	return err
}
