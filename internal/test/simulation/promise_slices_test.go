package simulation

import (
	"cmp"
	"slices"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// This file judges slices: P16 and P17, and what P4, P7 and P12 mean for them.

// checkSlot judges a write that changes the epoch of a group's member, or fails it.
func (c *checker) checkSlot(by *call, old, status lifecycle.Status, member int) {
	from, to := replacementOf(old, member), replacementOf(status, member)
	reopened := groupOf(old, member).succeeded && !groupOf(status, member).succeeded
	switch {
	case !hasMember(old, member) || reopened:
		if slices.ContainsFunc(c.job(by.job).podsOf(status, member), func(pod *podFacts) bool { return pod.generation >= to.generation }) {
			c.violate(4, by.job, "member %d is added at epoch %d, which it has had", member, to.generation)
		}
	case isOver(old, member):
		c.violate(16, by.job, "member %d runs again, or fails, after its slice has ended", member)
	case status.Totals.Failures == old.Totals.Failures:
		c.checkTakenBack(by, old, member)
	case !isSliced(status, member):
		c.checkReplacement(by, old, status, member)
	case member == sliceOf(status, member)[0]:
		c.checkSliceFault(by, old, status, member)
	case status.Failed.Has(member) != status.Failed.Has(member-1), !status.Failed.Has(member) && (to != replacementOf(status, member-1) || to == from):
		c.violate(16, by.job, "member %d parts from its slice", member)
	}
}

// checkTakenBack judges a new epoch for which no failure is recorded.
func (c *checker) checkTakenBack(by *call, old lifecycle.Status, member int) {
	sub := c.job(by.job).submission(old.Submission)
	if !by.owner.GatedStart || sub.refused.IsZero() || old.GateLifted.Has(member) {
		c.violate(16, by.job, "member %d runs again for no fault", member)
	}
	c.tally.add(reached, "a gated slice that gives its pods back")
}

// checkSliceFault requires that a slice which restarts or fails has a fault of its own, and pays what it should.
func (c *checker) checkSliceFault(by *call, old, status lifecycle.Status, first int) {
	slice, failed := sliceOf(status, first), status.Failed.Has(first)
	from, to, budget := replacementOf(old, first), replacementOf(status, first), by.owner.Budget
	logged, added := status.RecentFailures.All(), int(status.Totals.Failures-old.Totals.Failures)
	recent := logged[max(len(logged)-added, 0):]
	slices.Reverse(recent) // a tolerated one may come first
	i := slices.IndexFunc(recent, func(f jobstatus.Failure) bool { return slices.Contains(slice, groupIndex(f.Group)*stride+f.Member) })
	if i < 0 {
		if added <= len(logged) {
			c.violate(16, by.job, "the slice of member %d restarts or fails for another's fault", first)
		}
		return
	}
	failure, charged := recent[i], to.spent.User-from.spent.User+to.spent.Infrastructure-from.spent.Infrastructure
	switch {
	case failed && isInfrastructure(failure.Kind) && from.spent.Infrastructure < budget.Infrastructure:
		c.violate(7, by.job, "the slice of member %d fails for %s, and has a retry left", first, failure.Kind)
	case failed:
		c.tally.add(reached, "a slice that failed")
	case to.generation != from.generation+1, slices.ContainsFunc(slice[1:], func(peer int) bool { return replacementOf(status, peer) != to }):
		c.violate(16, by.job, "the slice of member %d does not restart as one", first)
	case charged > 1, to.spent.User > budget.User, to.spent.Infrastructure > budget.Infrastructure, charged == 0 && !by.owner.Groups[first/stride].AfterReady:
		c.violate(7, by.job, "the slice of member %d went from %+v to %+v, under the budget %+v", first, from, to, budget)
	case charged == 0:
		c.tally.add(reached, "a slice that restarted free, for a group that it depends on")
	default:
		c.tally.add(reached, "a slice that restarted")
	}
	if old.RetryRequested && failure.Pod == old.Pod {
		c.tally.add(reached, "a slice that was reported")
		return
	}
	member := groupIndex(failure.Group)*stride + failure.Member
	had := slices.DeleteFunc(slices.Clone(c.job(by.job).podsOf(status, member)), func(pod *podFacts) bool { return pod.Name != failure.Pod })
	forLateness := failure.Kind == string(issues.KindUnschedulable) || failure.Kind == string(issues.KindStuckStarting)
	switch {
	case len(had) == 0:
		c.violate(16, by.job, "%s is blamed, which was never a pod of member %d", failure.Pod, member)
	case len(slice) > 1 && slices.ContainsFunc(c.job(by.job).pods, func(pod *podFacts) bool { return hasFailed(pod.Pod) }) && forLateness && had[0].runningSince > 0:
		c.tally.add(reached, "a pod blamed for starting only after its peer had failed")
	default:
		c.checkBlamed(by, old, had, c.view(by).savedFor[had[len(had)-1].UID])
	}
}

// checkSliceEndsJob reports whether a decision is for a slice's pod, and judges it if so.
func (c *checker) checkSliceEndsJob(by *call, status lifecycle.Status) bool {
	job := c.job(by.job)
	isBlamed := func(member int) bool {
		return isSliced(status, member) && slices.ContainsFunc(job.podsOf(status, member), func(pod *podFacts) bool { return pod.Name == status.Pod })
	}
	if !slices.ContainsFunc(membersOf(status), isBlamed) {
		return false
	}
	explainsAnExit := slices.ContainsFunc(membersOf(status), func(member int) bool {
		return !isSliced(status, member) && slices.ContainsFunc(job.podsOf(status, member), func(pod *podFacts) bool { return hasFailed(pod.Pod) })
	})
	answered := by.owner.Answer != podsteward.DefaultResponse && by.owner.Answer != podsteward.IgnoreIssue
	if tooMany := status.State == lifecycle.Failing && c.aGroupHasFailed(by, status); !tooMany && !explainsAnExit && !answered {
		c.violate(16, by.job, "the job is %s for %s, which is in a slice", status.State, status.Pod)
	}
	return true
}

// checkPlace judges a new pod of a group: P17, and that its slice's old pods have gone.
func (c *checker) checkPlace(sub *submissionFacts, pod *podFacts) {
	job, read := c.job(pod.job), c.requests[pod.creator].status
	limit, slice := pod.creator.call.owner.Groups[pod.member/stride].Parallelism, sliceOf(read, pod.member)
	isLateTwin := func(pod *podFacts) bool { // a create that had no answer, and landed once its retry's pod had gone
		return pod.creator.unanswered && slices.ContainsFunc(sub.pods[pod.member], func(p *podFacts) bool { return p.Name == pod.Name && p.born < pod.born })
	}
	unexited, doubtful := 0, isLateTwin(pod)
	for _, other := range job.pods {
		if !other.own || other.submission != pod.submission || other.member/stride != pod.member/stride {
			continue
		}
		if slices.Contains(slice, other.member) && other.generation < pod.generation && !other.late && !c.isGone(other) && labelled(other.Pod) {
			c.violate(4, pod.job, "%s was created while %s of its slice's last epoch exists", pod.Name, other.Name)
		}
		if !hasExited(other.Pod) && !stopped(other.Pod) {
			overtook := pod.creator.stall > 0 && other.born > c.requests[pod.creator].sent
			unexited, doubtful = unexited+1, doubtful || overtook || other.late || !labelled(other.Pod) || isLateTwin(other)
		}
	}
	switch {
	case limit == 0:
	case unexited < limit:
		c.tally.add(reached, "a pod created under a Parallelism")
	case doubtful:
		c.tally.add(excuses, excuseOverParallelism)
	case sub.widest[pod.member/stride] > limit:
		c.tally.add(excuses, excuseLowered)
	default:
		c.violate(17, pod.job, "%s was created while %d pods of its group had yet to exit, and its Parallelism is %d", pod.Name, unexited, limit)
	}
	sub.allow(pod.member/stride, limit)
}

// allow notes that a slice of the group has begun under that Parallelism.
func (s *submissionFacts) allow(group, limit int) {
	s.widest[group] = max(s.widest[group], cmp.Or(limit, stride))
}

// liftedWith returns the members that must have a pod before this one's gate is lifted.
func (c *checker) liftedWith(pod *podFacts, by *call, read lifecycle.Status) (members []int) {
	sub := c.job(pod.job).submission(pod.submission)
	for _, member := range membersOf(read) {
		g, sameGroup := groupOf(read, member), read.Groups == "" || member/stride == pod.member/stride
		switch limit := by.owner.Groups[member/stride%len(by.owner.Groups)].Parallelism; {
		case !g.started || read.Finished.Has(member) || isOver(read, member):
		case slices.Contains(sliceOf(read, pod.member), member):
			members = append(members, member)
		case !sub.started && (limit == 0 || member%stride < limit && sub.widest[member/stride] <= limit), sameGroup && g.slice == 0 && replacementOf(read, member).generation == 0:
			members = append(members, member)
		}
	}
	return members
}
