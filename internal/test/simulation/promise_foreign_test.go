package simulation

import (
	"slices"
	"time"

	"github.com/podsteward/podsteward/lifecycle"
)

// This file judges jobs whose pods something else creates: P9 and P10.

// launchGrace is how long past its deadline a launch is waited for.
const launchGrace = 10 * time.Second

func (c *checker) checkLaunch(launch *call) {
	job := c.job(launch.job)
	sub := job.submission(launch.submission)
	current := job.status.Submission == launch.submission
	switch {
	case sub.launch != nil:
		c.violate(9, launch.job, "%s was launched by %s and again by %s", launch.submission, sub.launch.process, launch.process)
	case current && source(job.status.PodOrigin) == adopted:
		c.violate(10, launch.job, "%s launched an adopted submission", launch.process)
	case !sub.recorded || current && job.status.LaunchDeadline.IsZero():
		c.violate(9, launch.job, "%s was launched before that was recorded", launch.submission)
	case isRunning(job.status, launch.submission):
		c.checkWayIsClear(launch, launch.submission, launch.submission+" was launched")
	}
	c.tally.add(reached, "a launch")
	sub.launch = launch
	job.changes++
}

// checkLaunchIsOver holds an outcome, or the next submission, back for a launch under way.
func (c *checker) checkLaunchIsOver(promise rule, by *call, old lifecycle.Status, claim string) {
	switch sub := c.job(by.job).submission(old.Submission); {
	case sub.launch == nil || sub.launchEnded:
	case time.Since(old.LaunchDeadline.Time) < launchGrace-c.slack():
		c.violate(promise, by.job, "%s while the launch of %s was under way", claim, old.Submission)
	default:
		c.tally.add(reached, "a launch given up on")
	}
}

// launchFailed reports whether the launch gives grounds for that reason.
func (c *checker) launchFailed(by *call, old lifecycle.Status, reason string) bool {
	job := c.job(by.job)
	sub := job.submission(old.Submission)
	switch {
	case old.LaunchDeadline.IsZero():
		return false
	case reason == "LaunchFailed":
		return sub.launchErr != nil
	case reason != "LaunchTimedOut" || time.Until(old.LaunchDeadline.Time) > c.slack():
		return false
	case sub.launchErr != nil, !sub.launchEnded && sub.launch != nil && sub.launch.process == by.process:
		return true
	}
	// One whose caller died has not failed if its members have appeared.
	return c.missesAMember(by, old)
}

// missesAMember reports whether an unfinished member had no pod at the process's last list.
func (c *checker) missesAMember(by *call, status lifecycle.Status) bool {
	listed := c.view(by).listed
	for _, member := range membersOf(status) {
		if !status.Finished.Has(member) && !slices.ContainsFunc(c.job(by.job).podsOf(status, member), func(pod *podFacts) bool {
			_, existed := pod.at(listed)
			return existed
		}) {
			return listed > 0
		}
	}
	return false
}

// hasLostAMember reports whether an unfinished member's first pod has gone, whatever came after it.
func (c *checker) hasLostAMember(by *call, status lifecycle.Status) bool {
	for _, member := range membersOf(status) {
		if pods := c.job(by.job).podsOf(status, member); !status.Finished.Has(member) && len(pods) > 0 && pods[0].died > 0 {
			return true
		}
	}
	return false
}

// checkAdoption judges the first record of a job that other code has started.
func (c *checker) checkAdoption(by *call, status lifecycle.Status) {
	matched := len(c.job(by.job).submission(by.owner.adoptedID()).pods) > 0
	switch {
	case by.owner.Abort && status.State == lifecycle.Aborting:
	case status.Submission != by.owner.adoptedID() || source(status.PodOrigin) != adopted || status.State != by.owner.Adopt && !active(status),
		status.Revision != by.owner.Revision || int(status.Members) != by.owner.Members:
		c.violate(10, by.job, "%s was to adopt %s as %s, and wrote: %s", by, by.owner.adoptedID(), by.owner.Adopt, describeStatus(status))
	case active(status) && !matched:
		c.violate(10, by.job, "%s adopted %s, which has had no pod", by, status.Submission)
	default:
		sub := c.job(by.job).submission(status.Submission)
		sub.adopted, sub.adoptedEnded = by.began, terminal(status)
		c.tally.add(reached, "an adoption")
	}
}

// checkLeftAsAdopted judges a change to a pod by the retention, which an adoption starts afresh.
func (c *checker) checkLeftAsAdopted(pod *podFacts, by *request) {
	read := c.requests[by].status
	sub := c.job(pod.job).submission(read.Submission)
	retained := terminal(read) && sub.adoptedEnded || by.Verb == "delete" && keepsFinishedPods(read) && !pod.exited.IsZero()
	if by.call.method == callSync && retained && pod.DeletionTimestamp == nil && time.Since(sub.adopted) < c.Retention-c.slack() {
		c.violate(10, pod.job, "%s changed %s only %v after the adoption", by.call, identify(pod.Pod), time.Since(sub.adopted))
	}
}

// checkGraceOfAdopted judges a decision by the grace periods, which an adoption starts afresh too.
func (c *checker) checkGraceOfAdopted(by *call, status lifecycle.Status) {
	grace := map[string]time.Duration{
		"Unschedulable": graces.Scheduling, "FailedAfterAllocation": graces.Binding, "BadImage": graces.MissingImage, "ImagePullFailed": graces.ImagePull,
	}[status.Reason]
	switch adopted := c.job(by.job).submission(status.Submission).adopted; {
	case adopted.IsZero() || grace == 0:
	case slices.ContainsFunc(c.job(by.job).pods, func(pod *podFacts) bool { return hasFailed(pod.Pod) }):
		// A peer that has given up waiting ends the grace period.
	case time.Since(adopted) < grace-c.slack():
		c.violate(10, by.job, "%s is blamed as %s only %v after the adoption", status.Pod, status.Reason, time.Since(adopted))
	default:
		c.tally.add(reached, "an adopted pod that outlasted its grace period")
	}
}

// checkForeignDeleted judges a delete by what the call knew of pods that it did not create.
func (c *checker) checkForeignDeleted(pod *podFacts, by *request) {
	job, read := c.job(pod.job), c.requests[by].status
	outcome := outcomeOf[read.State]
	atDecision, _ := pod.at(job.decided)
	seen, _ := pod.at(c.requests[by].view.lastLook(pod))
	switch {
	case by.call.method == callRelease && read.State == "" && !gated(pod.Pod) && (seen.Pod == nil || !gated(seen.Pod)):
		c.violate(5, pod.job, "%s deleted %s, which is not behind the start gate", by.call, identify(pod.Pod))
	case by.call.method == callSync && source(read.PodOrigin) == adopted && active(read): // checkOwnership has the job with no record
		c.violate(10, pod.job, "%s deleted %s while adopting the job", by.call, identify(pod.Pod))
	case source(read.PodOrigin) == external && outcome != lifecycle.Aborted &&
		(outcome != lifecycle.Failed || pod.latest().endedWell || pod.Name != read.Pod && healthy(pod.Pod) && atDecision.Pod != nil && healthy(atDecision.Pod)):
		c.violate(5, pod.job, "%s deleted the external pod %s, which has no issue", by.call, identify(pod.Pod))
	case pod.parent != nil && !pod.parent.isGoing() && !pod.parent.late && !ended(pod.Pod):
		c.violate(5, pod.job, "%s deleted %s before the Job that will create it again", by.call, identify(pod.Pod))
	}
}
