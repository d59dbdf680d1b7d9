package podtest

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/kube/podstate"
)

// Script is what happens to one pod. The zero value starts it and has it
// succeed at once.
type Script struct {
	Fate Fate
	// After is how long the pod runs before its fate. The fates that keep a pod
	// from starting apply at once, and last until Play gives it another script.
	After time.Duration
	// Container limits Exits, Waits, CrashLoops, FailsProbe and FailsHook to one
	// container, while the others run on. Naming an init container, also with Runs,
	// holds back those after it. The default is every regular container.
	Container string
	// ExitCode is the code for Exits, FailsProbe and FailsHook, for CrashLoops,
	// where zero means 1, and for Killed, where it means 137.
	ExitCode int32
	// Unready has the containers run without turning ready, as behind a readiness probe
	// that fails, until Play gives the pod another script. Otherwise they are ready as they start.
	Unready bool
	// Reason and Message replace the fate's usual ones.
	Reason, Message string
	// Lag is how long the kubelet shows an exit before what follows from it: the
	// final phase, or CrashLoopBackOff. A real one takes 1 to 15 s. The default is
	// a quarter of a second, but no more than After; the exit is always a write of its
	// own. A deleted or evicted pod has no lag, as its exit comes with the phase.
	// With a Lag and no After, a container that Exits is never shown running.
	Lag time.Duration

	// StopAfter is how long the containers take to exit, with StopCode, once the
	// pod is deleted or Evicted. A second after the grace period has ended they
	// are killed, with 137. Sidecars that outlive the rest exit with StopCode too,
	// where zero means 143.
	StopAfter time.Duration
	StopCode  int32
	// WillNotStop leaves a deleted pod Terminating until it is forced.
	WillNotStop bool
	// LosesExit has the kubelet remove an Evicted or Killed pod's containers before it
	// has read their exit. The Failed pod shows them as waiting, with one restart, and
	// after Lag as "ContainerStatusUnknown".
	LosesExit bool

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
	// Evicted has the kubelet stop the pod and mark it as a DisruptionTarget, by
	// default for memory pressure. Reason "Terminated" is a node shutdown. Without
	// StopAfter the containers are killed, with 137, and the pod fails. With it they
	// exit with StopCode, and after exit 0 the pod is Succeeded, with no reason.
	Evicted
	// Killed has the kubelet fail the pod for a fault of its own, by default for
	// exceeding its storage limit. That implies LosesExit, unless ExitCode is set.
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
	// image that does not exist. That reason and "ErrImagePull" alternate: the other
	// one shows for Lag, or a quarter of a second, once in each back-off.
	Waits

	// Manual leaves the pod to the test: nothing binds, starts or stops it.
	Manual

	// FailsProbe has the kubelet kill the containers for a failed liveness probe.
	// They exit with ExitCode, so with 0 the pod is Succeeded, and only the events
	// Unhealthy and Killing tell.
	FailsProbe
	// FailsHook is the same for a postStart hook, with the event FailedPostStartHook.
	// The containers are never shown running.
	FailsHook
	// Rebooted ends every container as a reboot of the node does: with 255, "Unknown".
	Rebooted
)

// defaultScript is for a cluster without Options.Kubelet.
var defaultScript = Script{After: 500 * time.Millisecond}

const defaultLag = 250 * time.Millisecond

func (s Script) lag() time.Duration { return cmp.Or(s.Lag, min(s.After, defaultLag)) }

// neverShownRunning reports whether containers that have yet to start go from waiting to their exit.
func (s Script) neverShownRunning() bool {
	return s.Fate == FailsHook || s.Fate == Exits && s.After == 0 && s.Lag > 0
}

func (s Script) validate(pod *corev1.Pod) error {
	var problem string
	switch {
	case s.Fate < Exits || s.Fate > Rebooted:
		problem = fmt.Sprintf("unknown fate %d", s.Fate)
	case s.After < 0 || s.StopAfter < 0 || s.Lag < 0:
		problem = "a duration is negative"
	case s.Container != "" && podstate.Container(pod, s.Container) == nil:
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
