package members

import (
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

// Member is podsteward.Member.
type Member struct {
	Submission   grouping.Submission
	Attempt      int
	Index        int
	Replacements int
}

// Response is podsteward.Response.
type Response int

// The responses.
const (
	Default Response = iota
	Restart
	RestartFree
	Replace
	Fail
	Ignore
)

// Policy is the part of a spec by which pods are matched and judged.
type Policy struct {
	// FromSpec is false for a call that has no spec.
	FromSpec bool
	// Judges is false while the pods' issues are of no consequence.
	Judges bool
	// ReadsEvents says that events are to be had.
	ReadsEvents bool
	// DefaultBudget says that the spec has set no Budget.
	DefaultBudget bool

	Classifier *issues.Classifier
	Deciders   []int
	Budget     lifecycle.Retries
	Containers func(Member) []string
	MemberOf   func(*corev1.Pod) (int, bool)
	OnIssue    func(Member, issues.Issue) Response
}

// IndexOf returns the member, of so many, that a pod says it is, or -1.
func (p Policy) IndexOf(scheme grouping.Scheme, pod *corev1.Pod, members int) int {
	var index int
	var ok bool
	if p.MemberOf != nil {
		index, ok = p.MemberOf(pod)
	} else {
		index, ok = number(scheme.Member(pod))
	}
	if !ok || index < 0 || index >= members {
		return -1
	}
	return index
}

func (p Policy) isFollower(member int) bool {
	return len(p.Deciders) > 0 && !slices.Contains(p.Deciders, member)
}

// judgesAs reports whether verdicts reached under the other policy still stand.
// A caller may well build an equal classifier for each step.
func (p Policy) judgesAs(other Policy) bool {
	return p.Judges == other.Judges && p.Budget == other.Budget && p.DefaultBudget == other.DefaultBudget && slices.Equal(p.Deciders, other.Deciders) &&
		(p.OnIssue == nil) == (other.OnIssue == nil) && (p.Containers == nil) == (other.Containers == nil) &&
		(p.Classifier == other.Classifier || reflect.DeepEqual(p.Classifier, other.Classifier))
}
