package issues

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/timestamp"
)

const kindRuleMatched Kind = "RuleMatched"

// An item is one thing that a rule can match: a container's state, an event, a condition.
type item struct {
	source Source
	name   string
	event  *corev1.Event
}

// match is an item that a rule matched.
type match struct {
	item      item
	container string
	detail    string
	since     time.Time
}

// withRules lets the rules overrule the default finding. The first rule that matches an item
// decides on that item. Of those, the first that is due decides on the pod, or else the first.
func (e *exam) withRules(base finding) finding {
	chosen, found := base, false
	var taken []item
	for i := range e.rules {
		rule := &e.rules[i]
		if rule.Action == "" || rule.Action == ActionWait && e.hasEnded(base) {
			continue
		}
		for _, m := range e.matches(rule, base) {
			if slices.Contains(taken, m.item) {
				continue
			}
			taken = append(taken, m.item)
			switch f := e.byRule(rule, m, base); {
			case !found:
				chosen, found = f, true
			case chosen.due(), chosen.next == "" && (chosen.Container == "" || f.Container == ""):
				// A wait without limit yields only to a rule on another container.
			default:
				chosen = sooner(chosen, f)
			}
		}
	}
	return e.withLabel(chosen, base)
}

// sooner returns g if that is due, and otherwise f with the earlier of the deadlines.
func sooner(f, g finding) finding {
	if g.due() {
		return g
	}
	f.Deadline = timestamp.Earliest(f.Deadline, g.Deadline)
	return f
}

// hasEnded reports whether there is nothing left in the pod to wait for.
func (e *exam) hasEnded(base finding) bool {
	return base.end != notEnded && (base.end != exited || e.Gone || podstate.DecidersExited(e.Pod, e.Containers))
}

func (e *exam) byRule(rule *compiledRule, m match, base finding) finding {
	kind, blame := cmp.Or(rule.Kind, base.Kind), rule.Blame
	if kind == "" || kind == KindStarting {
		kind = kindRuleMatched
	}
	f := e.problem(kind, rule.Action, cmp.Or(blame, base.Blame), "matches rule "+strconv.Quote(rule.Name), m.detail).in(m.container)
	if f.Rule, f.since = rule.Name, m.since; rule.Action == ActionWait {
		return f
	}
	if f.end = base.end; base.end != notEnded && m.since.IsZero() {
		return f // nothing to wait from, and nothing left to change
	}
	return e.timed(m.since, rule.Grace, f)
}

// withLabel gives a problem the kind of the first rule with no action that matches.
func (e *exam) withLabel(f, base finding) finding {
	for i := range e.rules {
		if rule := &e.rules[i]; rule.Action == "" && f.Kind != "" && f.Kind != KindStarting && len(e.matches(rule, base)) > 0 {
			f.label = rule.Kind
			break
		}
	}
	return f
}

func (e *exam) matches(rule *compiledRule, base finding) []match {
	if len(rule.Phases) > 0 && (e.Pod == nil || !slices.Contains(rule.Phases, e.Pod.Status.Phase)) ||
		rule.Started != nil && *rule.Started != e.mayHaveStarted() {
		return nil
	}
	one := func(m match, ok bool) []match {
		if !ok {
			return nil
		}
		m.item = item{source: rule.Source, name: string(rule.Condition)}
		return []match{m}
	}
	switch source := rule.Source; {
	case source == SourceIssue:
		due := base.due() && rule.accepts(string(base.Kind), base.Message, 0)
		return one(match{container: base.Container, detail: base.Message, since: base.since}, due)
	case e.Pod == nil:
	// An event's grace is time to recover, which a pod that was taken away cannot use.
	case source == SourceEvent && base.Kind != "" && (base.end != interrupted || rule.Grace == 0):
		return e.matchEvents(rule)
	case source == SourceWaiting && base.end == notEnded:
		return e.matchWaiting(rule)
	case source == SourceExit && base.end != interrupted:
		return e.matchExits(rule)
	case source == SourceInit && base.end == notEnded:
		return one(e.matchInit())
	case source == SourcePod:
		return one(e.matchPod(rule, base))
	case source == SourceCondition && (base.end == notEnded || !isStageCondition(rule.Condition)):
		return one(e.matchCondition(rule, base))
	}
	return nil
}
