package simulation

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/lifecycle"
)

// This file judges the creation and deletion of pods: P2, P3, P4 and P5.

// wants reports whether the status asks for that pod to be created.
func wants(status lifecycle.Status, submission string, member, generation int) bool {
	unfinished := hasMember(status, member) && !status.Finished.Has(member) && !isOver(status, member)
	return isRunning(status, submission) && unfinished && groupOf(status, member).started && !status.Created.Has(member) &&
		generation == replacementOf(status, member).generation
}

func (c *checker) checkCreated(pod *podFacts) {
	job, by := c.job(pod.job), pod.creator
	sub, read := job.submission(pod.submission), c.requests[by].status
	pod.late = !wants(job.status, pod.submission, pod.member, pod.generation)
	switch {
	case !sub.recorded:
		c.violate(4, pod.job, "%s was created before its submission was recorded", pod.Name)
	case source(read.PodOrigin) == adopted:
		c.violate(10, pod.job, "%s created %s for an adopted submission", by.call, pod.Name)
	case read.PodOrigin != "", !wants(read, pod.submission, pod.member, pod.generation):
		c.violate(4, pod.job, "%s created %s after it had read: %s", by.call, pod.Name, describeStatus(read))
	}
	c.checkAlone(sub, pod)
	c.checkGuarded(sub, pod)
	if read.Groups != "" && !pod.late {
		c.checkPlace(sub, pod)
	}
	if pod.member == c.Batch {
		c.tally.add(reached, "a job of more than one batch")
	}
	if pod.late {
		c.tally.add(reached, "a create that landed late")
	} else if len(sub.pods) == 0 {
		c.checkWayIsClear(by.call, pod.submission, pod.Name+" was created")
	}
}

// checkAlone is P4: it holds a new pod against the member's earlier ones.
func (c *checker) checkAlone(sub *submissionFacts, pod *podFacts) {
	status, by := c.job(pod.job).status, pod.creator
	again := false
	for _, other := range sub.pods[pod.member] {
		again = again || other.generation == pod.generation
		switch {
		case other.died > 0, other.untraceable:
		case pod.late || other.late:
			c.tally.add(excuses, excuseLateBesideReplacement)
		case c.isGone(other):
			c.tally.add(excuses, excuseStopped)
		default:
			c.violate(4, pod.job, "member %d has two pods, %s and %s", pod.member, other.Name, pod.Name)
		}
	}
	switch {
	case !again:
	case !pod.late, sub.recordedBy[pod.member] == "" && pod.generation == 0 && status.Replacements == "":
		c.tally.add(reached, "a member created again before its pod was recorded")
	case !by.unanswered && sub.recordedBy[pod.member] == by.call.process && pod.generation == replacementOf(status, pod.member).generation:
		c.violate(4, pod.job, "%s created member %d again after recording it", by.call, pod.member)
	case !condemns(status, pod) && !status.Finished.Has(pod.member) && !status.GateLifted.Has(pod.member):
		c.tally.add(excuses, excuseLateReplacement)
	default:
		c.tally.add(excuses, excuseLateSecondPod)
	}
}

// checkWayIsClear is P3 at a submission's start. A restart was judged when it
// opened the submission. A first attempt may follow a deleted job of that name.
func (c *checker) checkWayIsClear(by *call, submission, start string) {
	job, listed := c.job(by.job), c.view(by).listed
	looked := job.status.Attempt > 1 || job.submission(submission).clearedBy.Has(by.process)
	for _, pod := range job.pods {
		switch {
		case pod.submission == submission, isKept(job.status, pod):
		case c.isGone(pod):
			c.tally.add(excuses, excuseStopped)
		case pod.late && (looked || listed > 0 && pod.born > listed):
			c.tally.add(excuses, excuseLateAtStart)
		case looked && job.startedOver > 0 && job.startedOver < min(pod.born, job.removed):
			c.tally.add(excuses, excuseUnseenRecord)
		default:
			c.violate(3, by.job, "%s while %s of an earlier submission is %s", start, pod.Name, describePod(pod.Pod))
		}
	}
}

// condemns reports whether the status has no more use for the pod.
func condemns(status lifecycle.Status, pod *podFacts) bool {
	return status.State == "" || !pod.belongsTo(status) || rank[status.State] > rank[lifecycle.Running] ||
		pod.own && (pod.generation < replacementOf(status, pod.member).generation || !hasMember(status, pod.member) || isOver(status, pod.member))
}

// isSurplus reports whether the pod came under the name of a member that was known
// to need no other.
func (c *checker) isSurplus(status lifecycle.Status, pod *podFacts) bool {
	return c.wasSurplus(status, pod, pod.latest())
}

func (c *checker) wasSurplus(status lifecycle.Status, pod *podFacts, as podVersion) bool {
	return pod.own && slices.ContainsFunc(c.job(pod.job).podsOf(status, pod.member), func(earlier *podFacts) bool {
		lifted := status.GateLifted.Has(pod.member) || gated(earlier.first()) && !gated(earlier.Pod)
		return earlier.Name == pod.Name && earlier.born < pod.born &&
			(status.Finished.Has(pod.member) && !as.endedWell || (lifted || pod.late) && gated(as.Pod))
	})
}

// checkDeleted judges a delete that took effect. marked is the pod as that left it,
// or nil for the removal that may follow.
func (c *checker) checkDeleted(pod *podFacts, by *request, marked *corev1.Pod) {
	job, status := by.call.job, c.job(by.call.job).status
	seen, existed := pod.at(c.requests[by].view.lastLook(pod))
	switch {
	case pod.job != job:
		c.violate(5, job, "%s deleted %s, which is not the job's", by.call, identify(pod.Pod))
	case pod.born > c.requests[by].sent:
		c.violate(5, job, "%s deleted %s, which did not exist when it asked", by.call, identify(pod.Pod))
	case marked == nil:
	case !condemns(status, pod) && !c.isSurplus(status, pod) && (!existed || !c.wasSurplus(status, pod, seen)):
		c.violate(5, job, "%s deleted %s of the current submission, which is %s", by.call, identify(pod.Pod), status.State)
	case tracked(pod.Pod) && !by.forces() && !c.call(by.call).patchRefused:
		c.violate(11, job, "%s deleted %s before releasing it", by.call, identify(pod.Pod))
	default:
		if !by.unanswered && by.stall == 0 {
			c.view(by.call).deleted.Insert(pod.UID)
		}
		c.checkOwnership(pod, by)
		c.checkLeftAsAdopted(pod, by)
		c.checkForeignDeleted(pod, by)
		c.checkRetained(pod, by)
		c.checkForced(pod, by, marked)
	}
}

// checkForced holds to the opt-in each delete that does without the kubelet's word.
func (c *checker) checkForced(pod *podFacts, by *request, marked *corev1.Pod) {
	switch {
	case !by.forces():
		if ptr.Deref(marked.DeletionGracePeriodSeconds, 0) == 0 && pod.Spec.NodeName != "" && !ended(pod.Pod) {
			c.violate(2, pod.job, "%s removed %s without its kubelet's word", by.call, identify(pod.Pod))
		}
	case !c.Force || pod.DeletionTimestamp == nil || time.Now().Before(pod.DeletionTimestamp.Add(c.ForceAfter-c.slack()+time.Second)):
		c.violate(5, pod.job, "%s forced %s without leave, or too early", by.call, identify(pod.Pod))
	default:
		c.tally.add(excuses, excuseForced)
		c.call(by.call).forced = append(c.call(by.call).forced, pod.Name)
	}
}

func (c *checker) checkDeleteSent(r *request) {
	call, view := c.call(r.call), c.view(r.call)
	first := call.owed == nil
	if call.asked.Insert(r.Name); first {
		call.owed = sets.Set[string]{}
	}
	for _, pod := range c.job(r.call.job).pods {
		seen, existed := pod.at(view.lastLook(pod))
		if pod.Name == r.Name && !r.forces() && (view.deleted.Has(pod.UID) || existed && seen.DeletionTimestamp != nil) && isFor(r, pod) {
			c.violate(5, r.call.job, "%s asked again for %s, which it knew to be terminating", r.call, r.Name)
		}
		if first && existed && view.lastLook(pod) > call.began && c.mustGoNow(call.status, pod) {
			call.owed.Insert(pod.Name)
		}
	}
}

func isFor(r *request, pod *podFacts) bool {
	want := r.DeleteOptions.Preconditions
	return want == nil || want.UID == nil || *want.UID == pod.UID
}

// mustGoNow reports whether the status condemns the pod, and nothing lets its delete wait.
func (c *checker) mustGoNow(status lifecycle.Status, pod *podFacts) bool {
	held := c.Hold > 0 && status.State == lifecycle.Failing && pod.Name == status.Pod || c.mayExit(status, pod, c.slack()+2*assumeTTL)
	return pod.own && pod.belongsTo(status) && !active(status) && condemns(status, pod) && !held &&
		pod.DeletionTimestamp == nil && !ended(pod.Pod) && exitOf(pod.Pod) == nil && labelled(pod.Pod)
}

// checkNoneWaited requires that a call which deleted a pod asked for all that it
// had read as condemned, whatever the answers were, unless it had used up its batch or its time,
// or could not read, and is to be called again.
func (c *checker) checkNoneWaited(e returned) {
	call := c.call(e.call)
	again := e.err != nil || e.result.RequeueAfter > 0 && e.result.RequeueAfter < 100*time.Millisecond
	if len(call.owed) == 0 || e.method == callRelease || again && (call.readFailed || call.requests >= c.Batch || time.Since(e.began) > stepTime) {
		return
	}
	for _, pod := range c.job(e.job).pods {
		if call.owed.Has(pod.Name) && !call.asked.Has(pod.Name) && c.mustGoNow(call.status, pod) && !c.stands(deleteDenied(pod.Name)) {
			c.violate(5, e.job, "%s deleted some pods and left %s waiting", e.call, pod.Name)
		}
	}
}
