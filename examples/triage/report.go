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
	pods      []podReport // never empty
	succeeded bool
	issue     issues.Issue
	cause     string // a pod's name
}

type podReport struct {
	*entry
	issue issues.Issue
}

func judge(inv *inventory, classifier *issues.Classifier, now time.Time) (report, error) {
	entries := slices.SortedFunc(maps.Values(inv.pods), func(a, b *entry) int {
		return cmp.Or(compareSubmissions(a, b), cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name), cmp.Compare(a.uid, b.uid))
	})
	r := report{now: now}
	var pods []podReport
	var members []issues.Member // of one submission at a time, since they are large
	for i, e := range entries {
		member, err := inv.unpack(e)
		if err != nil {
			return report{}, fmt.Errorf("unpack pod %s: %w", e.name, err)
		}
		pod := podReport{e, classifier.Classify(member.Pod, member.Events, now)}
		if e.scheme == "" {
			r.unkeyed = append(r.unkeyed, pod)
			continue
		}
		pods, members = append(pods, pod), append(members, member)
		if i+1 == len(entries) || compareSubmissions(e, entries[i+1]) != 0 {
			r.submissions = append(r.submissions, newSubmissionReport(pods, classifier.Judge(members, now)))
			pods, members = nil, nil
		}
	}
	return r, nil
}

func newSubmissionReport(pods []podReport, verdict issues.Verdict) submissionReport {
	s := submissionReport{pods: pods, succeeded: verdict.Succeeded, issue: verdict.Issue}
	if verdict.Cause >= 0 {
		s.cause = pods[verdict.Cause].name
	}
	return s
}

// compareSubmissions keeps apart the jobs of two systems that share a name.
func compareSubmissions(a, b *entry) int {
	x, y := a.submission, b.submission
	return cmp.Or(cmp.Compare(x.Job.Namespace, y.Job.Namespace), cmp.Compare(x.Job.Project, y.Job.Project),
		cmp.Compare(x.Job.Name, y.Job.Name), cmp.Compare(a.scheme, b.scheme), cmp.Compare(x.ID, y.ID))
}
