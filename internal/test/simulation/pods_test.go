package simulation

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/grouping"
)

// Pods are read here without the library, which is what is being judged.
const (
	projectLabel      = "podsteward.dev/project"
	jobLabel          = "podsteward.dev/job"
	submissionLabel   = "podsteward.dev/submission"
	memberLabel       = "podsteward.dev/member"
	groupLabel        = "podsteward.dev/group"
	trackingFinalizer = "podsteward.dev/tracking"
	startGate         = "podsteward.dev/start"

	unlabeled = "unlabeled"

	// Other parties' finalizer and gate.
	finalizer = "example.com/hold"
	queueGate = "example.com/queue"
)

// A pod's arguments say what it is, since no webhook here changes them.
const (
	followerArg   = "follower"
	endlessArg    = "endless"
	strangerArg   = "stranger"
	generationArg = "generation="
	// unhealthyArg is for a pod that will be killed for its probe, and exit 0. A webhook adds it.
	unhealthyArg = "unhealthy"
	// legacyArg is for a pod that is to be adopted with no submission label.
	legacyArg = "legacy"
)

const (
	exitOnReboot = 255
	// proxy is the container that a webhook injects. It never exits by itself.
	proxy = "istio-proxy"
)

func plainPod(args ...string) *corev1.Pod {
	return &corev1.Pod{Spec: corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever,
		Containers:    []corev1.Container{{Name: "main", Image: "example.com/train:1", Args: args}},
	}}
}

func hasArg(pod *corev1.Pod, arg string) bool {
	return slices.Contains(pod.Spec.Containers[0].Args, arg)
}

func follows(pod *corev1.Pod) bool { return hasArg(pod, followerArg) }

func generationOf(pod *corev1.Pod) (generation int) {
	if _, epoch, ok := strings.Cut(pod.Name, "-r"); ok { // a template cannot say
		generation, _ = strconv.Atoi(epoch)
		return generation
	}
	for _, arg := range pod.Spec.Containers[0].Args {
		if text, ok := strings.CutPrefix(arg, generationArg); ok {
			generation, _ = strconv.Atoi(text)
		}
	}
	return generation
}

func labelsOf(job grouping.Job, submission string) map[string]string {
	labels := map[string]string{projectLabel: job.Project, jobLabel: job.Name}
	if submission != "" {
		labels[submissionLabel] = submission
	}
	return labels
}

func jobOf(obj metav1.Object) grouping.Job {
	return grouping.Job{Namespace: obj.GetNamespace(), Project: obj.GetLabels()[projectLabel], Name: obj.GetLabels()[jobLabel]}
}

func memberOf(pod *corev1.Pod) (member int, ok bool) {
	member, err := strconv.Atoi(cmp.Or(pod.Labels[memberLabel], pod.Annotations[batchv1.JobCompletionIndexAnnotation]))
	if err != nil {
		return -1, false
	}
	return groupIndex(pod.Labels[groupLabel])*stride + member, true
}

func compareJobs(a, b grouping.Job) int { return cmp.Compare(a.String(), b.String()) }

func labelled(pod *corev1.Pod) bool { return pod.Labels[jobLabel] != "" }

func tracked(pod *corev1.Pod) bool { return slices.Contains(pod.Finalizers, trackingFinalizer) }

func hasGate(pod *corev1.Pod, name string) bool {
	return slices.Contains(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: name})
}

func gated(pod *corev1.Pod) bool { return hasGate(pod, startGate) }

func has(pod *corev1.Pod, condition corev1.PodConditionType) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == condition && c.Status == corev1.ConditionTrue
	})
}

func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// exitOf returns the end of the pod's own container, which comes before the final phase.
func exitOf(pod *corev1.Pod) *corev1.ContainerStateTerminated {
	for _, c := range pod.Status.ContainerStatuses {
		if c.Name != proxy {
			return c.State.Terminated
		}
	}
	return nil
}

func hasExited(pod *corev1.Pod) bool { return ended(pod) || exitOf(pod) != nil }

func hasFailed(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
		exit := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
		return exit != nil && (exit.ExitCode != 0 || hasArg(pod, unhealthyArg))
	})
}

func hasProxy(pod *corev1.Pod) bool { return len(pod.Spec.Containers) > 1 }

// endedWell is a success, or a follower's exit, of the pod's own accord.
func endedWell(pod *corev1.Pod) bool {
	exit := exitOf(pod)
	if exit == nil || pod.DeletionTimestamp != nil || has(pod, corev1.DisruptionTarget) || pod.Status.Reason != "" {
		return false
	}
	succeeded := exit.ExitCode == 0 && !hasArg(pod, unhealthyArg)
	return (ended(pod) || proxyRunsOn(pod)) && (succeeded || follows(pod) && exit.ExitCode != exitOnReboot)
}

func healthy(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && has(pod, corev1.PodReady) }

func hasRestarted(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.RestartCount > 1 })
}

func stopped(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && (ended(pod) || pod.Spec.NodeName == "")
}

// orderIsInDoubt reports whether the pod no longer shows that it exited before its deletion began.
func orderIsInDoubt(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && pod.Status.ObservedGeneration >= pod.Generation
}
