package simulation

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/lifecycle"
)

// This file judges replacement, tracking and gates: P4, P11 and P12.

// patienceOfTracking is how long a terminating pod may be held for a result that cannot be recorded.
const patienceOfTracking = time.Minute

// checkReplacement judges a write that raises a member's generation.
func (c *checker) checkReplacement(by *call, old, status lifecycle.Status, member int) {
	from, to := replacementOf(old, member), replacementOf(status, member)
	user, infrastructure := to.spent.User-from.spent.User, to.spent.Infrastructure-from.spent.Infrastructure
	had := slices.DeleteFunc(slices.Clone(c.job(by.job).podsOf(status, member)), func(pod *podFacts) bool { return pod.generation != from.generation })
	// The write that fails a job also counts the other faults that were due.
	goesOn := active(status) || active(old) && status.State == lifecycle.Failing
	switch {
	case by.method != callSync || !by.owner.replaces(member) || !goesOn || status.PodOrigin != "":
		c.violate(4, by.job, "%s replaced member %d, which it was not told to", by, member)
	case to.generation != from.generation+1 || user < 0 || infrastructure < 0 || user+infrastructure != 1:
		c.violate(7, by.job, "member %d went from %+v to %+v", member, from, to)
	case to.spent.User > by.owner.Budget.User || to.spent.Infrastructure > by.owner.Budget.Infrastructure:
		c.violate(7, by.job, "member %d has spent %+v, over the budget of %+v", member, to.spent, by.owner.Budget)
	case len(had) == 0:
		c.violate(7, by.job, "member %d is replaced, and generation %d has had no pod", member, from.generation)
	case status.Created.Has(member) || status.GateLifted.Has(member):
		c.violate(4, by.job, "member %d is replaced, and is still recorded as created or lifted", member)
	default:
		c.tally.add(reached, "a member replaced")
		c.checkBlamed(by, old, had, c.view(by).savedFor[had[len(had)-1].UID])
	}
}

// checkGuarded requires a new pod to have the finalizer and the gate that its spec asks for.
func (c *checker) checkGuarded(sub *submissionFacts, pod *podFacts) {
	by := pod.creator.call
	switch {
	case tracked(pod.Pod) != by.owner.TrackPods:
		c.violate(11, pod.job, "%s created %s as: %s", by, pod.Name, describePod(pod.Pod))
	case gated(pod.Pod) != by.owner.GatedStart:
		c.violate(12, pod.job, "%s created %s as: %s", by, pod.Name, describePod(pod.Pod))
	case !by.owner.GatedStart && !by.owner.TrackPods:
	case c.stands(patchesForbidden) && !c.mayPatch.Has(by.process):
		c.violate(11, pod.job, "%s created %s, and has never had the right to patch it", by, pod.Name)
	}
	sub.started = sub.started || !gated(pod.Pod)
}

// checkPatched judges a patch that changed a pod.
func (c *checker) checkPatched(pod *podFacts, by *request, patched *corev1.Pod) {
	ours := corev1.PodSchedulingGate{Name: startGate}
	switch {
	case pod.job != by.call.job || pod.born > c.requests[by].sent:
		c.violate(5, by.call.job, "%s patched %s, which is not the pod that it meant", by.call, identify(pod.Pod))
	case !slices.Equal(without(pod.Finalizers, trackingFinalizer), without(patched.Finalizers, trackingFinalizer)):
		c.violate(11, pod.job, "%s changed the finalizers of %s from %v to %v", by.call, pod.Name, pod.Finalizers, patched.Finalizers)
	case !slices.Equal(without(pod.Spec.SchedulingGates, ours), without(patched.Spec.SchedulingGates, ours)):
		c.violate(12, pod.job, "%s changed the gates of %s from %v to %v", by.call, pod.Name, pod.Spec.SchedulingGates, patched.Spec.SchedulingGates)
	}
	if tracked(pod.Pod) && !tracked(patched) {
		c.checkReleased(pod, by.call)
	}
	if pod.Spec.ActiveDeadlineSeconds == nil && patched.Spec.ActiveDeadlineSeconds != nil {
		c.checkStopped(pod, by)
	}
	if gated(pod.Pod) && !gated(patched) {
		c.checkLifted(pod, by)
	}
}

// needsTracking reports whether the pod's result has yet to be recorded.
func (c *checker) needsTracking(status lifecycle.Status, pod *podFacts) bool {
	return !condemns(status, pod) && !status.Finished.Has(pod.member) && !c.isSurplus(status, pod)
}

func (c *checker) checkReleased(pod *podFacts, by *call) {
	status := c.job(pod.job).status
	// One replica may take a late create for the member's pod, and lift its gate, while another knows it for a stray.
	seen, _ := pod.at(c.view(by).lastLook(pod))
	if !c.needsTracking(status, pod) || seen.Pod != nil && c.wasSurplus(status, pod, seen) {
		c.tally.add(reached, "a tracked pod released")
		return
	}
	pod.releasedEarly = true
	overdue := !pod.terminating.IsZero() && time.Since(pod.terminating) >= patienceOfTracking-c.slack()
	unusableSpec := by.owner.cannotBeFollowed() || by.owner.Revision < status.Revision || by.owner.Members != int(status.Members)
	switch {
	case by.method == callSync && !by.owner.TrackPods:
		c.tally.add(reached, "a pod released as tracking was turned off")
	case overdue && (unusableSpec || c.eventsWereDown && pod.Spec.Containers[0].LivenessProbe != nil || (!pod.latest().endedWell || orderIsInDoubt(pod.Pod)) && (c.Evidence || c.Recover)):
		c.tally.add(excuses, excuseReleasedOverdue)
	default:
		c.violate(11, pod.job, "%s released %s, which is %s, before its result was recorded", by, identify(pod.Pod), describePod(pod.Pod))
	}
}

// checkNoneTracked is the part of P11 that is about the outcome.
func (c *checker) checkNoneTracked(by *call, status lifecycle.Status) {
	for _, pod := range c.job(by.job).pods {
		if tracked(pod.Pod) && !pod.late && !c.isSurplus(status, pod) {
			c.violate(11, by.job, "%s was written while %s has the tracking finalizer", status.State, identify(pod.Pod))
		}
	}
}

// checkLifted judges by what the call had read, since a lift can land after a decision.
func (c *checker) checkLifted(pod *podFacts, by *request) {
	job, read := c.job(pod.job), c.requests[by].status
	sub := job.submission(pod.submission)
	switch {
	case condemns(read, pod) || !active(read):
		c.violate(12, pod.job, "%s lifted the gate of %s after it had read: %s", by.call, pod.Name, describeStatus(read))
	case !by.call.owner.GatedStart:
		c.tally.add(reached, "a gate lifted as gates were turned off")
	case pod.late && (read.GateLifted.Has(pod.member) || !c.standsInUntracked(pod)):
		c.violate(12, pod.job, "%s lifted the gate of %s, whose create landed late", by.call, identify(pod.Pod))
	default:
		c.tally.add(reached, "a gate lifted")
		for _, member := range c.liftedWith(pod, by.call, read) {
			if !read.Created.Has(member) && !sub.heldBack.Has(member) {
				c.violate(12, pod.job, "%s lifted the gate of %s while member %d had no recorded pod", by.call, pod.Name, member)
			}
		}
	}
	sub.started = true
}

// standsInUntracked reports whether a late pod took the name of one that no finalizer held.
func (c *checker) standsInUntracked(pod *podFacts) bool {
	return slices.ContainsFunc(c.job(pod.job).submission(pod.submission).pods[pod.member], func(lost *podFacts) bool {
		return lost.Name == pod.Name && lost.born < pod.born && (!tracked(lost.first()) || lost.releasedEarly)
	})
}

// checkRuns counts the late creates that get a node. checkLifted has judged the gated ones.
func (c *checker) checkRuns(pod *podFacts) {
	switch {
	case !pod.late || !pod.own:
	case gated(pod.first()):
		c.tally.add(excuses, excuseLateRanPastGate)
	default:
		c.tally.add(excuses, excuseLateRan)
	}
}
