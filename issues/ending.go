package issues

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/podstate"
)

const (
	// staleMarkAge is when the disruption controller withdraws a mark that no
	// deletion followed.
	staleMarkAge = 2 * time.Minute
	// finalDeleteLag bounds the time from a container's death to the kubelet's
	// final delete of its pod.
	finalDeleteLag = 10 * time.Second
	// terminationTarget is Kueue's counterpart of DisruptionTarget.
	terminationTarget corev1.PodConditionType = "TerminationTarget"

	exitSIGKILL = 137
	exitSIGTERM = 143
)

// ending says whether the pod's work is over, and why. What ended a pod counts
// for more than how its containers took it.
func (e *exam) ending() finding {
	if f, ok := e.byPodReason(); ok {
		return f
	}
	own := e.ownEnding()
	if mark := e.disruption(own); mark != nil {
		return e.problem(KindDisrupted, ActionRetry, BlameInfrastructure, "was disrupted", explain(mark.Reason, mark.Message)).
			endedAs(interrupted, mark.LastTransitionTime.Time)
	}
	if began, grace, ok := e.deletion(); ok && !e.endedBeforeDeletion(own, began, grace) {
		return e.problem(KindDeletedByOthers, ActionRetry, BlameUnknown, "was deleted before it finished", "").
			endedAs(interrupted, began)
	}
	if e.Gone && own.end == notEnded {
		return e.vanished()
	}
	return own
}

func (e *exam) vanished() finding {
	return e.problem(KindVanished, ActionRetry, BlameUnknown, "vanished before it finished", "").endedAs(interrupted, time.Time{})
}

// byPodReason reads the reasons with which Kubernetes ends a whole pod.
func (e *exam) byPodReason() (finding, bool) {
	reason, message := e.Pod.Status.Reason, e.Pod.Status.Message
	kind, action, blame, end, what := KindDisrupted, ActionRetry, BlameInfrastructure, interrupted, "was disrupted"
	switch reason {
	case "Evicted":
		if e.condition(corev1.DisruptionTarget, corev1.ConditionTrue) == nil && ownStorageLimit.in(message) {
			kind, action, blame, end, what = KindStorageExceeded, ActionFail, BlameUser, stopped, "exceeded its storage limit"
		}
	case "Preempting", "NodeShutdown", "Shutdown", "Terminated":
	case "NodeLost":
		kind, what = KindNodeLost, "lost its node"
	case "DeadlineExceeded":
		if e.Pod.Status.Phase == corev1.PodSucceeded {
			return finding{}, false // the kubelet stamps this on pods that had finished in time, too
		}
		kind, action, blame, end, what = KindDeadlineExceeded, ActionFail, BlameUser, stopped, "outlived its active deadline"
	case "SysctlForbidden", "AppArmor", "PodOSNotSupported":
		kind, action, blame, end, what = KindRejected, ActionFail, BlameUser, stopped, rejected
	case "UnexpectedAdmissionError", "InvalidNodeInfo", "VolumeAttachmentLimitExceeded", "NodeAffinity", "NodePorts",
		"NodeName", "TaintToleration", "TopologyAffinityError", "SMTAlignmentError":
		kind, what = KindRejected, rejected
	default:
		if !strings.HasPrefix(reason, "OutOf") {
			return finding{}, false
		}
		kind, what = KindRejected, rejected
	}
	return e.problem(kind, action, blame, what, explain(reason, message)).endedAs(end, lastExit(e.Pod)), true
}

const rejected = "was rejected by its node"

// disruption returns the condition that marks the pod as disrupted, if the
// pod's end or deletion confirms it.
func (e *exam) disruption(own finding) *corev1.PodCondition {
	began, _, deleting := e.deletion()
	if own.end == notEnded && !deleting && !e.Gone {
		return nil
	}
	for _, kind := range [...]corev1.PodConditionType{corev1.DisruptionTarget, terminationTarget} {
		mark := e.condition(kind, corev1.ConditionTrue)
		if mark == nil {
			continue
		}
		marked := mark.LastTransitionTime.Time
		switch {
		case mark.Reason == corev1.PodReasonTerminationByKubelet || marked.IsZero():
			return mark
		case !own.since.IsZero() && own.since.Before(marked):
			// The pod had already ended.
		case earliest(own.since, began).Sub(marked) <= staleMarkAge+e.shutdownTime():
			return mark
		}
	}
	return nil
}

// shutdownTime is how long the pod may have been stopping without its deletion
// timestamp showing it. See endedBeforeDeletion.
func (e *exam) shutdownTime() time.Duration {
	const longest = 365 * 24 * 60 * 60
	if _, grace, deleting := e.deletion(); !deleting || grace > 0 {
		return 0
	}
	if grace := e.Pod.Spec.TerminationGracePeriodSeconds; grace != nil {
		return seconds(min(*grace, longest))
	}
	return corev1.DefaultTerminationGracePeriodSeconds * time.Second
}

// deletion returns when the pod's deletion began. Its deletionTimestamp is the
// end of the grace period, not the start.
func (e *exam) deletion() (began time.Time, grace time.Duration, ok bool) {
	if e.Pod.DeletionTimestamp == nil {
		return time.Time{}, 0, false
	}
	if g := e.Pod.DeletionGracePeriodSeconds; g != nil {
		grace = seconds(*g)
	}
	return e.Pod.DeletionTimestamp.Add(-grace), grace, true
}

// endedBeforeDeletion orders two timestamps that hold whole seconds. The grace
// period breaks a tie: the server grants none to a pod that has finished.
func (e *exam) endedBeforeDeletion(own finding, began time.Time, grace time.Duration) bool {
	switch {
	case own.end == notEnded || own.end == interrupted:
		return false
	case grace > 0:
		return !own.since.IsZero() && own.since.Before(began)
	case own.since.After(began):
		return false
	}
	// The kubelet ends a graceful deletion with a second one, of no grace, which
	// moves the timestamp past the exit. Only death by signal gives that away.
	return !own.isPlainExit() || !e.killed(own.Container) || began.Sub(own.since) > finalDeleteLag
}

func (e *exam) killed(container string) bool {
	status := findStatus(e.Pod, container)
	if status == nil || status.State.Terminated == nil {
		return false
	}
	code := status.State.Terminated.ExitCode
	return code == exitSIGKILL || code == exitSIGTERM
}

func (e *exam) stuckTerminating() finding {
	// A kubelet that has done its part leaves a grace period of zero.
	if _, grace, _ := e.deletion(); len(e.Pod.Finalizers) > 0 && (grace == 0 || podstate.Finished(e.Pod)) {
		return e.problem(KindStuckTerminating, ActionWait, BlameUnknown,
			"is past its deletion deadline, held by finalizers", strings.Join(e.Pod.Finalizers, ", "))
	}
	detail := ""
	if len(e.Pod.Finalizers) > 0 {
		detail = "it also has finalizers " + strings.Join(e.Pod.Finalizers, ", ")
	}
	return e.problem(KindStuckTerminating, ActionWait, BlameInfrastructure,
		"is past its deletion deadline, and "+e.node()+" has not confirmed that it stopped", detail)
}
