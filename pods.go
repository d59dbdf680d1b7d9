package podsteward

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/statusformat"
	"github.com/podsteward/podsteward/issues"
)

// PodInfo is a pod with its member index and its issue.
type PodInfo struct {
	// Pod is shared and read-only.
	Pod *corev1.Pod
	// Group is empty in a job that has none.
	Group string
	// Member is the pod's member index within that, or -1 if it names none. Two pods have the
	// same one while a replaced pod terminates, or if a launch created both.
	Member int
	// Issue is the pod's own, judged without its events, its peers or Spec.Containers.
	// It can differ from the one that Sync acts on.
	Issue issues.Issue
}

// Pods returns a submission's pods from the cache, in order of name: for ready
// counts, executor states and startup order. Take the ID from Status.Submission;
// for an external job it is ignored. Of spec, Pods reads only Members, Groups, MemberOf,
// Classifier and External.
//
// It makes no API call, but judges every pod, so do not call it for each member.
func (s *Steward) Pods(submission grouping.Submission, spec Spec) []PodInfo {
	policy, now := s.matching(spec), s.executor.ServerTime()
	var pods []PodInfo
	for _, entry := range s.Cache().Job(submission.Job) {
		id := entry.Submission.ID
		ofSubmission := spec.External || id == submission.ID || id == "" && submission.ID == statusformat.Unlabeled
		if ofSubmission && !entry.Unanswered { // a create that got no answer may have made no pod
			info, size := PodInfo{Pod: entry.Pod, Issue: policy.Classifier.Classify(entry.Pod, nil, now)}, spec.Members
			if i := spec.groupNamed(entry.Pod.Labels[members.GroupLabel]); i >= 0 {
				info.Group, size = spec.Groups[i].Name, spec.Groups[i].Size
			}
			info.Member = policy.IndexOf(s.opts.Scheme, entry.Pod, size)
			pods = append(pods, info)
		}
	}
	slices.SortFunc(pods, func(a, b PodInfo) int { return cmp.Compare(a.Pod.Name, b.Pod.Name) })
	return pods
}
