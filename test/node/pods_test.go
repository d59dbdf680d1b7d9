//go:build realnode

package node

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/internal/kube/podstate"
)

// Scripts for the container. Those that run on print "ready" once their traps are set.
const (
	succeeds     = `echo "member $MEMBER is done"`
	exits0OnTerm = `trap 'exit 0' TERM USR1; echo ready; sleep 3600 & wait`
	ignoresTerm  = `trap '' TERM; echo ready; sleep 3600 & wait`
)

// finalizer stands for another controller's.
const finalizer = "example.com/hold"

func container(name, script string) corev1.Container {
	fromField := func(name, path string) corev1.EnvVar {
		return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
	}
	return corev1.Container{
		Name: name, Image: *image,
		// The last word is the shell's $0, by which the node's process list shows whose it is.
		Command: []string{"sh", "-c", script, "$(NAMESPACE)"},
		Env: []corev1.EnvVar{
			fromField("MEMBER", "metadata.labels['podsteward.dev/member']"),
			fromField("NAMESPACE", "metadata.namespace"),
		},
	}
}

// podRunning returns a pod with one container, named main.
func podRunning(script string) *corev1.Pod {
	return &corev1.Pod{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		Spec: corev1.PodSpec{
			RestartPolicy:                corev1.RestartPolicyNever,
			HostNetwork:                  *hostNetwork,
			AutomountServiceAccountToken: new(false),
			EnableServiceLinks:           new(false),
			Containers:                   []corev1.Container{container("main", script)},
		},
	}
}

// template gives a member its pod.
type template func(podsteward.Member) *corev1.Pod

func always(pod *corev1.Pod) template {
	return func(podsteward.Member) *corev1.Pod { return pod }
}

// thenSucceeds runs pod in the first attempt, and one that succeeds in the next.
func thenSucceeds(pod *corev1.Pod) template {
	return func(member podsteward.Member) *corev1.Pod {
		if member.Attempt == 1 {
			return pod
		}
		return podRunning(succeeds)
	}
}

func terminating(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }

// started reports whether the kubelet has done the costly part of starting the pod.
func started(pod *corev1.Pod) bool {
	return podstate.Finished(pod) || slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool {
		return s.State.Waiting == nil || !slices.Contains([]string{"ContainerCreating", "PodInitializing"}, s.State.Waiting.Reason)
	})
}

// exit returns how the main container ended, or nil.
func exit(pod *corev1.Pod) *corev1.ContainerStateTerminated {
	if len(pod.Status.ContainerStatuses) == 0 {
		return nil
	}
	return pod.Status.ContainerStatuses[0].State.Terminated
}
