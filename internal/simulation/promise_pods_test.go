package simulation

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podsteward/podsteward/lifecycle"
)

// This file judges the creation and deletion of pods: P3, P4 and P5.

// wants reports whether the status asks for the pod to be created.
func wants(status lifecycle.Status, pod *podFacts) bool {
	return active(status) && status.Submission == pod.submission && pod.member < int(status.Members) && !status.Created.Has(pod.member)
}

func (c *checker) checkCreated(pod *podFacts) {
	job, by := c.job(pod.job), pod.creator
	sub := job.submissions[pod.submission]
	if sub == nil {
		c.violate(4, pod.job, "%s was created before its submission was recorded", pod.Name)
		return
	}
	earlier := sub.pods[pod.member]
	pod.late = !wants(job.status, pod)
	switch {
	case !wants(c.requests[by].status, pod):
		c.violate(4, pod.job, "%s created %s after it had read: %s", by.call, pod.Name, describeStatus(c.requests[by].status))
	case len(earlier) > 0 && earlier[len(earlier)-1].died == 0:
		c.violate(4, pod.job, "member %d has two pods, %s and %s", pod.member, earlier[0].Name, pod.Name)
	case len(earlier) == 0:
	case sub.recordedBy[pod.member] == "":
		c.tally.add(reached, "a member created again before its pod was recorded")
	case !by.unanswered && sub.recordedBy[pod.member] == by.call.process:
		c.violate(4, pod.job, "%s created member %d again after recording it", by.call, pod.member)
	case !condemns(job.status, pod) && !job.status.Finished.Has(pod.member):
		c.tally.add(excuses, excuseLateReplacement)
	default:
		c.tally.add(excuses, excuseLateSecondPod)
	}
	if pod.late {
		c.tally.add(reached, "a create that landed late")
	} else if len(sub.pods) == 0 {
		c.checkWayIsClear(job, pod)
	}
	sub.pods[pod.member] = append(earlier, pod)
}

// checkWayIsClear is P3 at a submission's first pod. A restart was judged when it
// opened the submission. A first attempt may follow a deleted job of that name.
func (c *checker) checkWayIsClear(job *jobFacts, first *podFacts) {
	looked := job.status.Attempt > 1 || job.submissions[first.submission].clearedBy.Has(first.creator.call.process)
	for _, pod := range job.pods {
		switch {
		case pod.submission == first.submission:
		case c.isGone(pod):
			c.tally.add(excuses, excuseStopped)
		case pod.late && looked:
			c.tally.add(excuses, excuseLateAtStart)
		default:
			c.violate(3, pod.job, "%s was created while %s of an earlier submission is %s", first.Name, pod.Name, describePod(pod.Pod))
		}
	}
}

// condemns reports whether the status has no more use for the pod's submission.
func condemns(status lifecycle.Status, pod *podFacts) bool {
	return status.Submission != pod.submission || rank[status.State] > rank[lifecycle.Running]
}

// checkDeleted judges a delete that took effect. marked is false for the removal
// that may follow it.
func (c *checker) checkDeleted(pod *podFacts, by *request, marked bool) {
	job, status := by.call.job, c.job(by.call.job).status
	duplicate := status.Finished.Has(pod.member) && len(c.job(job).submissions[status.Submission].pods[pod.member]) > 1
	switch {
	case pod.creator == nil || pod.job != job:
		c.violate(5, job, "%s deleted %s, which is not the job's", by.call, identify(pod.Pod))
	case pod.born > c.requests[by].sent:
		c.violate(5, job, "%s deleted %s, which did not exist when it asked", by.call, identify(pod.Pod))
	case !condemns(status, pod) && (!duplicate || pod.endedWell):
		c.violate(5, job, "%s deleted %s of the current submission, which is %s", by.call, identify(pod.Pod), status.State)
	case !by.forces() || !marked:
	case !c.Force || pod.DeletionTimestamp == nil || time.Now().Before(pod.DeletionTimestamp.Add(c.ForceAfter)):
		c.violate(5, job, "%s forced %s without leave, or too early", by.call, identify(pod.Pod))
	default:
		c.tally.add(excuses, excuseForced)
		c.call(by.call).forced = append(c.call(by.call).forced, pod.Name)
	}
}

func (c *checker) checkDeleteSent(r *request) {
	call := c.call(r.call)
	pod, seen := call.seen[r.Name]
	switch {
	case !seen:
		c.violate(5, r.call.job, "%s asked to delete %s without having just read it", r.call, r.Name)
	case pod.DeletionTimestamp != nil && !r.forces():
		c.violate(5, r.call.job, "%s asked again for %s, which it had read as terminating", r.call, r.Name)
	}
	if call.owed == nil {
		call.owed = sets.Set[string]{}
		for name, pod := range call.seen {
			held := c.Hold > 0 && call.status.State == lifecycle.Failing && name == call.status.Pod
			if condemns(call.status, c.pods[pod.UID]) && pod.DeletionTimestamp == nil && !ended(pod.Pod) && !held {
				call.owed.Insert(name)
			}
		}
	}
	call.owed.Delete(r.Name)
}

// checkNoneWaited requires that a call which deleted one of the pods it had read
// asked for all the condemned ones, whatever the answers were.
func (c *checker) checkNoneWaited(by *call) {
	if owed := c.call(by).owed; len(owed) > 0 {
		c.violate(5, by.job, "%s deleted some pods and left %v waiting", by, sets.List(owed))
	}
}
