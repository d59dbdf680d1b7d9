package simulation

import (
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/lifecycle"
)

// This file asks for the grounds of what Sync decides by itself: P3, P6 and P7.

func isInfrastructure(reason string) bool {
	return slices.Contains([]string{"Disrupted", "NodeLost", "DeletedByOthers", "Vanished", "Unschedulable", "LaunchTimedOut"}, reason)
}

// checkCharge is the arithmetic of P7.
func (c *checker) checkCharge(by *call, old, status lifecycle.Status) {
	if status.Run != old.Run {
		old.Retries = lifecycle.Retries{}
	}
	spent, user, infrastructure := status.Retries, status.Retries.User-old.Retries.User, status.Retries.Infrastructure-old.Retries.Infrastructure
	switch {
	case user == 0 && infrastructure == 0:
		if old.Unsettled && status.Run == old.Run && status.Submission != old.Submission {
			c.violate(7, by.job, "a restart for a fault was never charged")
		}
	case user < 0 || infrastructure < 0 || user+infrastructure > 1:
		c.violate(7, by.job, "the retries went from %+v to %+v", old.Retries, spent)
	case old.Unsettled && !status.Unsettled && status.State == lifecycle.Restarting:
		c.checkSettled(by, old, status)
	case !active(old) || status.Unsettled || status.State != lifecycle.Restarting || slices.Contains([]string{"Suspended", "SpecChanged", "CreateRefused"}, status.Reason):
		c.violate(7, by.job, "a retry was charged from %s to %s, for %q", old.State, status.State, status.Reason)
	case spent.User > by.owner.Budget.User || spent.Infrastructure > by.owner.Budget.Infrastructure:
		c.violate(7, by.job, "%+v retries are over the budget of %+v", spent, by.owner.Budget)
	default:
		c.tally.add(reached, "a charged retry")
	}
}

// checkSettled judges the charge for a restart that was recorded before its cause was certain.
func (c *checker) checkSettled(by *call, old, status lifecycle.Status) {
	c.tally.add(reached, "a restart that was charged after its teardown began")
	if status.Retries.User > by.owner.Budget.User || status.Retries.Infrastructure > by.owner.Budget.Infrastructure {
		c.violate(7, by.job, "%+v retries are over the budget of %+v", status.Retries, by.owner.Budget)
	}
	if charged := status.Retries.Infrastructure > old.Retries.Infrastructure; charged != isInfrastructure(status.Reason) {
		c.violate(7, by.job, "the retries went from %+v to %+v, for %q", old.Retries, status.Retries, status.Reason)
	}
}

// checkRestartKey requires that an edit which keeps the key loses no work.
func (c *checker) checkRestartKey(by *call, old, status lifecycle.Status) {
	job := c.job(by.job)
	switch {
	case by.method != callSync:
	case outcomeOf[status.State] == "" && (status.Submission != old.Submission || old.State == lifecycle.Suspended && status.Revision == by.owner.Revision):
		job.submission(status.Submission).openedFor = by.owner
	case status.Revision == old.Revision || !by.owner.wantsThePodsOf(job.submission(old.Submission).openedFor):
	case status.Run != old.Run, status.State != old.State && status.Reason == "SpecChanged" && (old.Created != "" || !status.KeepsResults):
		c.violate(7, by.job, "%s ran the job again, though its restart key is the same", by)
	default:
		c.tally.add(reached, "an edit that restarts nothing")
	}
}

// checkAnswer holds a decision about a decider's pod to the spec's response.
func (c *checker) checkAnswer(by *call, old, status lifecycle.Status) {
	switch restarts := status.State == lifecycle.Restarting; by.owner.Answer {
	case podsteward.FailJob:
		if restarts || status.Retryable {
			c.violate(7, by.job, "the response was FailJob, and the job is %s", describeStatus(status))
		}
	case podsteward.RestartJobFree:
		if status.Retries != old.Retries || !restarts && source(status.PodOrigin) != external {
			c.violate(7, by.job, "the response was RestartJobFree, and the job is %s", describeStatus(status))
		}
	case podsteward.IgnoreIssue:
		if status.Reason == "Failed" {
			c.violate(7, by.job, "the exit of %s was to be ignored", status.Pod)
		}
		fallthrough
	default:
		if isInfrastructure(status.Reason) {
			c.checkInfrastructureCharged(by, old, status)
		}
	}
}

func (c *checker) checkDecision(by *call, old, status lifecycle.Status) {
	job := c.job(by.job)
	sub := job.submission(status.Submission)
	c.tally.add(reasons, strings.TrimSpace(string(status.State)+" "+status.Reason))
	restarts := status.State == lifecycle.Restarting
	job.run(status).failedOnRequest = !restarts && by.owner.Answer == podsteward.FailJob
	switch {
	case restarts && source(status.PodOrigin) == external:
		c.violate(1, by.job, "an external job restarts")
	case outcomeOf[status.State] == lifecycle.Succeeded && status.Groups != "":
		c.checkGroupsSucceeded(by, old, status)
	case status.Reason == "GroupFailed" && c.aGroupHasFailed(by, status), c.checkSliceEndsJob(by, status):
	case old.RetryRequested && status.Reason == old.Reason && status.Pod != "":
		c.checkInfrastructureCharged(by, old, status)
	case outcomeOf[status.State] == lifecycle.Succeeded:
		for _, member := range membersOf(status) {
			if !by.owner.follows(member) {
				c.checkFinished(by, old, status, member)
			}
		}
	case status.Reason == "DeadlineExceeded":
		if took := time.Since(job.run(status).began); by.owner.Deadline == 0 || took < by.owner.Deadline-2*c.slack() {
			c.violate(7, by.job, "the deadline is %v, and the run has taken %v", by.owner.Deadline, took)
		}
	case status.Pod != "":
		c.checkBlame(by, old, status)
		c.checkGraceOfAdopted(by, status)
	case old.RetryRequested && status.Reason == old.Reason, c.launchFailed(by, old, status.Reason),
		status.Reason == "Vanished" && status.PodOrigin != "" && (c.missesAMember(by, old) || c.hasLostAMember(by, old)):
		answered := status.Reason == "Vanished" && (by.owner.Answer == podsteward.FailJob || by.owner.Answer == podsteward.RestartJobFree)
		if !errors.Is(sub.launchErr, podsteward.ErrInvalid) && !answered {
			c.checkInfrastructureCharged(by, old, status)
		}
	case restarts && (by.owner.Suspend || by.owner.Revision > old.Revision):
	case status.Reason == "InvalidPod" && (by.owner.Flaw == invalidPod || by.owner.Flaw == invalidPrepare):
	case status.Reason == "CreateRefused" && !sub.refused.IsZero() && restarts && by.owner.GatedStart && old.GateLifted == "":
		c.tally.add(reached, "a gated gang that gives its pods back")
	case status.Reason == "CreateRefused" && !sub.refused.IsZero() && !restarts && time.Since(sub.refused) > c.CreateDeadline-c.slack():
	default:
		c.violate(7, by.job, "the job is %s for %q, with no fault to show for it", status.State, status.Reason)
	}
}

func (c *checker) checkInfrastructureCharged(by *call, old, status lifecycle.Status) {
	if source(status.PodOrigin) != external && status.Retries.Infrastructure == old.Retries.Infrastructure && old.Retries.Infrastructure < by.owner.Budget.Infrastructure {
		c.violate(7, by.job, "%s did not cost the one infrastructure retry that it should", status.Reason)
	}
}

// checkFinished requires of a member that is taken for finished that a pod of its
// exited, well enough, and was not made to.
func (c *checker) checkFinished(by *call, old, status lifecycle.Status, member int) {
	evictedUnseen, ignored := false, old.Failed.Has(member) || by.owner.Answer == podsteward.IgnoreIssue && (status.Failed.Has(member) || status.Groups != "")
	if isOver(old, member) { // its group keeps no epochs, so the pod may be a superseded one
		c.violate(3, by.job, "member %d is taken for finished after its group has succeeded", member)
	}
	generation := replacementOf(old, member).generation
	for _, pod := range c.job(by.job).podsOf(status, member) {
		exit, tolerated := exitOf(pod.Pod), follows(pod.Pod) || by.owner.follows(member) || ignored
		switch {
		case pod.own && pod.generation != generation:
		case ignored && hasFailed(pod.Pod) && hasExited(pod.Pod):
			return // a crash loop's last failure may show only once the pod is being deleted
		case pod.exited.IsZero() || exit == nil || exit.ExitCode != 0 && !tolerated:
		case hasArg(pod.Pod, unhealthyArg) && !tolerated && !c.eventsWereDown && pod.died == 0: // podtest's events expire with their pod
			c.violate(7, by.job, "member %d is taken for finished, and its pod was killed for its probe", member)
		case hasArg(pod.Pod, unhealthyArg) && !tolerated:
			c.tally.add(excuses, excuseKillUnseen)
			return
		case !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonTerminationByKubelet }):
			return
		default:
			evictedUnseen = true
		}
	}
	if evictedUnseen {
		c.violate(7, by.job, "member %d is taken for finished, and its pod was evicted", member)
	}
	c.violate(3, by.job, "member %d is taken for finished, and no pod of its in this submission has", member)
}

// checkBlame is P6, and the part of P7 that is about which fault is paid for.
func (c *checker) checkBlame(by *call, old, status lifecycle.Status) {
	job, view := c.job(by.job), c.view(by)
	var had []*podFacts
	for _, member := range membersOf(status) {
		for _, pod := range job.podsOf(status, member) {
			if pod.Name == status.Pod {
				had = append(had, pod)
			}
		}
	}
	switch {
	case len(had) == 0:
		c.violate(3, by.job, "%s is blamed, which was never a member's pod in this submission", status.Pod)
		return
	case view.listed <= view.saved:
		c.violate(6, by.job, "the pods were not looked at again before the decision")
	}
	wasLate := strings.Contains(status.Message, "could not be scheduled in time") || strings.Contains(status.Message, "was slow to start")
	if wasLate && slices.ContainsFunc(job.pods, func(pod *podFacts) bool { return hasFailed(pod.Pod) }) {
		c.tally.add(reached, "a pod blamed for starting only after its peer had failed")
	} else {
		c.checkBlamed(by, old, had, view.saved)
	}
	if by.owner.replaces(had[0].member) {
		return // each member pays for its own faults
	}
	for _, pod := range job.pods {
		seen, existed := pod.at(view.listed)
		if !existed || !labelled(seen.Pod) || condemns(old, pod) || pod.late || pod.member < 0 || old.Finished.Has(pod.member) || !pod.exited.IsZero() && !ended(seen.Pod) ||
			seen.endedWell || !has(seen.Pod, corev1.DisruptionTarget) || by.owner.replaces(pod.member) || isSliced(old, pod.member) {
			continue
		}
		if !pod.own && job.podsOf(status, pod.member)[0] != pod {
			continue // a member's second pod decides nothing
		}
		if hasArg(pod.Pod, unhealthyArg) && !pod.exited.IsZero() {
			continue // its probe had killed it before the disruption
		}
		c.tally.add(reached, "a decision on a disrupted pod")
		if status.Reason == "Failed" && pod.Name != status.Pod {
			c.violate(7, by.job, "the exit of %s is blamed, though %s was disrupted", status.Pod, pod.Name)
		}
	}
	if !by.owner.follows(had[0].member) {
		c.checkAnswer(by, old, status)
	} else if isInfrastructure(status.Reason) {
		c.checkInfrastructureCharged(by, old, status)
	}
}

// checkBlamed judges the pod that a decision or a replacement is for. had has each pod of
// that name, and saved is when a hook last answered.
func (c *checker) checkBlamed(by *call, old lifecycle.Status, had []*podFacts, saved moment) {
	pod, view := had[0], c.view(by)
	for _, other := range had {
		if other.born < view.lastLook(other) && !c.isSurplus(old, other) {
			pod = other
		}
	}
	look := view.lastLook(pod)
	seen, existed := pod.at(look)
	stale := look <= saved || look < pod.born
	if pod.died > 0 && (stale || existed && healthy(seen.Pod)) {
		stale, existed = false, false // a watch can prove that it is gone, and it cannot come back
	}
	switch {
	case stale:
		c.violate(6, by.job, "%s was not looked at again before it was blamed", pod.Name)
	case old.Finished.Has(pod.member):
		c.violate(7, by.job, "%s is blamed, which is recorded as finished", pod.Name)
	case !existed && !pod.latest().endedWell:
	case !existed && tracked(pod.first()) && !pod.releasedEarly:
		c.violate(11, by.job, "%s is blamed, which finished while it was tracked", pod.Name)
	case !existed:
		c.tally.add(excuses, excuseRemovedUnrecorded)
	case seen.endedWell && orderIsInDoubt(seen.Pod):
		c.tally.add(excuses, excuseOrderInDoubt)
	case healthy(seen.Pod) && !hasRestarted(seen.Pod), seen.endedWell: // a crash loop runs between its crashes
		c.violate(6, by.job, "%s is blamed, which was %s at the last look", pod.Name, describePod(seen.Pod))
	case c.Evidence && !c.evidence.Has(identify(pod.Pod)):
		c.violate(6, by.job, "%s is condemned, and its evidence is not saved", identify(pod.Pod))
	}
}
