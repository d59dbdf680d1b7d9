package members

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/kube/objectname"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/statusformat"
	"github.com/podsteward/podsteward/lifecycle"
)

// CreatedForAnnotation repeats a pod's submission ID. Like the pod's generateName, it
// tells a member's pod whose labels were removed from a stranger that has taken its name.
const CreatedForAnnotation = "podsteward.dev/created-for"

// AttemptAnnotation is on the pods of a submission whose ID was chosen, and so may have been used before.
// It tells them from earlier pods of their names, which an informer may still show.
const AttemptAnnotation = "podsteward.dev/attempt"

// AttemptOf returns the value of AttemptAnnotation.
func AttemptOf(status *lifecycle.Status) string {
	return fmt.Sprint(status.Incarnation, "/", status.Attempt)
}

// Names is the prefix of the names of the pods that the Steward creates for a submission.
type Names string

// NamesOf returns the submission's Names.
func NamesOf(submission grouping.Submission) Names {
	return Names(objectname.For(submission.Job, submission.ID) + "-")
}

// Pod returns the name of a member's pod.
func (n Names) Pod(member, epoch int) string {
	if epoch == 0 {
		return string(n) + strconv.Itoa(member)
	}
	return string(n) + strconv.Itoa(member) + "-" + strconv.Itoa(epoch)
}

// parse is the reverse of Pod.
func (n Names) parse(name string) (member, epoch int, ok bool) {
	numbers, ok := strings.CutPrefix(name, string(n))
	if !ok {
		return 0, 0, false
	}
	first, second, replaced := strings.Cut(numbers, "-")
	member, ok = number(first)
	if replaced && ok {
		epoch, ok = number(second)
		ok = ok && epoch > 0
	}
	return member, epoch, ok
}

// number reads a number as strconv.Itoa writes it.
func number(digits string) (int, bool) {
	n, err := strconv.Atoi(digits)
	return n, err == nil && n >= 0 && strconv.Itoa(n) == digits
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
		if attempt := pod.Annotations[AttemptAnnotation]; attempt != "" && t.status.PodOrigin == origin.Created && attempt != AttemptOf(&t.status) {
			return identity{ofJob: true, own: true, submission: attempt} // which no ID can equal
		}
		labelled := id.ofJob && id.submission == t.Submission.ID
		//safeguard:never identity by generateName
		generated := pod.GenerateName == string(t.names)
		if createdFor == t.Submission.ID || generated || labelled {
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
