package podtest

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Script is what happens to one pod. The zero value starts it and has it
// succeed at once.
type Script struct {
	Fate Fate
	// After is how long the pod runs before its fate. The fates that keep a pod
	// from starting apply at once, and last until Play gives it another script.
	After time.Duration
	// Container limits Exits, Waits and CrashLoops to one container, while the
	// others run on. Naming an init container, also with Runs, holds back those
	// after it. The default is every regular container.
	Container string
	// ExitCode is the code for Exits, and for CrashLoops, where zero means 1.
	ExitCode int32
	// Reason and Message replace the fate's usual ones.
	Reason, Message string

	// StopAfter is how long the containers take to exit, with StopCode, once the
	// pod is deleted. If the grace period ends first they are killed, with 137.
	StopAfter time.Duration
	StopCode  int32
	// WillNotStop leaves a deleted pod Terminating until it is forced.
	WillNotStop bool

	// Logs is what GetLogs returns, for any container that has run.
	Logs string
}

// Fate is the main event in a pod's life.
type Fate int

const (
	// Exits ends the containers with ExitCode. Reason may be, say, "OOMKilled".
	Exits Fate = iota
	// Runs keeps the pod running until it is deleted.
	Runs
	// CrashLoops has the containers exit After each start, and restarts them with
	// a back-off of 10 s that doubles up to 5 min.
	CrashLoops
	// Preempted has the scheduler mark the pod as a DisruptionTarget and delete it.
	Preempted
	// Evicted has the kubelet fail the pod and mark it as a DisruptionTarget, by
	// default for memory pressure. Reason "Terminated" is a node shutdown.
	Evicted
	// Killed has the kubelet fail the pod for a fault of its own, by default for
	// exceeding its storage limit.
	Killed
	// NodeLost has this one pod behave as if its node were down; see
	// [Cluster.SetNodeDown].
	NodeLost

	// Unschedulable keeps the pod from getting a node.
	Unschedulable
	// Unreported binds the pod, but the kubelet never reports a status.
	Unreported
	// Rejected has the kubelet refuse the pod, by default with "OutOfcpu".
	Rejected
	// Waits keeps the containers waiting, by default in "ImagePullBackOff" for an
	// image that does not exist.
	Waits

	// Manual leaves the pod to the test: nothing binds, starts or stops it.
	Manual
)

// defaultScript is for a cluster without Options.Kubelet.
var defaultScript = Script{After: 500 * time.Millisecond}

func (s Script) validate(pod *corev1.Pod) error {
	var problem string
	switch {
	case s.Fate < Exits || s.Fate > Manual:
		problem = fmt.Sprintf("unknown fate %d", s.Fate)
	case s.After < 0 || s.StopAfter < 0:
		problem = "a duration is negative"
	case s.Container != "" && !hasContainer(pod, s.Container):
		problem = fmt.Sprintf("the pod has no container %q", s.Container)
	case s.Fate == Unschedulable && pod.Spec.NodeName != "":
		problem = "a pod that has a node cannot be unschedulable"
	case (s.Fate == Unreported || s.Fate == Rejected) && pod.Status.StartTime != nil:
		problem = "the kubelet has already accepted the pod"
	default:
		return nil
	}
	return fmt.Errorf("podtest: script for pod %s/%s: %s", pod.Namespace, pod.Name, problem)
}

func hasContainer(pod *corev1.Pod, name string) bool {
	named := func(c corev1.Container) bool { return c.Name == name }
	return slices.ContainsFunc(pod.Spec.Containers, named) || slices.ContainsFunc(pod.Spec.InitContainers, named)
}
