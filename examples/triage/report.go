package main

import (
	"cmp"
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

func judge(inv *inventory, classifier *issues.Classifier, now time.Time) report {
	entries := slices.SortedFunc(maps.Values(inv.pods), func(a, b *entry) int {
		return cmp.Or(compareSubmissions(a, b),
			cmp.Compare(a.pod.Namespace, b.pod.Namespace), cmp.Compare(a.pod.Name, b.pod.Name), cmp.Compare(a.pod.UID, b.pod.UID))
	})
	pods := make([]podReport, len(entries))
	for i, e := range entries {
		pods[i] = podReport{e, classifier.Classify(e.pod, inv.eventsOf(e.pod), now)}
	}

	r := report{now: now}
	for len(pods) > 0 {
		n := 1
		for n < len(pods) && compareSubmissions(pods[0].entry, pods[n].entry) == 0 {
			n++
		}
		if pods[0].scheme == "" {
			r.unkeyed = pods[:n]
		} else {
			r.submissions = append(r.submissions, judgeSubmission(pods[:n], inv, classifier, now))
		}
		pods = pods[n:]
	}
	return r
}

func judgeSubmission(pods []podReport, inv *inventory, classifier *issues.Classifier, now time.Time) submissionReport {
	members := make([]issues.Member, len(pods))
	for i, p := range pods {
		members[i] = issues.Member{Pod: p.pod, Events: inv.eventsOf(p.pod), Follower: p.follower}
	}
	verdict := classifier.Judge(members, now)
	s := submissionReport{pods: pods, succeeded: verdict.Succeeded, issue: verdict.Issue}
	if verdict.Cause >= 0 {
		s.cause = pods[verdict.Cause].pod.Name
	}
	return s
}

// compareSubmissions keeps apart the jobs of two systems that share a name.
func compareSubmissions(a, b *entry) int {
	x, y := a.submission, b.submission
	return cmp.Or(cmp.Compare(x.Job.Namespace, y.Job.Namespace), cmp.Compare(x.Job.Project, y.Job.Project),
		cmp.Compare(x.Job.Name, y.Job.Name), cmp.Compare(a.scheme, b.scheme), cmp.Compare(x.ID, y.ID))
}
