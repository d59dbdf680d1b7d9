package issues

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/kube/podstate"
)

// lookPastStop hides the active deadline with which a Steward stopped a pod that had its
// result, and the phase and reason that the kubelet gives such a pod whatever its exits.
func (e *exam) lookPastStop() {
	if !podstate.IsStopped(e.Pod) {
		return
	}
	pod := *e.Pod
	e.Pod, pod.Spec.ActiveDeadlineSeconds = &pod, nil
	if len(e.Containers) == 0 {
		e.Containers = strings.Split(pod.Annotations[podstate.StoppedAnnotation], ",")
	}
	if pod.Status.Reason != "DeadlineExceeded" {
		return
	}
	pod.Status.Reason, pod.Status.Message, pod.Status.Phase = "", "", corev1.PodSucceeded
	if e.ownEnding().end != succeeded {
		pod.Status.Phase = corev1.PodFailed
	}
}
