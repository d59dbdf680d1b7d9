// Package follower recognises other systems' pods that do not decide their job's result.
package follower

import corev1 "k8s.io/api/core/v1"

// Is reports whether the pod is a Spark executor. Its driver decides the result,
// and replaces executors as it sees fit.
func Is(pod *corev1.Pod) bool {
	return pod != nil && pod.Labels["spark-role"] == "executor"
}
