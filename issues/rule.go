package issues

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/internal/printable"
)

const (
	maxRules     = 256
	maxNameBytes = 128
)

// Source is the part of a pod that a [Rule] looks at.
type Source string

// The sources. No rule sees a pod that has succeeded.
const (
	// SourceEvent is the events since the pod last made progress. They are not
	// read while the pod is healthy, nor by a rule with a Grace once the pod has
	// been disrupted or deleted.
	SourceEvent Source = "event"
	// SourceWaiting is the waiting state of a container.
	SourceWaiting Source = "waiting"
	// SourceExit is the non-zero or OOMKilled exit of a container that is not
	// running again, or the last of a native sidecar that the rule names, with its
	// reason and termination message. The exits of a pod
	// that was disrupted or deleted are not read, nor is that of a lost container.
	SourceExit Source = "exit"
	// SourcePod is the pod's status.reason and status.message, if either is set.
	// A rule with Phases and no Reason or Message needs neither, and matches any
	// pod in those phases that is not gated, disrupted or deleted.
	SourcePod Source = "pod"
	// SourceCondition is one of the pod's conditions. The PodScheduled of a gated
	// pod matches only a rule whose Reason asks for it. The conditions that mark
	// a pod's stages, from PodScheduled to Ready, are not read once it has ended.
	SourceCondition Source = "condition"
	// SourceInit is the time from the first start of an init container until all
	// have done their part. It has no reason or message.
	SourceInit Source = "init"
	// SourceIssue is the default issue, once that calls for a retry or a failure,
	// whatever ended the pod. Its reason is the Kind.
	SourceIssue Source = "issue"
)

// Rule overrides the defaults for the pods that it matches. It matches if its
// source holds one item that passes Reason, Message and ExitCodes, of which the
// empty ones pass everything. The first rule that matches an item decides on it,
// and one that is due beats one that is waiting on another item.
type Rule struct {
	// Name identifies the rule in errors and issues. It is required and unique.
	Name string
	// Source is required.
	Source Source
	// Container narrows an event, waiting or exit rule to one container.
	Container string
	// ContainerPattern does the same with a regular expression for the whole of
	// the container's name. A rule may have one of the two.
	ContainerPattern string
	// EventType narrows an event rule to Normal or to Warning events.
	EventType string
	// Phases narrows any rule to the pods in one of these phases. Succeeded matches only
	// a pod that has an issue all the same, such as one that exited 0 when it was evicted.
	Phases []corev1.PodPhase
	// Started narrows any rule to the pods in which a container of their own has
	// run, or may have, or to the others.
	Started *bool
	// Condition is the type that a condition rule looks at, and Status the
	// status that it must have: True by default.
	Condition corev1.PodConditionType
	Status    corev1.ConditionStatus

	// Reason is a regular expression for the whole of the reason.
	Reason string
	// Message is a regular expression for any part of the message.
	Message string
	// ExitCodes are the codes that an exit rule accepts.
	ExitCodes []int32
	// Invert matches an item that does not pass, in place of one that does. It
	// leaves the fields that narrow the rule as they are.
	Invert bool

	// Action is ActionRetry, ActionFail or ActionWait. A rule that waits does so
	// without limit, and is skipped for a pod that has ended. A rule with no Action
	// only gives its Kind, as a label, to a pod that has a problem.
	Action Action
	// Grace is how long to wait first, from the start of the pod's current
	// stage, the exit or the condition's last transition.
	Grace time.Duration
	// Blame defaults to BlameUser for ActionFail, and otherwise to BlameUnknown.
	// With SourceIssue it defaults to the issue's.
	Blame Blame
	// Kind is a CamelCase category. It defaults to the kind that the pod has
	// without the rule, or to "RuleMatched" if nothing is wrong with it.
	Kind Kind
}

type compiledRule struct {
	Rule
	reason, message, container *regexp.Regexp // nil passes everything
}

var camelCase = regexp.MustCompile(`^[A-Z][A-Za-z0-9]{0,62}$`)

func compileRules(rules []Rule) ([]compiledRule, error) {
	if len(rules) > maxRules {
		return nil, tooManyRules(len(rules))
	}
	compiled := make([]compiledRule, len(rules))
	var patterns patternCompiler
	for i, rule := range rules {
		if slices.ContainsFunc(rules[:i], func(r Rule) bool { return r.Name == rule.Name }) {
			return nil, ruleError(i, rule.Name, errors.New("the name is used twice"))
		}
		var err error
		if compiled[i], err = rule.compile(&patterns); err != nil {
			return nil, ruleError(i, rule.Name, err)
		}
	}
	return compiled, nil
}

func tooManyRules(n int) error {
	return fmt.Errorf("%d rules are more than the limit of %d", n, maxRules)
}

func ruleError(index int, name string, err error) error {
	if name == "" {
		return fmt.Errorf("rule %d: %w", index+1, err)
	}
	return fmt.Errorf("rule %d (%q): %w", index+1, printable.Line(name, maxNameBytes), err)
}

func (r Rule) compile(patterns *patternCompiler) (compiledRule, error) {
	if err := cmp.Or(r.validateMatch(), r.validateScope(), r.validateOutcome()); err != nil {
		return compiledRule{}, err
	}
	c := compiledRule{Rule: r}
	c.ExitCodes, c.Phases = slices.Clone(r.ExitCodes), slices.Clone(r.Phases)
	c.Status = cmp.Or(r.Status, corev1.ConditionTrue)
	if r.Started != nil {
		c.Started = ptr.To(*r.Started)
	}
	switch {
	case r.Source == SourceIssue:
	case r.Action == ActionFail:
		c.Blame = cmp.Or(c.Blame, BlameUser)
	default:
		c.Blame = cmp.Or(c.Blame, BlameUnknown)
	}
	var err error
	if c.reason, err = patterns.compile(r.Reason); err != nil {
		return compiledRule{}, fmt.Errorf("reason: %w", err)
	}
	if c.container, err = patterns.compile(r.ContainerPattern); err != nil {
		return compiledRule{}, fmt.Errorf("containerPattern: %w", err)
	}
	for _, whole := range [...]*regexp.Regexp{c.reason, c.container} {
		if whole != nil {
			whole.Longest() // so that a match of the whole is found if there is one
		}
	}
	if c.message, err = patterns.compile(r.Message); err != nil {
		return compiledRule{}, fmt.Errorf("message: %w", err)
	}
	return c, nil
}

func (r Rule) validateMatch() error {
	hasTest := r.Reason != "" || r.Message != "" || len(r.ExitCodes) > 0
	switch {
	case r.Name == "" || r.Name != printable.Line(r.Name, maxNameBytes):
		return fmt.Errorf("name must be one printable line of 1 to %d bytes", maxNameBytes)
	case !slices.Contains([]Source{SourceEvent, SourceWaiting, SourceExit, SourcePod, SourceCondition, SourceInit, SourceIssue}, r.Source):
		return fmt.Errorf("source %.40q is not event, waiting, exit, pod, condition, init or issue", r.Source)
	case r.Source == SourceInit && hasTest:
		return errors.New("source init has no reason, message or exitCodes")
	case r.Source == SourceCondition && r.Condition == "":
		return errors.New("source condition needs a condition")
	case r.Source != SourceCondition && (r.Condition != "" || r.Status != ""):
		return fmt.Errorf("condition and status do not apply to source %s", r.Source)
	case !slices.Contains([]corev1.ConditionStatus{"", corev1.ConditionTrue, corev1.ConditionFalse, corev1.ConditionUnknown}, r.Status):
		return fmt.Errorf("status %.40q is not True, False or Unknown", r.Status)
	case len(r.ExitCodes) > 0 && r.Source != SourceExit:
		return fmt.Errorf("exitCodes do not apply to source %s", r.Source)
	case slices.Contains(r.ExitCodes, 0) && !r.Invert:
		return errors.New("exit code 0 is not a failure to match")
	case !hasTest && r.Invert:
		return errors.New("invert needs a reason, a message or exitCodes")
	case !hasTest && r.Source == SourceEvent && (r.EventType == "" || r.EventType == corev1.EventTypeNormal):
		return errors.New("source event needs a reason, a message or eventType Warning, since every pod has events")
	}
	return nil
}

var podPhases = []corev1.PodPhase{corev1.PodPending, corev1.PodRunning, corev1.PodSucceeded, corev1.PodFailed, corev1.PodUnknown}

// validateScope checks the fields that narrow a rule.
func (r Rule) validateScope() error {
	for _, phase := range r.Phases {
		if !slices.Contains(podPhases, phase) {
			return fmt.Errorf("phase %.40q is not one of %v", phase, podPhases)
		}
	}
	switch {
	case r.Container != "" && r.ContainerPattern != "":
		return errors.New("give container or containerPattern, not both")
	case r.Container+r.ContainerPattern != "" && !slices.Contains([]Source{SourceEvent, SourceWaiting, SourceExit}, r.Source):
		return fmt.Errorf("a container does not apply to source %s", r.Source)
	case r.EventType != "" && r.Source != SourceEvent:
		return fmt.Errorf("eventType does not apply to source %s", r.Source)
	case !slices.Contains([]string{"", corev1.EventTypeNormal, corev1.EventTypeWarning}, r.EventType):
		return fmt.Errorf("eventType %.40q is not Normal or Warning", r.EventType)
	}
	return nil
}

func (r Rule) validateOutcome() error {
	switch {
	case r.Action == "" && r.Kind != "" && (r.Grace != 0 || r.Blame != ""):
		return errors.New("grace and blame need an action")
	case r.Action == "" && r.Kind == "", !slices.Contains([]Action{"", ActionWait, ActionRetry, ActionFail}, r.Action):
		return fmt.Errorf("action %.40q is not wait, retry or fail", r.Action)
	case r.Grace < 0:
		return fmt.Errorf("grace %s is negative", r.Grace)
	case r.Grace > 0 && r.Action == ActionWait:
		return errors.New("grace needs action retry or fail, to follow it")
	case !slices.Contains([]Blame{"", BlameUser, BlameInfrastructure, BlameUnknown}, r.Blame):
		return fmt.Errorf("blame %.40q is not user, infrastructure or unknown", r.Blame)
	case r.Kind != "" && !camelCase.MatchString(string(r.Kind)):
		return fmt.Errorf("kind %.80q is not a CamelCase word of at most 63 letters and digits", r.Kind)
	case r.Kind == KindStarting:
		return fmt.Errorf("kind %s means that nothing is wrong", r.Kind)
	}
	return nil
}
