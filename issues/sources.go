package issues

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/timestamp"
)

// This file finds the items that a rule matches, in each source.

// isStageCondition reports whether the condition says how far a pod has come,
// and so nothing about why it ended.
func isStageCondition(kind corev1.PodConditionType) bool {
	return slices.Contains([]corev1.PodConditionType{
		corev1.PodScheduled, corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady,
	}, kind)
}

func (e *exam) matchPod(rule *compiledRule, base finding) (match, bool) {
	status := &e.Pod.Status
	if len(rule.Phases) > 0 && rule.reason == nil && rule.message == nil {
		since := e.currentStageStart()
		if base.end != notEnded {
			since = base.since
		}
		return match{detail: "its phase is " + string(status.Phase), since: since}, base.end != interrupted && !e.gated()
	}
	if status.Reason == "" && status.Message == "" || !rule.accepts(status.Reason, status.Message, 0) {
		return match{}, false
	}
	return match{detail: explain(status.Reason, status.Message), since: timestamp.Latest(base.since, e.stageStart())}, true
}

// currentStageStart is stageStart, without any time behind a scheduling gate.
func (e *exam) currentStageStart() time.Time {
	if podstate.Condition(e.Pod, corev1.PodScheduled, corev1.ConditionFalse) != nil && !e.gated() {
		return e.schedulingStart()
	}
	return timestamp.Latest(e.stageStart(), podstate.GateLifted(e.Pod))
}

func (e *exam) matchCondition(rule *compiledRule, base finding) (match, bool) {
	c := podstate.Condition(e.Pod, rule.Condition, rule.Status)
	if c == nil || !rule.accepts(c.Reason, c.Message, 0) {
		return match{}, false
	}
	since := c.LastTransitionTime.Time
	if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
		// Time behind a gate counts only for a rule that asks for it by reason.
		if base.Kind != KindGated {
			since = e.schedulingStart()
		} else if rule.Reason == "" || rule.Invert {
			return match{}, false
		}
	}
	return match{detail: explain(string(c.Type)+" is "+string(c.Status), explain(c.Reason, c.Message)), since: since}, true
}

// matchEvents returns the latest first.
func (e *exam) matchEvents(rule *compiledRule) (matches []match) {
	since := e.currentStageStart()
	current := e.eventWindow(since)
	for i := range e.Events {
		event := &e.Events[i]
		if !e.concerns(event) || !current.holds(event) || rule.EventType != "" && rule.EventType != event.Type ||
			rule.namesContainers() && !rule.names(containerOf(event)) || !rule.accepts(event.Reason, messageOf(event), 0) {
			continue
		}
		m := match{item: item{event: event}, detail: explain(event.Reason, event.Message), since: since}
		if rule.namesContainers() {
			m.container = containerOf(event)
		}
		matches = append(matches, m)
	}
	slices.SortFunc(matches, func(a, b match) int { return compareEvents(b.item.event, a.item.event) })
	return matches
}

func (e *exam) matchWaiting(rule *compiledRule) (matches []match) {
	blocking := e.blockingInit()
	for s := range podstate.Statuses(e.Pod) {
		waiting := s.State.Waiting
		if waiting == nil || blocking != nil && s != blocking || rule.namesContainers() && !rule.names(s.Name) {
			continue
		}
		if rule.accepts(waiting.Reason, waiting.Message, 0) {
			detail := "container " + s.Name + " is waiting: " + explain(waiting.Reason, waiting.Message)
			matches = append(matches, match{item{source: SourceWaiting, name: s.Name}, s.Name, detail, e.waitingStart(s)})
		}
	}
	return matches
}

func (e *exam) matchExits(rule *compiledRule) (matches []match) {
	for s, init := range podstate.Statuses(e.Pod) {
		exit := s.State.Terminated
		// A sidecar is restarted at once, so its failure may never show as its state.
		if exit == nil && (s.State.Waiting != nil || init && isSidecar(e.Pod, s.Name)) {
			exit = s.LastTerminationState.Terminated
		}
		if exit == nil || !isFailure(exit) || isMadeUp(exit) || exit.Reason == podstate.ReasonRestartingAll {
			continue
		}
		chosen := rule.names(s.Name) || !rule.namesContainers() && e.counts(s.Name, init)
		if chosen && rule.accepts(exit.Reason, exit.Message, exit.ExitCode) {
			detail := explain(e.describeExit(s.Name, exit), exit.Message)
			matches = append(matches, match{item{source: SourceExit, name: s.Name}, s.Name, detail, exit.FinishedAt.Time})
		}
	}
	return matches
}

// matchInit matches from the first start of an init container until the last has done its part.
func (e *exam) matchInit() (match, bool) {
	blocking := e.blockingInit()
	if blocking == nil {
		return match{}, false
	}
	var since time.Time
	for i := range e.Pod.Status.InitContainerStatuses {
		s := &e.Pod.Status.InitContainerStatuses[i]
		since = timestamp.Earliest(since, podstate.StartedAt(s))
		if s.RestartCount > 0 && podstate.Condition(e.Pod, corev1.PodInitialized, corev1.ConditionTrue) == nil && e.Pod.Status.StartTime != nil {
			since = timestamp.Earliest(since, e.Pod.Status.StartTime.Time) // a restart does not reset the timer
		}
	}
	return match{container: blocking.Name, detail: "its init containers have not finished, and are at " + blocking.Name, since: since}, !since.IsZero()
}

func (r *compiledRule) namesContainers() bool { return r.Container != "" || r.container != nil }

func (r *compiledRule) names(container string) bool {
	return container != "" && (container == r.Container || r.container != nil && matchesWhole(r.container, container))
}

func (r *compiledRule) accepts(reason, message string, code int32) bool {
	passes := (len(r.ExitCodes) == 0 || slices.Contains(r.ExitCodes, code)) &&
		(r.reason == nil || matchesWhole(r.reason, reason)) &&
		(r.message == nil || r.message.MatchString(message))
	return passes != r.Invert
}
