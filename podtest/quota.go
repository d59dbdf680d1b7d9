package podtest

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// SetQuota limits how many unfinished pods a namespace may hold. A create past
// the limit gets the 403 that a ResourceQuota gives. A negative limit lifts it.
func (c *Cluster) SetQuota(namespace string, pods int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if pods < 0 {
		delete(c.quota.limit, namespace)
		return
	}
	put(&c.quota.limit, namespace, pods)
}

// quota counts unfinished pods by namespace.
type quota struct {
	limit, used map[string]int
}

func (q *quota) count(pod *corev1.Pod, delta int) {
	if pod == nil || finished(pod) {
		return
	}
	if used := q.used[pod.Namespace] + delta; used > 0 {
		put(&q.used, pod.Namespace, used)
	} else {
		drop(&q.used, pod.Namespace)
	}
}

func (q *quota) admit(pod *corev1.Pod) error {
	used := q.used[pod.Namespace]
	if limit, ok := q.limit[pod.Namespace]; ok && used >= limit {
		return apierrors.NewForbidden(corev1.Resource("pods"), pod.Name,
			fmt.Errorf("exceeded quota: podtest, requested: pods=1, used: pods=%d, limited: pods=%d", used, limit))
	}
	return nil
}
