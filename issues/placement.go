package issues

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// unscheduled judges a pod that has no node.
func (e *exam) unscheduled() finding {
	refusal := e.condition(corev1.PodScheduled, corev1.ConditionFalse)
	if gates := e.Pod.Spec.SchedulingGates; len(gates) > 0 || refusal != nil && refusal.Reason == corev1.PodReasonSchedulingGated {
		names := make([]string, len(gates))
		for i, gate := range gates {
			names[i] = gate.Name
		}
		return e.problem(KindGated, ActionWait, "", "is behind a scheduling gate", strings.Join(names, ", "))
	}

	since := e.schedulingStart()
	event := e.lastEvent(isSchedulingFailure)
	detail := ""
	switch {
	case event != nil && isBindFailure(event):
		return e.bindFailed(e.bindingStart(since, firstSeen(event)), event.Message)
	case refusal != nil && bindFailure.in(refusal.Message):
		return e.bindFailed(e.bindingStart(since, e.lastStatusWrite()), refusal.Message)
	case refusal != nil:
		detail = refusal.Message
	case event != nil:
		detail = event.Message
	default:
		if deadline, overdue := e.timer(since, e.grace.Scheduling); !overdue {
			return starting("the pod is waiting for the scheduler", deadline)
		}
		detail = "no scheduler has reported on it"
	}
	return e.after(since, e.grace.Scheduling,
		e.problem(KindUnschedulable, ActionRetry, BlameInfrastructure, "cannot be scheduled", detail))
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
	return earliest(latest(scheduling, failure), scheduling.Add(e.grace.Scheduling))
}

// schedulingStart returns when the scheduler was first free to place the pod.
func (e *exam) schedulingStart() time.Time {
	created := e.Pod.CreationTimestamp.Time
	refusal := e.condition(corev1.PodScheduled, corev1.ConditionFalse)
	if refusal == nil {
		return created
	}
	// Lifting a gate leaves the condition False, so it keeps the time of the
	// pod's creation, or none. The only trace is that the spec has changed.
	since := refusal.LastTransitionTime.Time
	if !since.IsZero() && (e.Pod.Generation <= 1 || since.Sub(created) > time.Second) {
		return since
	}
	since = time.Time{}
	for i := range e.Events {
		if event := &e.Events[i]; e.concerns(event) && isSchedulingFailure(event) {
			since = earliest(since, firstSeen(event))
		}
	}
	if !since.IsZero() {
		return since
	}
	return e.lastStatusWrite() // the scheduler wrote its refusal after the gate was lifted
}

func (e *exam) lastStatusWrite() time.Time {
	var last time.Time
	for _, entry := range e.Pod.ManagedFields {
		if entry.Subresource == "status" && entry.Time != nil {
			last = latest(last, entry.Time.Time)
		}
	}
	return last
}

// bound judges a pod that has a node but no container statuses.
func (e *exam) bound() finding {
	since := e.stageStart()
	if e.lastEvent(isFromKubelet) != nil || e.startWarning(since) != nil {
		return e.creating(since)
	}
	if event := e.lastEvent(isSchedulingFailure); event != nil && isBindFailure(event) && !isOlder(event, since) {
		return e.bindFailed(since, event.Message)
	}
	if deadline, overdue := e.timer(since, e.grace.Binding); !overdue {
		return starting("the pod is waiting for its kubelet", deadline)
	}
	return e.after(since, e.grace.Binding, e.problem(KindFailedAfterAllocation, ActionRetry, BlameInfrastructure,
		"is bound to "+e.node()+", whose kubelet has reported nothing", ""))
}

// nodeLost recognises the node controller's one mark on the pods of a silent
// node: Ready turns False while ContainersReady stays True.
func (e *exam) nodeLost() (finding, bool) {
	unready := e.condition(corev1.PodReady, corev1.ConditionFalse)
	var since time.Time
	if unready != nil {
		since = unready.LastTransitionTime.Time
	}
	if e.Pod.Status.Phase != corev1.PodUnknown {
		if unready == nil || e.condition(corev1.ContainersReady, corev1.ConditionTrue) == nil {
			return finding{}, false
		}
		if e.awaitsReadinessGate(unready) {
			event := e.lastEvent(func(event *corev1.Event) bool { return event.Reason == "NodeNotReady" })
			if event == nil || isOlder(event, since) {
				return finding{}, false
			}
			since = latest(since, firstSeen(event))
		}
	}
	return e.after(since, e.grace.NodeLost,
		e.problem(KindNodeLost, ActionRetry, BlameInfrastructure, "is on "+e.node()+", which has stopped reporting", "")), true
}

func (e *exam) awaitsReadinessGate(unready *corev1.PodCondition) bool {
	for _, gate := range e.Pod.Spec.ReadinessGates {
		if e.condition(gate.ConditionType, corev1.ConditionTrue) == nil {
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
