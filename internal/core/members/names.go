package members

import (
	"cmp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/kube/objectname"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/statusformat"
)

// CreatedForAnnotation repeats a pod's submission ID. Like the pod's generateName, it
// tells a member's pod whose labels were removed from a stranger that has taken its name.
const CreatedForAnnotation = "podsteward.dev/created-for"

// Names is the prefix of the names of the pods that the Steward creates for a submission.
type Names string

// NamesOf returns the submission's Names.
func NamesOf(submission grouping.Submission) Names {
	return Names(objectname.For(submission.Job, submission.ID) + "-")
}

// Pod returns the name of a member's pod.
func (n Names) Pod(member, generation int) string {
	if generation == 0 {
		return string(n) + strconv.Itoa(member)
	}
	return string(n) + strconv.Itoa(member) + "-" + strconv.Itoa(generation)
}

// parse is the reverse of Pod.
func (n Names) parse(name string) (member, generation int, ok bool) {
	numbers, ok := strings.CutPrefix(name, string(n))
	if !ok {
		return 0, 0, false
	}
	first, second, replaced := strings.Cut(numbers, "-")
	member, ok = number(first)
	if replaced && ok {
		generation, ok = number(second)
		ok = ok && generation > 0
	}
	return member, generation, ok
}

// number reads a number as strconv.Itoa writes it.
func number(digits string) (int, bool) {
	n, err := strconv.Atoi(digits)
	return n, err == nil && (digits == "0" || digits[0] >= '1' && digits[0] <= '9')
}

// identity is whose a pod is.
type identity struct {
	// ofJob says that it is the job's, and own that a Steward created it.
	ofJob, own bool
	submission string
}

func (t *Table) identify(pod *corev1.Pod) identity {
	keys, keyed := t.scheme.Read(pod)
	id := identity{ofJob: keyed && keys.Job == t.Submission.Job}
	if id.ofJob {
		id.submission = keys.ID
		if keys.ID == "" && t.status.PodOrigin == origin.Adopted && t.Submission.ID == statusformat.Unlabeled {
			id.submission = statusformat.Unlabeled
		}
	}
	createdFor := pod.Annotations[CreatedForAnnotation]
	if _, _, named := t.names.parse(pod.Name); named {
		if createdFor == t.Submission.ID || pod.GenerateName == string(t.names) || id.ofJob && id.submission == t.Submission.ID {
			return identity{ofJob: true, own: true, submission: t.Submission.ID}
		}
	} else if createdFor = cmp.Or(createdFor, keys.ID); createdFor != "" {
		if _, _, named := NamesOf(grouping.Submission{Job: t.Submission.Job, ID: createdFor}).parse(pod.Name); named {
			return identity{ofJob: true, own: true, submission: createdFor}
		}
	}
	return id
}

// Belongs reports whether a pod that was read is one that the table would keep.
func (t *Table) Belongs(pod *corev1.Pod) bool {
	member, other := t.named(pod.Name)
	return member != nil || other != nil || t.identify(pod).ofJob
}
