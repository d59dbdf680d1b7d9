package issues

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/timestamp"
)

const (
	// staleMarkAge is when the disruption controller withdraws a mark that no
	// deletion followed.
	staleMarkAge = 2 * time.Minute
	// terminationTarget is Kueue's counterpart of DisruptionTarget.
	terminationTarget corev1.PodConditionType = "TerminationTarget"
)

// ending says whether the pod's work is over, and why. What ended a pod counts
// for more than how its containers took it.
func (e *exam) ending() finding {
	if f, ok := e.byPodReason(); ok {
		return f
	}
	own := e.ownEnding()
	if eviction := e.storageEviction(own); eviction != nil {
		return e.problem(KindStorageExceeded, ActionFail, BlameUser, exceededStorage, explain(eviction.Reason, eviction.Message)).
			endedAs(stopped, own.since)
	}
	deleted, order := e.deletion(), podstate.OrderUnseen
	if deleted.requested {
		order = e.knownOrder(own)
	}
	cutShort := deleted.requested && !e.endedBefore(deleted, own, order)
	if mark := e.disruption(own, deleted, cutShort, order); mark != nil {
		return e.problem(KindDisrupted, ActionRetry, BlameInfrastructure, "was disrupted", explain(mark.Reason, mark.Message)).
			endedAs(interrupted, mark.LastTransitionTime.Time)
	}
	if cutShort {
		return e.problem(KindDeletedByOthers, ActionRetry, BlameUnknown, "was deleted before it finished", "").
			endedAs(interrupted, deleted.at)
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
		if podstate.Condition(e.Pod, corev1.DisruptionTarget, corev1.ConditionTrue) == nil && ownStorageLimit.in(message) {
			kind, action, blame, end, what = KindStorageExceeded, ActionFail, BlameUser, stopped, exceededStorage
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
	default:
		if !isRejection(reason, message) {
			return finding{}, false
		}
		kind, what = KindRejected, rejected
	}
	return e.problem(kind, action, blame, what, explain(reason, message)).endedAs(end, podstate.LastExit(e.Pod)), true
}

const (
	rejected        = "was rejected by its node"
	exceededStorage = "exceeded its storage limit"
)

// storageEviction returns the event of an eviction for the pod's own storage limit, if that
// came before the exit. After an exit 0 the phase can be Succeeded, with no reason and no condition.
func (e *exam) storageEviction(own finding) *corev1.Event {
	if len(e.Events) == 0 || own.end != succeeded && own.end != exited {
		return nil
	}
	return e.lastEvent(func(event *corev1.Event) bool {
		return event.Reason == "Evicted" && ownStorageLimit.in(event.Message) && (own.since.IsZero() || firstSeen(event).Unix() <= own.since.Unix())
	})
}

// isRejection recognises a kubelet's refusal of a pod that another node may accept.
func isRejection(reason, message string) bool {
	switch reason {
	case "":
		return false
	case "UnexpectedAdmissionError", "InvalidNodeInfo", "VolumeAttachmentLimitExceeded", "NodeAffinity", "NodePorts",
		"NodeName", "TaintToleration", "TopologyAffinityError", "SMTAlignmentError", "PodFeatureUnsupported",
		"PodOSSelectorNodeLabelDoesNotMatch", "InitContainerRestartPolicyForbidden", "UnexpectedPredicateFailureType":
		return true
	}
	return strings.HasPrefix(reason, "OutOf") || strings.HasSuffix(reason, "NotSupported") || strings.HasPrefix(message, "Pod was rejected")
}

// disruption returns the condition that marks the pod as disrupted, if the
// pod's end or deletion confirms it.
func (e *exam) disruption(own finding, deleted deletion, cutShort bool, order podstate.Order) *corev1.PodCondition {
	if own.end == notEnded && !deleted.requested && !e.Gone {
		return nil
	}
	for _, kind := range [...]corev1.PodConditionType{corev1.DisruptionTarget, terminationTarget} {
		mark := podstate.Condition(e.Pod, kind, corev1.ConditionTrue)
		if mark == nil {
			continue
		}
		marked := mark.LastTransitionTime.Time
		switch {
		case mark.Reason == corev1.PodReasonTerminationByKubelet:
			return mark
		case order == podstate.ExitedFirst && !own.since.IsZero():
			// Any other mark stops a pod through its deletion, which came too late.
		case marked.IsZero():
			return mark
		case !cutShort && !own.since.IsZero() && own.since.Before(marked):
			// The pod had already ended.
		case timestamp.Earliest(own.since, deleted.at).Sub(marked) <= staleMarkAge+deleted.doubt:
			return mark
		}
	}
	return nil
}
