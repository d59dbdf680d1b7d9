package issues

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/timestamp"
)

// unscheduled judges a pod that has no node.
func (e *exam) unscheduled() finding {
	if e.gated() {
		var names []string
		for _, gate := range e.Pod.Spec.SchedulingGates {
			if gate.Name != podstate.Gate {
				names = append(names, gate.Name)
			}
		}
		f := e.problem(KindGated, ActionWait, "", "is behind a scheduling gate", strings.Join(names, ", "))
		f.since = e.Pod.CreationTimestamp.Time
		return f
	}

	since, refusal := e.schedulingStart(), podstate.SchedulerRefusal(e.Pod)
	if event := e.lastEvent(isClaimFailure); event != nil && !isOlder(event, since) && (refusal == nil || mentionsClaim.in(refusal.Message)) {
		return e.neverFits(since, event.Message)
	}
	event := e.lastEvent(isSchedulingFailure)
	if event != nil && refusal != nil && isOlder(event, refusal.LastTransitionTime.Time) {
		event = nil // the scheduler has tried again since
	}
	reason, detail := "", "no scheduler has reported on it"
	switch {
	case event != nil && isBindFailure(event):
		return e.bindFailed(e.bindingStart(since, firstSeen(event)), event.Message)
	case refusal != nil && bindFailure.in(refusal.Message):
		return e.bindFailed(e.bindingStart(since, podstate.LastStatusWrite(e.Pod)), refusal.Message)
	case refusal != nil:
		reason, detail = refusal.Reason, refusal.Message
	case event != nil:
		detail = event.Message
	case since.IsZero() && podstate.Condition(e.Pod, corev1.PodScheduled, corev1.ConditionFalse) != nil:
		detail = "its gates were lifted, and no scheduler has reported on it"
	default:
		grace := e.grace.Scheduling
		if e.inQueue() {
			grace = min(grace, quietQueueWait)
		}
		if deadline, ok := e.quiet(since, grace); ok {
			return starting("the pod is waiting for the scheduler", deadline)
		}
	}
	switch {
	case faultsSpec(detail):
		return e.neverFits(since, detail)
	case isUnsupported(reason, detail):
		return e.after(since, e.grace.MissingConfig, e.problem(KindRejected, ActionFail, BlameUser, "was rejected by its scheduler", detail))
	case e.inQueue():
		return e.queued(since, detail)
	default:
		return e.after(since, e.grace.Scheduling, e.problem(KindUnschedulable, ActionRetry, BlameInfrastructure, "cannot be scheduled", detail))
	}
}

// gated goes by the spec: the condition's reason outlasts the gates until a
// scheduler writes. It counts only if the spec has never changed.
func (e *exam) gated() bool {
	if len(e.Pod.Spec.SchedulingGates) > 0 {
		return true
	}
	c := podstate.Condition(e.Pod, corev1.PodScheduled, corev1.ConditionFalse)
	return c != nil && c.Reason == corev1.PodReasonSchedulingGated && e.Pod.Generation == 1 && podstate.GateLifted(e.Pod).IsZero()
}

func (e *exam) neverFits(since time.Time, detail string) finding {
	return e.stepFailed(since, e.problem(KindFailedStarting, ActionFail, BlameUser, "cannot start", detail))
}

func (e *exam) bindFailed(since time.Time, detail string) finding {
	return e.after(since, e.grace.Binding,
		e.problem(KindFailedAfterAllocation, ActionRetry, BlameInfrastructure, "could not be bound to its node", detail))
}

// bindingStart does not charge the wait for a node to the binding, nor let
// failures that keep changing their wording put the deadline off for ever.
func (e *exam) bindingStart(scheduling, failure time.Time) time.Time {
	if scheduling.IsZero() {
		return failure
	}
	return timestamp.Earliest(timestamp.Latest(scheduling, failure), scheduling.Add(e.grace.Scheduling))
}

// schedulingStart returns when the scheduler was first free to place the pod, or
// zero if that is unknown.
func (e *exam) schedulingStart() time.Time {
	created, lifted := e.Pod.CreationTimestamp.Time, podstate.GateLifted(e.Pod)
	unplaced := podstate.Condition(e.Pod, corev1.PodScheduled, corev1.ConditionFalse)
	if unplaced == nil || !lifted.IsZero() && e.Pod.Generation == 2 { // lifting our gate is the only change there has been
		return timestamp.Latest(created, lifted)
	}
	// Lifting a gate leaves the condition False, so it keeps the time of the
	// pod's creation, or none. The only trace is that the spec has changed.
	since, first := unplaced.LastTransitionTime.Time, podstate.FirstRefusal(e.Pod)
	// A server that sets no generation leaves not even that, so its scheduler's events count if there are any.
	unchanged := first.IsZero() && (e.Pod.Generation == 1 || e.Pod.Generation == 0 && (!lifted.IsZero() || e.lastEvent(isSchedulingFailure) == nil))
	switch {
	case unchanged && !lifted.IsZero():
		return timestamp.Latest(created, lifted)
	case since.IsZero() || unplaced.Reason == corev1.PodReasonSchedulingGated:
	case unchanged || since.Sub(created) > time.Second:
		return timestamp.Latest(since, lifted)
	}
	for i := range e.Events {
		if event := &e.Events[i]; e.concerns(event) && isSchedulingFailure(event) {
			first = timestamp.Earliest(first, firstSeen(event))
		}
	}
	if first.IsZero() && unplaced.Reason != corev1.PodReasonSchedulingGated {
		return podstate.LastStatusWrite(e.Pod) // the scheduler wrote its refusal after the gate was lifted
	}
	return first
}

// bound judges a pod that has a node but no container statuses.
func (e *exam) bound() finding {
	since := e.stageStart()
	if e.Pod.Status.Reason != "" || e.lastEvent(isFromKubelet) != nil || e.startWarning(since) != nil {
		return e.creating(since)
	}
	if event := e.lastEvent(isSchedulingFailure); event != nil && isBindFailure(event) && !isOlder(event, since) {
		return e.bindFailed(since, event.Message)
	}
	if deadline, ok := e.quiet(since, e.grace.Binding); ok {
		return starting("the pod is waiting for its kubelet", deadline)
	}
	return e.after(since, e.grace.Binding, e.problem(KindFailedAfterAllocation, ActionRetry, BlameInfrastructure,
		"is bound to "+e.node()+", whose kubelet has reported nothing", ""))
}

// nodeLost recognises the node controller's one mark on the pods of a silent
// node: Ready turns False while ContainersReady stays True.
func (e *exam) nodeLost() (finding, bool) {
	unready := podstate.Condition(e.Pod, corev1.PodReady, corev1.ConditionFalse)
	var since time.Time
	if unready != nil {
		since = unready.LastTransitionTime.Time
	}
	if e.Pod.Status.Phase != corev1.PodUnknown {
		if unready == nil || podstate.Condition(e.Pod, corev1.ContainersReady, corev1.ConditionTrue) == nil {
			return finding{}, false
		}
		if e.awaitsReadinessGate(unready) {
			event := e.lastEvent(func(event *corev1.Event) bool { return event.Reason == "NodeNotReady" })
			if event == nil || isOlder(event, since) {
				return finding{}, false
			}
			since = timestamp.Latest(since, firstSeen(event))
		}
	}
	return e.after(since, e.grace.NodeLost,
		e.problem(KindNodeLost, ActionRetry, BlameInfrastructure, "is on "+e.node()+", which has stopped reporting", "")), true
}

func (e *exam) awaitsReadinessGate(unready *corev1.PodCondition) bool {
	for _, gate := range e.Pod.Spec.ReadinessGates {
		if podstate.Condition(e.Pod, gate.ConditionType, corev1.ConditionTrue) == nil {
			return true
		}
	}
	return unready.Reason == "ReadinessGatesNotReady"
}

func (e *exam) node() string {
	if e.Pod.Spec.NodeName == "" {
		return "its node"
	}
	return "node " + e.Pod.Spec.NodeName
}
