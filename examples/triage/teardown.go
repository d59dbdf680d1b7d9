package main

import (
	"cmp"
	"slices"

	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

// kindTornDown takes the place of issues.KindDeletedByOthers when the job's own controller deletes a pod.
const kindTornDown issues.Kind = "TornDown"

// teardown is a Steward's recorded decision to end a submission.
type teardown struct {
	state lifecycle.State
	issue issues.Issue
	pod   string // that caused it
}

func teardownOf(status lifecycle.Status) teardown {
	issue := issues.Issue{
		Kind:    cmp.Or(issues.Kind(clean(status.Reason)), kindTornDown),
		Action:  issues.ActionWait,
		Message: clean(cmp.Or(status.Message, "the job is "+string(status.State))),
	}
	switch {
	case status.State == lifecycle.Restarting:
		issue.Action = issues.ActionRetry
	case status.State.Outcome() == lifecycle.Failed:
		issue.Action = issues.ActionFail
	case status.State.Outcome() == lifecycle.Succeeded:
		issue = issues.Issue{Action: issues.ActionNone}
	}
	return teardown{status.State, issue, status.Pod}
}

// explainTeardown gives the recorded cause to a submission whose pods are being deleted.
func (s *submissionReport) explainTeardown(t teardown) {
	if !slices.ContainsFunc(s.pods, func(p podReport) bool { return p.terminating }) {
		return
	}
	s.succeeded, s.issue, s.cause, s.recorded = t.state.Outcome() == lifecycle.Succeeded, t.issue, t.pod, true
	for i := range s.pods {
		switch p := &s.pods[i]; {
		case p.issue.Kind != issues.KindDeletedByOthers:
		case p.name == t.pod && t.issue.Kind == issues.KindDeletedByOthers: // that is what happened
		case p.name == t.pod:
			p.issue = t.issue
		default:
			p.issue = issues.Issue{Kind: kindTornDown, Action: issues.ActionWait,
				Message: clean("pod " + p.name + " is being deleted because its job is " + string(t.state))}
		}
	}
}
