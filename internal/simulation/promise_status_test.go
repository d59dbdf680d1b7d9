package simulation

import (
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/lifecycle"
)

// This file judges writes to a job's status: P1, P2, P3, P6 and P7.

var rank = map[lifecycle.State]int{
	lifecycle.Suspended: 1, lifecycle.Pending: 2, lifecycle.Running: 3,
	lifecycle.Succeeding: 4, lifecycle.Failing: 4, lifecycle.Restarting: 4, lifecycle.Aborting: 5,
	lifecycle.Succeeded: 6, lifecycle.Failed: 6, lifecycle.Aborted: 6,
}

var outcomeOf = map[lifecycle.State]lifecycle.State{
	lifecycle.Succeeding: lifecycle.Succeeded, lifecycle.Succeeded: lifecycle.Succeeded,
	lifecycle.Failing: lifecycle.Failed, lifecycle.Failed: lifecycle.Failed,
	lifecycle.Aborting: lifecycle.Aborted, lifecycle.Aborted: lifecycle.Aborted,
}

func active(s lifecycle.Status) bool {
	return s.State == lifecycle.Pending || s.State == lifecycle.Running
}

func terminal(s lifecycle.Status) bool { return s.State != "" && outcomeOf[s.State] == s.State }

func runOf(s lifecycle.Status) lifecycle.RunRef {
	return lifecycle.RunRef{Incarnation: s.Incarnation, Number: s.Run}
}

// names reports whether an intent's run is the status's.
func names(run lifecycle.RunRef, s lifecycle.Status) bool {
	return run == runOf(s) || run == lifecycle.RunRef{} && s.Run == 1
}

func (c *checker) checkWrite(by *request, old, status lifecycle.Status) {
	c.checkForward(by.call, old, status)
	c.checkAuthor(by.call, old, status)
	c.checkCharge(by.call, old, status)
	switch {
	case old.State != "" && status.Submission != old.Submission:
		c.tally.add(reached, "a next submission")
		c.checkGone(3, by.call, "the next submission was opened", func(*podFacts) bool { return true })
	case status.State == old.State:
	case status.State == lifecycle.Aborted:
		c.checkGone(2, by.call, "Aborted was written", func(*podFacts) bool { return true })
	case terminal(status):
		c.checkGone(2, by.call, string(status.State)+" was written", func(pod *podFacts) bool {
			return !ended(pod.Pod) || pod.submission != status.Submission
		})
	case by.call.method == callSync && status.Run == old.Run && rank[status.State] == rank[lifecycle.Failing]:
		c.checkDecision(by.call, old, status)
	}
	if status.State != old.State {
		c.tally.add(states, string(status.State))
		if old.State == lifecycle.Restarting && status.State == lifecycle.Aborting {
			c.tally.add(reached, "an abort during a restart")
		}
	}
}

// checkForward is P1.
func (c *checker) checkForward(by *call, old, status lifecycle.Status) {
	outcomes, run := c.job(by.job).outcomes, runOf(status)
	if decided := outcomes[run]; decided != "" && decided != outcomeOf[status.State] {
		c.violate(1, by.job, "run %d was to end %s, and is now %s", status.Run, decided, status.State)
	}
	outcomes[run] = outcomeOf[status.State]
	switch {
	case old.State == "":
	case status.Incarnation != old.Incarnation, status.Run < old.Run, status.Attempt < old.Attempt, status.Revision < old.Revision:
		c.violate(1, by.job, "the record went back to an earlier incarnation, run, attempt or revision")
	case status.Run > old.Run:
		resubmits := by.method == callResubmit && names(by.run, old)
		reruns := by.method == callSync && by.owner.Rerun && !by.owner.Abort && by.owner.Revision > old.Revision && terminal(old)
		if !resubmits && !reruns || status.Run != old.Run+1 || outcomeOf[old.State] != "" && !terminal(old) {
			c.violate(1, by.job, "%s ended run %d, which was %s", by, old.Run, old.State)
		}
	case status.Submission != old.Submission:
		if old.State != lifecycle.Restarting || status.Attempt != old.Attempt+1 {
			c.violate(3, by.job, "attempt %d followed attempt %d, which was %s", status.Attempt, old.Attempt, old.State)
		}
	case status.State != old.State && rank[status.State] <= rank[old.State]:
		c.violate(1, by.job, "the state went from %s to %s", old.State, status.State)
	}
	if status.Submission != old.Submission || status.Created == old.Created && status.Finished == old.Finished {
		return
	}
	for member := range int(status.Members) {
		if old.Created.Has(member) && !status.Created.Has(member) || old.Finished.Has(member) && !status.Finished.Has(member) {
			c.violate(4, by.job, "the record forgot member %d", member)
		}
		if status.Created.Has(member) && len(c.job(by.job).submissions[status.Submission].pods[member]) == 0 {
			c.violate(3, by.job, "member %d is recorded, and has had no pod in this submission", member)
		}
	}
}

// checkAuthor is the part of P3 that is about reports: a write is for what its call named.
func (c *checker) checkAuthor(by *call, old, status lifecycle.Status) {
	aborts := status.State == lifecycle.Aborting && old.State != lifecycle.Aborting
	mayAbort := by.method == callFinalize || by.method == callAbort && names(by.run, status) ||
		by.method == callSync && by.owner.Abort && by.owner.Revision >= old.Revision
	switch {
	case by.isStep() && by.owner.Life != c.job(by.job).owner.Life:
		c.violate(3, by.job, "%s wrote to the record of a later job of that name", by)
	case by.method == callReport && by.submission != status.Submission:
		c.violate(3, by.job, "%s changed submission %s", by, status.Submission)
	case aborts && !mayAbort:
		c.violate(1, by.job, "%s aborted run %d", by, status.Run)
	}
}

// checkGone holds the pods that matter to P2 or P3, as by's call claims that they are gone.
func (c *checker) checkGone(promise int, by *call, claim string, matters func(*podFacts) bool) {
	for _, pod := range c.job(by.job).pods {
		switch {
		case !matters(pod):
		case c.isGone(pod):
			c.tally.add(excuses, excuseStopped)
		case pod.late && pod.born > c.call(by).listed && c.call(by).listed > 0 && !c.awaits(by.process, pod):
			c.tally.add(excuses, excuseLateAtTeardown)
		default:
			c.violate(promise, by.job, "%s while pod %s is %s", claim, identify(pod.Pod), describePod(pod.Pod))
		}
	}
}

// awaits reports whether the process had to hold back for the pod's create: one
// of its own, within the TTL, for a name that it could not yet have seen in use.
func (c *checker) awaits(process string, pod *podFacts) bool {
	create := c.requests[pod.creator]
	if pod.creator.call.process != process || time.Since(create.sentAt) >= assumeTTL {
		return false
	}
	for _, other := range c.pods {
		if other != pod && other.Name == pod.Name && (other.died == 0 || other.died > create.sent) {
			return false
		}
	}
	return true
}

// checkCharge is the arithmetic of P7.
func (c *checker) checkCharge(by *call, old, status lifecycle.Status) {
	if status.Run != old.Run {
		old.Retries = lifecycle.Retries{}
	}
	spent, user, infrastructure := status.Retries, status.Retries.User-old.Retries.User, status.Retries.Infrastructure-old.Retries.Infrastructure
	switch {
	case user == 0 && infrastructure == 0:
	case user < 0 || infrastructure < 0 || user+infrastructure > 1:
		c.violate(7, by.job, "the retries went from %+v to %+v", old.Retries, spent)
	case !active(old) || status.State != lifecycle.Restarting || status.Pod == "":
		c.violate(7, by.job, "a retry was charged from %s to %s, for pod %q", old.State, status.State, status.Pod)
	case spent.User > by.owner.Budget.User || spent.Infrastructure > by.owner.Budget.Infrastructure:
		c.violate(7, by.job, "%+v retries are over the budget of %+v", spent, by.owner.Budget)
	default:
		c.tally.add(reached, "a charged retry")
	}
}

// checkDecision asks for the grounds of what Sync decided by itself.
func (c *checker) checkDecision(by *call, old, status lifecycle.Status) {
	sub := c.job(by.job).submissions[status.Submission]
	c.tally.add(reasons, strings.TrimSpace(string(status.State)+" "+status.Reason))
	switch {
	case status.State == lifecycle.Succeeding:
		for member := range int(status.Members) {
			succeeded := func(pod *podFacts) bool { return pod.Status.Phase == corev1.PodSucceeded }
			if !by.owner.follows(member) && !slices.ContainsFunc(sub.pods[member], succeeded) {
				c.violate(3, by.job, "the job succeeded, and member %d of this submission has not", member)
			}
		}
	case status.Pod != "":
		c.checkBlame(by, old, status)
	case status.State == lifecycle.Restarting && (by.owner.Suspend || by.owner.Revision > old.Revision):
	case status.Reason == "InvalidPod" && sub.invalid:
	case status.Reason == "CreateRefused" && !sub.refused.IsZero() && time.Since(sub.refused) > c.CreateDeadline-time.Second:
	default:
		c.violate(7, by.job, "the job is %s for %q, with no fault to show for it", status.State, status.Reason)
	}
}

// checkBlame is P6, and the part of P7 that is about which fault is paid for.
func (c *checker) checkBlame(by *call, old, status lifecycle.Status) {
	call := c.call(by)
	var had []*podFacts
	for _, pods := range c.job(by.job).submissions[status.Submission].pods {
		if pods[0].Name == status.Pod {
			had = pods
		}
	}
	blamed, existed := call.seen[status.Pod]
	switch {
	case len(had) == 0:
		c.violate(3, by.job, "%s is blamed, which was never a pod of this submission", status.Pod)
	case call.listed <= call.saved:
		c.violate(6, by.job, "the pods were not looked at again before the decision")
	case old.Finished.Has(had[0].member):
		c.violate(7, by.job, "%s is blamed, which is recorded as finished", status.Pod)
	case !existed && !slices.ContainsFunc(had, func(pod *podFacts) bool { return pod.died > 0 }):
		c.violate(7, by.job, "%s is taken for gone, and is not", status.Pod)
	case !existed:
		if had[0].endedWell {
			c.tally.add(excuses, excuseRemovedUnrecorded)
		}
	case healthy(blamed.Pod), blamed.endedWell:
		c.violate(6, by.job, "%s is blamed, which was %s at the last look", status.Pod, describePod(blamed.Pod))
	case c.Evidence && !c.evidence.Has(identify(blamed.Pod)):
		c.violate(6, by.job, "%s is condemned, and its evidence is not saved", identify(blamed.Pod))
	}

	for _, pod := range call.seen {
		facts := c.pods[pod.UID]
		if facts.submission != status.Submission || old.Finished.Has(facts.member) || pod.endedWell || !has(pod.Pod, corev1.DisruptionTarget) {
			continue
		}
		c.tally.add(reached, "a decision on a disrupted pod")
		if status.Reason == "Failed" {
			c.violate(7, by.job, "the exit of %s is blamed, though %s was disrupted", status.Pod, pod.Name)
		}
	}
	retryable := slices.Contains([]string{"Disrupted", "NodeLost", "DeletedByOthers", "Vanished", "Unschedulable"}, status.Reason)
	if retryable && status.Retries.Infrastructure == old.Retries.Infrastructure && old.Retries.Infrastructure < by.owner.Budget.Infrastructure {
		c.violate(7, by.job, "%s did not cost the one infrastructure retry that it should", status.Reason)
	}
}

// checkReturn holds a call to what it told its caller.
func (c *checker) checkReturn(e returned) {
	job := c.job(e.job)
	c.checkNoneWaited(e.call)
	for _, name := range c.call(e.call).forced {
		if !slices.Contains(e.result.Forced, name) {
			c.violate(5, e.job, "%s forced pod %s and did not say so", e.call, name)
		}
	}
	var refusal *lifecycle.RefusedError
	switch {
	case errors.As(e.err, &refusal) && !e.isStep():
		c.tally.add(reached, "a refused "+string(e.method))
	case e.err != nil:
	case e.method == callAbort:
		if status := e.result.Status; !names(e.run, status) || job.outcomes[runOf(status)] != lifecycle.Aborted {
			c.violate(1, e.job, "%s succeeded, and no abort of that run is recorded", e.call)
		}
	case e.result.Finalized && e.owner.Life == job.owner.Life && runOf(e.result.Status) == runOf(job.status):
		if !job.finalized {
			c.tally.add(reached, "a finalized job")
		}
		job.finalized = true
		c.checkGone(2, e.call, "the job was finalized", func(*podFacts) bool { return true })
	}
}
