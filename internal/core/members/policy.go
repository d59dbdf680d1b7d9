package members

import (
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// Member is podsteward.Member.
type Member struct {
	Submission   grouping.Submission
	Attempt      int
	Group        string
	Index        int
	Replacements int
	Spent        lifecycle.Retries
	LastFailure  jobstatus.Failure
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

// EndsTheSubmission reports whether the response is about the whole job, even for a member of a slice.
func (r Response) EndsTheSubmission() bool { return r == Restart || r == RestartFree || r == Fail }

// Policy is the part of a spec by which pods are matched and judged.
type Policy struct {
	// FromSpec is false for a call that has no spec.
	FromSpec bool
	// Judges is false while the pods' issues are of no consequence.
	Judges bool
	// ReadsEvents says that events are to be had.
	ReadsEvents bool

	// RestartsAnyway says that every cause which a plain exit may turn out to have leads to a restart.
	RestartsAnyway bool

	Classifier *issues.Classifier
	Deciders   []int
	Groups     []GroupRules
	Containers func(Member) []string
	MemberOf   func(*corev1.Pod) (int, bool)
	// Respond returns the answer to a row's issue, and whether a new pod for it alone can be had.
	Respond func(*Row) (response Response, affordable bool)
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
	sameDeciders := slices.Equal(p.Deciders, other.Deciders) && (p.Containers == nil) == (other.Containers == nil)
	sameClassifier := p.Classifier == other.Classifier || reflect.DeepEqual(p.Classifier, other.Classifier)
	sameVerdicts := p.Judges == other.Judges && sameClassifier
	return sameVerdicts && sameDeciders && reflect.DeepEqual(p.Groups, other.Groups)
}
