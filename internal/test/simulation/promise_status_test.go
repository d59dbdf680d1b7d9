package simulation

import (
	"errors"
	"slices"
	"time"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/lifecycle"
)

// This file judges writes to a job's status: P1, P2, P3 and P4.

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

func isRunning(s lifecycle.Status, submission string) bool {
	return active(s) && s.Submission == submission
}

func terminal(s lifecycle.Status) bool { return s.State != "" && outcomeOf[s.State] == s.State }

// isPlaceholder reports whether the record only says why the job cannot start, and so counts as none.
func isPlaceholder(s lifecycle.Status) bool { return s.State == lifecycle.Pending && s.Members == 0 }

func runOf(s lifecycle.Status) lifecycle.RunRef {
	return lifecycle.RunRef{Incarnation: s.Incarnation, Number: s.Run}
}

// names reports whether an intent's run is the status's.
func names(run lifecycle.RunRef, s lifecycle.Status) bool {
	return run == runOf(s) || run == lifecycle.RunRef{} && s.Run == 1
}

func (c *checker) checkWrite(by *request, old, status lifecycle.Status) {
	c.timeRun(by, old, status)
	c.checkForward(by.call, old, status)
	c.checkMembers(by.call, old, status)
	c.checkAuthor(by.call, old, status)
	c.checkCharge(by.call, old, status)
	c.checkKeepsResults(by.call, old, status)
	c.checkOutcomeIsKept(by.call, old, status)
	c.checkResourcesAtWrite(by.call, old, status)
	c.checkRestartKey(by.call, old, status)
	switch {
	case old.State == "":
		if c.checkFirstRecord(by.call, status); by.call.method == callSync && by.call.owner.Adopt != "" {
			c.checkAdoption(by.call, status)
		}
	case status.Submission != old.Submission:
		c.checkNextSubmission(by.call, old, status)
	case status.State == old.State:
	case terminal(status):
		c.checkEnd(by.call, old, status)
	}
	if by.call.method == callSync && old.State != "" && status.Run == old.Run && status.State != old.State && outcomeOf[old.State] == "" &&
		rank[status.State] > rank[lifecycle.Running] && outcomeOf[status.State] != lifecycle.Aborted {
		c.checkDecision(by.call, old, status)
	}
	if outcomeOf[old.State] == "" && keepsFinishedPods(status) && (by.call.method == callReport || old.RetryRequested && status.Reason == old.Reason) {
		c.job(by.call.job).run(status).reported = true
	}
	if status.State != old.State {
		c.tally.add(states, string(status.State))
		if old.State == lifecycle.Restarting && status.State == lifecycle.Aborting {
			c.tally.add(reached, "an abort during a restart")
		}
	}
}

// timeRun goes by when each write was sent, which is when its writer read the clock.
func (c *checker) timeRun(by *request, old, status lifecycle.Status) {
	run := c.job(by.call.job).run(status)
	if run.began.IsZero() {
		run.began = by.call.began
	}
	switch job := c.job(by.call.job); {
	case by.call.method != callSync || by.call.owner.Revision < old.Revision:
	case !by.call.owner.Suspend: // under one revision, a replica that is behind resumes the job
		job.resume(by.call.began)
	case job.owner.Suspend && run.suspended.IsZero():
		run.suspended = c.requests[by].sentAt
	}
}

// resume takes a suspension that ended at that time off each run's time.
func (job *jobFacts) resume(at time.Time) {
	for _, run := range job.runs {
		if !run.suspended.IsZero() {
			run.began, run.suspended = run.began.Add(max(at.Sub(run.suspended), 0)), time.Time{}
		}
	}
}

func (c *checker) checkNextSubmission(by *call, old, status lifecycle.Status) {
	const claim = "the next submission was opened"
	c.tally.add(reached, "a next submission")
	c.checkLaunchIsOver(3, by, old, claim)
	c.checkGone(3, by, claim, true, func(pod *podFacts) bool { return !isKept(old, pod) })
	if job := c.job(by.job); old.Reason == "CreateRefused" { // CreateDeadline runs on
		job.submission(status.Submission).refused = job.submission(old.Submission).refused
	}
}

func (c *checker) checkEnd(by *call, old, status lifecycle.Status) {
	claim, aborted := string(status.State)+" was written", status.State == lifecycle.Aborted
	c.checkLaunchIsOver(2, by, old, claim)
	c.checkNoneTracked(by, status)
	c.checkGone(2, by, claim, aborted, func(pod *podFacts) bool {
		switch {
		case aborted:
			return true
		case stopped(pod.Pod) && len(without(pod.Finalizers, trackingFinalizer)) > 0:
			c.tally.add(reached, "an outcome beside a stopped pod that another's finalizer holds")
			return false
		case source(status.PodOrigin) == external:
			return pod.Name == status.Pod && !hasExited(pod.Pod)
		case !pod.belongsTo(status) && source(status.PodOrigin) != adopted && !isKept(status, pod):
			return true
		}
		cannotBeStopped := exitOf(pod.Pod) != nil && hasProxy(pod.Pod) && (pod.parent != nil || c.patchRefusedTo.Has(by.process))
		return !ended(pod.Pod) && !c.finalPhaseIsOverdue(pod, old) && !cannotBeStopped
	})
}

// finalPhaseIsOverdue reports whether the pod has exited, and its grace period and a minute have
// passed since then or since the decision, by some clock.
func (c *checker) finalPhaseIsOverdue(pod *podFacts, decided lifecycle.Status) bool {
	wait := time.Duration(*pod.Spec.TerminationGracePeriodSeconds)*time.Second + time.Minute
	return !pod.exited.IsZero() && max(time.Since(pod.exited), time.Since(decided.Since.Time)) >= wait-c.podSlack()
}

// checkForward is P1.
func (c *checker) checkForward(by *call, old, status lifecycle.Status) {
	run := c.job(by.job).run(status)
	if run.outcome != "" && run.outcome != outcomeOf[status.State] {
		c.violate(1, by.job, "run %d was to end %s, and is now %s", status.Run, run.outcome, status.State)
	}
	run.outcome = outcomeOf[status.State]
	switch {
	case old.State == "":
	case status.Incarnation != old.Incarnation, status.Run < old.Run, status.Attempt < old.Attempt, status.Revision < old.Revision:
		c.violate(1, by.job, "the record went back to an earlier incarnation, run, attempt or revision")
	case status.Run > old.Run:
		resubmits := by.method == callResubmit && names(by.run, old)
		reruns := by.method == callSync && by.owner.Rerun && !by.owner.Abort && !by.owner.Suspend && by.owner.Revision > old.Revision && terminal(old)
		if !resubmits && !reruns || status.Run != old.Run+1 || outcomeOf[old.State] != "" && !terminal(old) {
			c.violate(1, by.job, "%s ended run %d, which was %s", by, old.Run, old.State)
		}
	case status.Submission != old.Submission:
		if old.State != lifecycle.Restarting || status.Attempt != old.Attempt+1 {
			c.violate(3, by.job, "attempt %d followed attempt %d, which was %s", status.Attempt, old.Attempt, old.State)
		}
	case old.State == lifecycle.Restarting && status.State == lifecycle.Failing && status.Reason == "DeadlineExceeded":
	case status.State != old.State && rank[status.State] <= rank[old.State]:
		c.violate(1, by.job, "the state went from %s to %s", old.State, status.State)
	}
}

// checkMembers judges what a write says of each member.
func (c *checker) checkMembers(by *call, old, status lifecycle.Status) {
	opens := status.Submission != old.Submission || old.State == lifecycle.Suspended && rank[status.State] <= rank[lifecycle.Pending]
	switch {
	case status.Groups != "" && opens:
		c.checkKept(by, old, status)
		return
	case opens:
		old = lifecycle.Status{}
	case status.Groups != "":
		c.checkGroups(by, old, status)
	}
	for _, member := range membersOf(status) {
		from, to := replacementOf(old, member), replacementOf(status, member)
		if isOver(status, member) { // its history is forgotten
			to = from
		}
		moved := to != from || status.Failed.Has(member) && !old.Failed.Has(member)
		switch {
		case status.Groups != "" && (moved || !hasMember(old, member)):
			c.checkSlot(by, old, status, member)
		case old.Finished.Has(member) && !status.Finished.Has(member):
			c.violate(4, by.job, "the record forgot that member %d has finished", member)
		case to != from:
			c.checkReplacement(by, old, status, member)
		case old.Created.Has(member) && !status.Created.Has(member), old.GateLifted.Has(member) && !status.GateLifted.Has(member):
			c.violate(4, by.job, "the record forgot member %d", member)
		case status.Finished.Has(member) && !old.Finished.Has(member):
			c.checkFinished(by, old, status, member)
		case status.Created.Has(member) && !old.Created.Has(member) && source(status.PodOrigin) != adopted:
			if !slices.ContainsFunc(c.job(by.job).podsOf(status, member), func(pod *podFacts) bool { return pod.generation == to.generation || isOver(old, member) }) {
				c.violate(3, by.job, "member %d is recorded, and has had no pod in this submission and generation", member)
			}
		}
	}
}

// checkAuthor is the part of P3 that is about reports: a write is for what its call named.
func (c *checker) checkAuthor(by *call, old, status lifecycle.Status) {
	aborts := status.State == lifecycle.Aborting && old.State != lifecycle.Aborting
	mayAbort := by.method == callFinalize || by.method == callAbort && names(by.run, status) ||
		by.method == callSync && by.owner.Abort && by.owner.Revision >= old.Revision
	switch {
	case by.method == callRelease:
		c.violate(3, by.job, "%s wrote to the record", by)
	case by.isStep() && by.owner.Life != c.job(by.job).owner.Life && (!c.Successions || status.Owner > by.owner.uid()):
		c.violate(3, by.job, "%s wrote to the record of a later job of that name", by)
	case (by.method == callReport || by.method == callRetry) && by.submission != status.Submission:
		c.violate(3, by.job, "%s changed submission %s", by, status.Submission)
	case aborts && !mayAbort:
		c.violate(1, by.job, "%s aborted run %d", by, status.Run)
	}
}

// checkGone holds the pods that matter to P2 or P3, as by's call claims that they are
// gone. needsList says that only a list made since the decision can excuse a late one.
func (c *checker) checkGone(promise rule, by *call, claim string, needsList bool, matters func(*podFacts) bool) {
	job, view := c.job(by.job), c.view(by)
	for _, pod := range job.pods {
		switch {
		case !matters(pod):
		case c.isGone(pod):
			c.tally.add(excuses, excuseStopped)
		case pod.late && pod.born > view.listed && (!needsList || view.listed > job.decided) && !c.awaits(by.process, pod):
			c.tally.add(excuses, excuseLateAtTeardown)
		case !needsList && c.isSurplus(job.status, pod) && pod.born > view.lastLook(pod) && !c.awaits(by.process, pod):
			c.tally.add(excuses, excuseLateAtTeardown) // it was sent on a status that did not have the member's result
		case job.status.State.Terminal() && cameAfterItsNameWasFree(view, job, pod) && !c.awaits(by.process, pod):
			c.tally.add(excuses, excuseLateAtTeardown)
		default:
			c.violate(promise, by.job, "%s while pod %s is %s", claim, identify(pod.Pod), describePod(pod.Pod))
		}
	}
}

// cameAfterItsNameWasFree reports whether a late pod of a job's only attempt was created after the process had
// last looked for it, and could know its name to be free: by that look, or by the end of an earlier pod of that name.
func cameAfterItsNameWasFree(view *view, job *jobFacts, pod *podFacts) bool {
	look := view.lastLook(pod)
	if !pod.late || job.status.Attempt > 1 || pod.born < look {
		return false
	}
	return look > job.decided || job.submission(pod.submission).pods[pod.member][0] != pod
}

// awaits reports whether the process had to hold back for the pod's create: one
// of its own, within the TTL, for a name that it could not yet have seen in use.
func (c *checker) awaits(process string, pod *podFacts) bool {
	create := c.requests[pod.creator]
	if !pod.own || pod.creator.call.process != process || time.Since(create.sentAt) >= assumeTTL {
		return false
	}
	for _, other := range c.pods {
		if other != pod && other.Name == pod.Name && (other.died == 0 || other.died > create.sent) {
			return false
		}
	}
	return true
}

// checkReturn holds a call to what it told its caller.
func (c *checker) checkReturn(e returned) {
	job := c.job(e.job)
	c.checkNoneWaited(e)
	if errors.Is(e.err, podsteward.ErrInvalid) || errors.Is(e.err, podsteward.ErrPodsExist) {
		c.view(e.call).setbacks++ // it is the caller that tries again
	}
	if e.method == callSync && e.owner == job.owner {
		job.rejected, job.podsExist = errors.Is(e.err, podsteward.ErrInvalid), errors.Is(e.err, podsteward.ErrPodsExist)
	}
	if e.method == callFinalize {
		job.told = e.result.Status.Blocked
	}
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
		if status := e.result.Status; !names(e.run, status) || job.run(status).outcome != lifecycle.Aborted {
			c.violate(1, e.job, "%s succeeded, and no abort of that run is recorded", e.call)
		}
	case e.method == callFinalize && e.result.Finalized && e.owner.Life == job.owner.Life && (runOf(e.result.Status) == runOf(job.status) || isPlaceholder(e.result.Status) && job.status.State == ""):
		if !job.finalized {
			c.tally.add(reached, "a finalized job")
		}
		job.finalized = true
		const claim = "the job was finalized"
		if job.status.State == "" {
			c.checkGone(2, e.call, claim, true, func(pod *podFacts) bool { return pod.own })
			return
		}
		c.checkDelivered(e.call, job.status, claim)
		c.checkResourcesGone(2, e.call, claim, func(*resourceFacts) bool { return true })
		c.checkGone(2, e.call, claim, true, func(*podFacts) bool {
			return source(job.status.PodOrigin) != external || job.status.State == lifecycle.Aborted
		})
	}
}
