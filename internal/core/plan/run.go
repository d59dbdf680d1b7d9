package plan

import (
	"cmp"
	"fmt"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/lifecycle"
)

// run plans for a Pending or Running job.
func (p *planner) run() {
	if !p.runsSpec() {
		_ = p.cleanUp() || p.blockOnSpec()
		return
	}
	// What has happened is taken in first, since it outranks the deadline.
	if p.fetchExitEvents() || p.count(members.PassedOver) > 0 && p.announce() {
		return
	}
	if p.retryReported() || p.succeed() || !p.exitsAreUnread() && p.enforceDeadline() || p.waitForEarlierPods() {
		return
	}
	explain := func() bool { return p.fetchEvents() || p.announce() }
	if p.readPods() || !p.decisionIsLate() && explain() || p.enforceLaunchDeadline() || p.resolveIssues() || explain() || p.resolveRefusal() {
		return
	}
	// Releases and deletes come first, or a large job's start would put them off for minutes.
	if p.cleanUp() || !p.mustDecide() && (p.launch() || p.liftGates() || p.createPods()) {
		return
	}
	p.recordProgress(p.waitingFor())
}

// succeed decides for success once every decider has finished, whatever else is wrong.
func (p *planner) succeed() bool {
	if p.Status.Members == 0 || p.count(members.Deciding|members.PassedOver) > 0 {
		return false
	}
	return p.write(p.apply(p.withProgress(), lifecycle.Report{Submission: p.Status.Submission, State: lifecycle.Succeeding}))
}

// waitingFor says what holds an active job up, or returns "".
func (p *planner) waitingFor() string {
	issue, _ := p.Table.Verdict()
	switch {
	case p.plan.Err != nil:
		return p.specProblem()
	case p.Status.Recoveries > 0 && p.Now.Before(p.Status.NotBefore.Time) && p.hasProblem():
		return p.recoveryMessage()
	case p.refused():
		return p.Notes.Refusal.Message
	case members.IsProblem(issue):
		return issue.Message
	case p.count(members.ToFetchExitEvents) > 0 && p.Notes.EventsFailure.Message != "":
		return "Waiting for the events that tell an exit 0 from a kill: " + p.Notes.EventsFailure.Message
	case p.count(members.Replacing) > 0:
		return p.replacementWait()
	case p.count(members.Ignored) > 0:
		return "Ignoring an issue: " + p.Table.First(members.Ignored, 1)[0].Issue.Message
	case p.count(members.HeldBack) > 0:
		return fmt.Sprintf("Waiting for Spec.Pod, which holds back %d of %d members.", p.count(members.HeldBack), p.Status.Members)
	}
	return cmp.Or(p.missingPods(), p.runningOn())
}

// missingPods words a wait for pods that something else creates, once that is out of the ordinary.
func (p *planner) missingPods() string {
	missing := p.count(members.Missing)
	if p.Status.PodOrigin == origin.Created || missing == 0 && (p.Status.Members > 0 || p.count(members.Present) > 0) ||
		!p.reached(p.Status.Since.Add(recheck)) {
		return ""
	}
	if missing == 0 {
		return "Waiting for a pod, or for a report of the outcome."
	}
	return fmt.Sprintf("Waiting for the pods of %d of %d members to appear.", missing, p.Status.Members)
}
