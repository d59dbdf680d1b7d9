package issues

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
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
		if rule.Action == ActionWait && base.end != notEnded {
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
	switch status := &e.Pod.Status; rule.Source {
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
		if (status.Reason != "" || status.Message != "") && rule.accepts(status.Reason, status.Message, 0) {
			return match{detail: explain(status.Reason, status.Message), since: latest(base.since, e.stageStart())}, true
		}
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
	since := e.stageStart()
	if e.condition(corev1.PodScheduled, corev1.ConditionFalse) != nil {
		since = e.schedulingStart()
	}
	current := e.currency(since)
	event := e.lastEvent(func(event *corev1.Event) bool {
		return current.holds(event) &&
			(rule.Container == "" || strings.HasSuffix(event.InvolvedObject.FieldPath, "{"+rule.Container+"}")) &&
			rule.accepts(event.Reason, event.Message, 0)
	})
	if event == nil {
		return match{}, false
	}
	return match{container: rule.Container, detail: explain(event.Reason, event.Message), since: since}, true
}

func (e *exam) matchWaiting(rule *compiledRule) (match, bool) {
	blocking := e.blockingInit()
	for s := range statuses(e.Pod) {
		waiting := s.State.Waiting
		if waiting == nil || blocking != nil && s != blocking || rule.Container != "" && rule.Container != s.Name {
			continue
		}
		if rule.accepts(waiting.Reason, waiting.Message, 0) {
			return match{s.Name, "container " + s.Name + " is waiting: " + explain(waiting.Reason, waiting.Message), e.waitingStart(s)}, true
		}
	}
	return match{}, false
}

func (e *exam) matchExit(rule *compiledRule) (match, bool) {
	for s, init := range statuses(e.Pod) {
		exit := s.State.Terminated
		if s.State.Waiting != nil {
			exit = s.LastTerminationState.Terminated
		}
		if exit == nil || !isFailure(exit) || isMadeUp(exit) || exit.Reason == reasonRestartingAll {
			continue
		}
		chosen := rule.Container == s.Name || rule.Container == "" && e.counts(s.Name, init)
		if chosen && rule.accepts(exit.Reason, exit.Message, exit.ExitCode) {
			return match{s.Name, explain(describeExit(s.Name, exit), exit.Message), exit.FinishedAt.Time}, true
		}
	}
	return match{}, false
}

func (r *compiledRule) accepts(reason, message string, code int32) bool {
	passes := (len(r.ExitCodes) == 0 || slices.Contains(r.ExitCodes, code)) &&
		(r.reason == nil || r.reason.MatchString(reason) && r.reason.FindString(reason) == reason) &&
		(r.message == nil || r.message.MatchString(message))
	return passes != r.Invert
}
