package podtest

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The names under which the cluster's own components write.
const (
	byScheduler        = "scheduler"
	byKubelet          = "kubelet"
	byNodeController   = "node-controller"
	byJobController    = "job-controller"
	byGarbageCollector = "garbage-collector"
)

// Kubernetes' defaults for noticing a silent node, and then for giving up its pods.
const (
	nodeMonitorGrace   = 50 * time.Second
	unreachableTimeout = 300 * time.Second
)

// SetNodeDown silences a node or brings it back. A node that is down gets no new
// pods, and its pods freeze: after 50 s they turn not Ready, 300 s later they are
// deleted, and they stay Terminating until they are forced or the node is back.
func (c *Cluster) SetNodeDown(node string, down bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	k := &c.kubelet
	if err := k.checkNode(node); err != nil || k.down[node] == down {
		return err
	}
	put(&k.down, node, down)
	if !down {
		k.leftovers.nodeIsBack(node)
	}
	var affected []*task
	for _, t := range k.tasks {
		if on := t.pod.Spec.NodeName; t.scripted && (on == node || on == "") {
			affected = append(affected, t)
		}
	}
	slices.SortFunc(affected, func(a, b *task) int { return cmp.Compare(a.order, b.order) })
	for _, t := range affected {
		if !down {
			k.regain(t)
		}
		if err := k.step(t); err != nil {
			return err
		}
	}
	return nil
}

// SetNodeClock puts a node's clock ahead of the API server's by offset, or behind
// it if offset is negative. That shifts the times in the statuses and events that
// its kubelet writes from now on, and not when anything happens.
func (c *Cluster) SetNodeClock(node string, offset time.Duration) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.kubelet.checkNode(node); err != nil {
		return err
	}
	put(&c.kubelet.clocks, node, offset)
	return nil
}

func (k *kubelet) checkNode(node string) error {
	if !slices.Contains(k.nodes, node) {
		return fmt.Errorf("podtest: no node %q among %q", node, k.nodes)
	}
	return nil
}

// schedule binds the pod to the next node that is up, or says why it cannot.
func (k *kubelet) schedule(t *task) {
	if len(t.pod.Spec.SchedulingGates) > 0 {
		return
	}
	reason, message := corev1.PodReasonUnschedulable, "node(s) had untolerated taint {node.kubernetes.io/unreachable: }"
	if t.script.Fate == Unschedulable {
		message = "Insufficient cpu"
	} else {
		for range k.nodes {
			node := k.nodes[k.turn]
			k.turn = (k.turn + 1) % len(k.nodes)
			if !k.down[node] {
				k.cluster.bind(byScheduler, t.pod, node)
				return
			}
		}
	}
	message = fmt.Sprintf("0/%d nodes are available: %[1]d %s.", len(k.nodes), message)
	if t.script.Fate == Unschedulable {
		reason, message = cmp.Or(t.script.Reason, reason), cmp.Or(t.script.Message, message)
	}
	if c := condition(t.pod, corev1.PodScheduled); c == nil || c.Reason != reason || c.Message != message {
		k.cluster.edit(byScheduler, t.pod, func(d draft) { d.setCondition(corev1.PodScheduled, false, reason, message) })
		k.warn(t, byScheduler, "FailedScheduling", message)
	}
}

// stepLost plays the node controller for a pod whose kubelet is silent.
func (k *kubelet) stepLost(t *task, now time.Time) (next time.Time, err error) {
	if finished(t.pod) {
		return next, nil
	}
	noticed := t.lostAt.Add(nodeMonitorGrace)
	if now.Before(noticed) {
		return noticed, nil
	}
	if ready := condition(t.pod, corev1.PodReady); ready != nil && ready.Status == corev1.ConditionTrue {
		k.cluster.edit(byNodeController, t.pod, func(d draft) { d.setCondition(corev1.PodReady, false, "", "") })
		k.warn(t, byNodeController, "NodeNotReady", "Node is not ready")
	}
	if t.pod.DeletionTimestamp != nil {
		return next, nil
	}
	if abandoned := noticed.Add(unreachableTimeout); now.Before(abandoned) {
		return abandoned, nil
	}
	return next, k.cluster.disrupt(byNodeController, t.pod, "DeletionByTaintManager", "Taint manager: deleting due to NoExecute taint", nil)
}

// regain has a lost pod's kubelet report again.
func (k *kubelet) regain(t *task) {
	switch {
	case t.lostAt.IsZero() || !hasStatuses(t.pod):
	case finished(t.pod):
		k.observeGeneration(t)
	default:
		k.report(t, func(draft) {})
	}
	t.lostAt = time.Time{}
}

// edit commits a change to a pod's status or node. The rest stays shared with
// the stored pod, and change must leave it alone.
func (c *Cluster) edit(client string, old *corev1.Pod, change func(draft)) {
	pod := *old
	pod.Status = *old.Status.DeepCopy()
	change(draft{&pod, stamp(time.Now())})
	c.pods.commit(client, old, &pod)
}

func (c *Cluster) bind(client string, pod *corev1.Pod, node string) {
	c.edit(client, pod, func(d draft) {
		d.Spec.NodeName = node
		d.setCondition(corev1.PodScheduled, true, "", "")
	})
}

// disrupt marks a pod as a DisruptionTarget and deletes it.
func (c *Cluster) disrupt(client string, pod *corev1.Pod, reason, message string, grace *int64) error {
	if old := condition(pod, corev1.DisruptionTarget); old == nil || old.Status != corev1.ConditionTrue || old.Reason != reason {
		c.edit(client, pod, func(d draft) { d.setCondition(corev1.DisruptionTarget, true, reason, message) })
	}
	return c.pods.delete(client, pod.Namespace, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: grace})
}
