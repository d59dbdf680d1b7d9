package simulation

import (
	"github.com/podsteward/podsteward/lifecycle"
)

// This file judges what becomes of Options.Resources: P2, P3 and P5.

// pollsForAResource is how often a teardown may list in the minute for which a
// finalizer holds a resource. No informer covers those.
const pollsForAResource = 50

func (c *checker) readResource(e resourceChanged) {
	if e.old == nil {
		job := c.job(jobOf(e.new))
		resource := &resourceFacts{Object: e.new, submission: e.new.GetLabels()[submissionLabel], creator: e.by, born: c.now}
		resource.late = !active(job.status) || resource.submission != "" && resource.submission != job.status.Submission
		c.resources[e.new.GetUID()] = resource
		job.resources = append(job.resources, resource)
		job.changes++
		return
	}
	job, resource := c.job(jobOf(e.old)), c.resources[e.old.GetUID()]
	if e.by != nil && e.by.Verb == "delete" && !resource.isGoing() {
		c.checkResourceDeleted(resource, e.by)
	}
	if job.changes++; e.new != nil {
		if !resource.isGoing() && e.new.GetDeletionTimestamp() != nil {
			job.changes += pollsForAResource
		}
		resource.Object = e.new
	} else {
		resource.gone, job.resources = true, without(job.resources, resource)
	}
}

func (c *checker) checkResourceDeleted(resource *resourceFacts, by *request) {
	job := by.call.job
	status, read := c.job(job).status, c.requests[by].status
	switch {
	case jobOf(resource) != job:
		c.violate(5, job, "%s deleted %s, which is not the job's", by.call, resource.GetName())
	case resource.submission != "" && isRunning(status, resource.submission):
		c.violate(5, job, "%s deleted %s of the current submission, which is %s", by.call, resource.GetName(), status.State)
	case resource.submission == "" && outcomeOf[read.State] == "":
		c.violate(5, job, "%s deleted %s, which is to stay until the outcome, after it had read: %s", by.call, resource.GetName(), describeStatus(read))
	default:
		c.checkCollected(resource, by)
		c.tally.add(reached, "a resource deleted")
	}
}

// checkResourcesGone holds the resources that matter to P2 or P3, as by's call claims that they are gone.
func (c *checker) checkResourcesGone(promise rule, by *call, claim string, matters func(*resourceFacts) bool) {
	for _, resource := range c.job(by.job).resources {
		switch listed := c.view(by).listedKind[resource.creator.Resource]; {
		case !matters(resource):
		case resource.late && listed > 0 && resource.born > listed:
			c.tally.add(excuses, excuseLateResource)
		default:
			c.violate(promise, by.job, "%s while %s is left", claim, resource.GetName())
		}
	}
}

func (c *checker) checkResourcesAtWrite(by *call, old, status lifecycle.Status) {
	switch {
	case old.State == "":
	case status.Submission != old.Submission:
		c.checkResourcesGone(3, by, "the next submission was opened", func(r *resourceFacts) bool { return r.submission != "" || r.isGoing() })
	case terminal(status) && !terminal(old):
		c.checkResourcesGone(2, by, string(status.State)+" was written", func(r *resourceFacts) bool {
			return status.State == lifecycle.Aborted || !r.isGoing() && !c.staysForItsPods(by, r)
		})
	}
}
