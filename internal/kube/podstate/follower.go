package podstate

import corev1 "k8s.io/api/core/v1"

// IsFollower reports whether the pod is a Spark executor. Its driver decides the result,
// and replaces executors as it sees fit.
func IsFollower(pod *corev1.Pod) bool {
	return pod != nil && pod.Labels["spark-role"] == "executor"
}
