package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/podsteward/podsteward/issues"
)

// report is every pod and submission, judged and in order.
type report struct {
	now         time.Time
	submissions []submissionReport
	unkeyed     []podReport
}

type submissionReport struct {
	group
	pods      []podReport
	succeeded bool
	issue     issues.Issue
	cause     string       // a pod's name
	recorded  bool         // the issue is from the job's status
	refusal   issues.Issue // of the pods that could not be created
}

type podReport struct {
	*entry
	issue       issues.Issue
	terminating bool
}

func judge(inv *inventory, classifier *issues.Classifier, now time.Time) (report, error) {
	inv.joinProjects()
	entries := slices.SortedFunc(maps.Values(inv.pods), func(a, b *entry) int {
		return cmp.Or(compareGroups(a.group, b.group), cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name), cmp.Compare(a.uid, b.uid))
	})
	r := report{now: now}
	var pods []podReport
	var members []issues.Member // of one submission at a time, since they are large
	for i, e := range entries {
		member, err := inv.unpack(e)
		if err != nil {
			return report{}, fmt.Errorf("unpack pod %s: %w", e.name, err)
		}
		pod := podReport{e, classifier.Classify(member.Pod, member.Events, now), member.Pod.DeletionTimestamp != nil}
		if e.scheme == "" {
			r.unkeyed = append(r.unkeyed, pod)
			continue
		}
		pods, members = append(pods, pod), append(members, member)
		if i+1 == len(entries) || e.group != entries[i+1].group {
			s := newSubmissionReport(pods, classifier.Judge(members, now))
			if t, ok := inv.teardowns[e.group]; ok {
				s.explainTeardown(t)
			}
			r.submissions = append(r.submissions, s)
			pods, members = nil, nil
		}
	}
	r.addRefusals(inv.refusals)
	return r, nil
}

// addRefusals makes a refusal the issue of its submission, unless a pod is the cause of one.
func (r *report) addRefusals(refusals map[group]issues.Issue) {
	podless := maps.Clone(refusals)
	for _, s := range r.submissions {
		delete(podless, s.group)
	}
	for g := range podless {
		r.submissions = append(r.submissions, submissionReport{group: g})
	}
	slices.SortFunc(r.submissions, func(a, b submissionReport) int { return compareGroups(a.group, b.group) })
	for i := range r.submissions {
		s := &r.submissions[i]
		if s.refusal = refusals[s.group]; s.refusal.Kind != "" && s.cause == "" {
			s.succeeded, s.issue = false, s.refusal
		}
	}
}

func newSubmissionReport(pods []podReport, verdict issues.Verdict) submissionReport {
	s := submissionReport{group: pods[0].group, pods: pods, succeeded: verdict.Succeeded, issue: verdict.Issue}
	if verdict.Cause >= 0 {
		s.cause = pods[verdict.Cause].name
	}
	return s
}

func compareGroups(a, b group) int {
	x, y := a.submission, b.submission
	return cmp.Or(cmp.Compare(x.Job.Namespace, y.Job.Namespace), cmp.Compare(x.Job.Project, y.Job.Project),
		cmp.Compare(x.Job.Name, y.Job.Name), cmp.Compare(a.scheme, b.scheme), cmp.Compare(x.ID, y.ID))
}
