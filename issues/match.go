package issues

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/podstate"
	"github.com/podsteward/podsteward/internal/timestamp"
)

const kindRuleMatched Kind = "RuleMatched"

// match is the item that a rule matched.
type match struct {
	container string
	detail    string
	since     time.Time
}

// withRules lets the first rule that matches overrule the default finding.
func (e *exam) withRules(base finding) finding {
	for i := range e.rules {
		rule := &e.rules[i]
		if rule.Action == ActionWait && base.end != notEnded || len(rule.Phases) > 0 && !slices.Contains(rule.Phases, e.Pod.Status.Phase) {
			continue
		}
		m, ok := e.match(rule, base)
		if !ok {
			continue
		}
		kind := cmp.Or(rule.Kind, base.Kind)
		if kind == "" || kind == KindStarting {
			kind = kindRuleMatched
		}
		f := e.problem(kind, rule.Action, rule.Blame, "matches rule "+strconv.Quote(rule.Name), m.detail).in(m.container)
		f.Rule, f.end = rule.Name, base.end
		if base.end != notEnded && m.since.IsZero() {
			return f // nothing to wait from, and nothing left to change
		}
		return e.after(m.since, rule.Grace, f)
	}
	return base
}

func (e *exam) match(rule *compiledRule, base finding) (match, bool) {
	switch rule.Source {
	case SourceEvent:
		// An event's grace is time to recover, which a pod that was taken away cannot use.
		if base.Kind != "" && (base.end != interrupted || rule.Grace == 0) {
			return e.matchEvent(rule)
		}
	case SourceWaiting:
		if base.end == notEnded {
			return e.matchWaiting(rule)
		}
	case SourceExit:
		if base.end != interrupted {
			return e.matchExit(rule)
		}
	case SourcePod:
		return e.matchPod(rule, base)
	case SourceCondition:
		if base.end == notEnded || !isStageCondition(rule.Condition) {
			return e.matchCondition(rule, base)
		}
	}
	return match{}, false
}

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
	if e.condition(corev1.PodScheduled, corev1.ConditionFalse) != nil && !e.gated() {
		return e.schedulingStart()
	}
	return timestamp.Latest(e.stageStart(), podstate.GateLifted(e.Pod))
}

func (e *exam) matchCondition(rule *compiledRule, base finding) (match, bool) {
	c := e.condition(rule.Condition, rule.Status)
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

func (e *exam) matchEvent(rule *compiledRule) (match, bool) {
	since := e.currentStageStart()
	current := e.eventWindow(since)
	event := e.lastEvent(func(event *corev1.Event) bool {
		return current.holds(event) && (rule.EventType == "" || rule.EventType == event.Type) &&
			(!rule.namesContainers() || rule.names(containerOf(event))) && rule.accepts(event.Reason, event.Message, 0)
	})
	if event == nil {
		return match{}, false
	}
	m := match{detail: explain(event.Reason, event.Message), since: since}
	if rule.namesContainers() {
		m.container = containerOf(event)
	}
	return m, true
}

func (e *exam) matchWaiting(rule *compiledRule) (match, bool) {
	blocking := e.blockingInit()
	for s := range podstate.Statuses(e.Pod) {
		waiting := s.State.Waiting
		if waiting == nil || blocking != nil && s != blocking || rule.namesContainers() && !rule.names(s.Name) {
			continue
		}
		if rule.accepts(waiting.Reason, waiting.Message, 0) {
			return match{s.Name, "container " + s.Name + " is waiting: " + explain(waiting.Reason, waiting.Message), e.waitingStart(s)}, true
		}
	}
	return match{}, false
}

func (e *exam) matchExit(rule *compiledRule) (match, bool) {
	for s, init := range podstate.Statuses(e.Pod) {
		exit := s.State.Terminated
		if s.State.Waiting != nil {
			exit = s.LastTerminationState.Terminated
		}
		if exit == nil || !isFailure(exit) || isMadeUp(exit) || exit.Reason == podstate.ReasonRestartingAll {
			continue
		}
		chosen := rule.names(s.Name) || !rule.namesContainers() && e.counts(s.Name, init)
		if chosen && rule.accepts(exit.Reason, exit.Message, exit.ExitCode) {
			return match{s.Name, explain(e.describeExit(s.Name, exit), exit.Message), exit.FinishedAt.Time}, true
		}
	}
	return match{}, false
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
