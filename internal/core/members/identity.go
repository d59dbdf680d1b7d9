package members

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/statusformat"
)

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
	if t.names.has(pod.Name) {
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
		if NamesOf(grouping.Submission{Job: t.Submission.Job, ID: createdFor}).has(pod.Name) {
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
