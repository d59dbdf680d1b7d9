package simulation

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

// This file judges what keeps a finished pod, and so its log: P15.

func keepsFinishedPods(status lifecycle.Status) bool {
	return outcomeOf[status.State] == lifecycle.Succeeded || outcomeOf[status.State] == lifecycle.Failed
}

// isRetained reports whether the pod is the one that its member ran in last, in a job that succeeded or failed, or a slice that ended.
func (c *checker) isRetained(status lifecycle.Status, pod *podFacts) bool {
	replaced := pod.own && pod.generation != replacementOf(status, pod.member).generation
	ofOutcome := keepsFinishedPods(status) && pod.belongsTo(status) && !replaced
	return (ofOutcome || isKept(status, pod)) && !pod.late && !c.isSurplus(status, pod)
}

// checkRetained judges a delete that took effect.
func (c *checker) checkRetained(pod *podFacts, by *request) {
	status := c.requests[by].status
	switch {
	case by.call.method != callSync || !c.isRetained(status, pod) || pod.DeletionTimestamp != nil:
	case c.job(pod.job).submission(status.Submission).adoptedEnded: // see checkLeftAsAdopted
	case pod.exited.IsZero():
		if c.mayExit(status, pod, -c.slack()) && healthy(pod.Pod) && pod.runningSince < c.job(pod.job).decided {
			c.violate(15, pod.job, "%s deleted %s, which had time left to exit after the report", by.call, identify(pod.Pod))
		}
	case status.Groups != "" && status.Failed.Has(pod.member) && !terminal(status):
		c.violate(15, pod.job, "%s deleted %s of a failed slice before the outcome", by.call, identify(pod.Pod))
	case c.Outcome && keepsFinishedPods(status) && !c.job(pod.job).run(status).delivered:
		c.violate(13, pod.job, "%s deleted the finished pod %s before the outcome was delivered", by.call, identify(pod.Pod))
	case time.Since(pod.exited) < c.Retention-c.podSlack():
		c.violate(15, pod.job, "%s deleted %s, which finished only %v ago", by.call, identify(pod.Pod), time.Since(pod.exited))
	default:
		c.tally.add(reached, "a finished pod deleted after the retention")
	}
}

// mayExit reports whether the pod's grace period, and slack, has yet to pass since its workload reported the outcome.
func (c *checker) mayExit(status lifecycle.Status, pod *podFacts, slack time.Duration) bool {
	grace := time.Duration(*pod.Spec.TerminationGracePeriodSeconds) * time.Second
	return c.job(pod.job).run(status).reported && !terminal(status) && time.Since(status.Since.Time) < grace+slack
}

// checkCollected judges the deletion of an owner by the finished pods that go with it.
func (c *checker) checkCollected(owner *resourceFacts, by *request) {
	status, view := c.requests[by].status, c.requests[by].view
	for _, pod := range c.job(by.call.job).pods {
		seen, existed := pod.at(view.listed)
		switch {
		case by.call.method != callSync || pod.parent != owner || !c.isRetained(status, pod):
		case !existed || !hasExited(seen.Pod) || pod.DeletionTimestamp != nil:
		case len(pod.OwnerReferences) > 1:
			c.tally.add(reached, "a finished pod that outlives its owner")
		case c.patchRefusedTo.Has(by.call.process) && c.runsAPod(owner, by.call.job, view.listed):
			c.tally.add(excuses, excuseCollected)
		case time.Since(pod.exited) < c.Retention-c.podSlack():
			c.violate(15, pod.job, "%s deleted %s, and so the finished pod %s", by.call, owner.GetName(), identify(pod.Pod))
		}
	}
}

// runsAPod reports whether a pod that the resource may own had yet to exit at that moment.
func (c *checker) runsAPod(owner *resourceFacts, job grouping.Job, at moment) bool {
	return slices.ContainsFunc(c.job(job).pods, func(pod *podFacts) bool {
		seen, existed := pod.at(at)
		return pod.parent == owner && existed && !hasExited(seen.Pod)
	})
}

// staysForItsPods reports whether the resource owns a finished pod that the process could not keep otherwise.
func (c *checker) staysForItsPods(by *call, owner *resourceFacts) bool {
	return c.patchRefusedTo.Has(by.process) && slices.ContainsFunc(c.job(by.job).pods, func(pod *podFacts) bool {
		return pod.parent == owner && hasExited(pod.Pod)
	})
}

// checkStopped judges a patch that stops a pod in place.
func (c *checker) checkStopped(pod *podFacts, by *request) {
	switch read := c.requests[by].status; {
	case !hasExited(pod.Pod):
		c.violate(15, pod.job, "%s stopped %s, which had not finished", by.call, identify(pod.Pod))
	case source(read.PodOrigin) == external, pod.parent != nil && !pod.parent.isGoing():
		c.violate(14, pod.job, "%s stopped %s, which is another's to stop", by.call, identify(pod.Pod))
	case !keepsFinishedPods(read) && !read.Finished.Has(pod.member) && !isOver(read, pod.member):
		c.violate(15, pod.job, "%s stopped %s before its result was recorded", by.call, identify(pod.Pod))
	default:
		c.checkLeftAsAdopted(pod, by)
		c.tally.add(reached, "a proxy stopped in place")
	}
}

// proxyRunsOn reports whether an injected container still runs in the pod.
func proxyRunsOn(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.Name == proxy && c.State.Running != nil })
}
