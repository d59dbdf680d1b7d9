package podtest

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// leftoverTime is how long a kubelet takes to kill the containers of a pod that is gone.
const leftoverTime = 2 * time.Second

// StillRunning returns the pods that are gone from the API server while their
// containers still run, each as it was last stored. A delete with a grace period
// of 0 leaves them running for 2 s, counted from when their node is up.
func (c *Cluster) StillRunning() []*corev1.Pod {
	c.mu.Lock()
	defer c.mu.Unlock()
	l := &c.kubelet.leftovers
	l.expire()
	var pods []*corev1.Pod
	for _, node := range slices.Sorted(maps.Keys(l.unnoticed)) {
		for _, pod := range l.unnoticed[node] {
			pods = append(pods, pod.DeepCopy())
		}
	}
	for _, s := range l.stopping {
		pods = append(pods, s.pod.DeepCopy())
	}
	return pods
}

// leftovers holds the pods that were removed without their kubelet's word.
type leftovers struct {
	unnoticed map[string][]*corev1.Pod // by the node that is down
	stopping  []leftover               // the earliest first
}

type leftover struct {
	pod   *corev1.Pod
	until time.Time
}

func (l *leftovers) add(pod *corev1.Pod, nodeIsDown bool) {
	l.expire()
	switch {
	case !slices.ContainsFunc(pod.Status.InitContainerStatuses, isRunning) && !slices.ContainsFunc(pod.Status.ContainerStatuses, isRunning):
	case nodeIsDown:
		put(&l.unnoticed, pod.Spec.NodeName, append(l.unnoticed[pod.Spec.NodeName], pod))
	default:
		l.stopping = append(l.stopping, leftover{pod, time.Now().Add(leftoverTime)})
	}
}

func (l *leftovers) nodeIsBack(node string) {
	for _, pod := range l.unnoticed[node] {
		l.stopping = append(l.stopping, leftover{pod, time.Now().Add(leftoverTime)})
	}
	drop(&l.unnoticed, node)
}

func (l *leftovers) expire() {
	for len(l.stopping) > 0 && !time.Now().Before(l.stopping[0].until) {
		shift(&l.stopping)
	}
}
