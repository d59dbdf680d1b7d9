package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/podsteward/podsteward/lifecycle"
)

// atRest is P8: it reports whether every job has come as far as it can. One that
// has not is a violation if it is overdue.
func (c *checker) atRest(mayBeBlocked, overdue bool) bool {
	blocked := 0
	for _, name := range slices.SortedFunc(maps.Keys(c.jobs), compareJobs) {
		job := c.jobs[name]
		promise, unrest := c.unrest(job)
		switch {
		case unrest == "":
		case mayBeBlocked && job.awaitsItsUser() && c.isRightlyRefused(job):
			c.tally.add(reached, "a job that may not start, and says why")
		case mayBeBlocked && c.explainsBlocker(job):
			blocked++
		case overdue:
			c.violate(promise, name, "%v after the last fault, %s: %s", patience, unrest, describeStatus(job.status))
		default:
			return false
		}
	}
	for range blocked {
		c.tally.add(reached, "a job at rest that says what blocks it")
	}
	return true
}

// unrest says what is still to be done for the job, and which promise asks for it.
func (c *checker) unrest(job *jobFacts) (rule, string) {
	status, o := job.ownStatus(), job.owner
	switch {
	case o.Life == 0 && !c.OwnedRecords && active(status):
		return 0, "" // a record that outlived its owner was resubmitted, and ReleaseOrphans leaves what a record needs
	case o.Life == 0:
		return c.guardedPod(job)
	case o.Deleting && !job.finalized:
		return 8, "the job is not finalized"
	case o.Deleting && status.State == "":
	case !terminal(status) && (status.State != lifecycle.Suspended || !o.Suspend || o.Abort):
		return 8, "the job has no outcome"
	case terminal(status) && c.Outcome && !job.run(status).delivered:
		return 13, "the outcome is not delivered"
	case terminal(status) && o.Rerun && !o.Deleting && !o.Suspend && status.Revision < o.Revision:
		return 8, "the latest revision has not run"
	}
	for _, pod := range job.pods {
		if pod.DeletionTimestamp == nil && !c.mayStay(job, pod) {
			return 8, fmt.Sprintf("pod %s is left, %s", identify(pod.Pod), describePod(pod.Pod))
		}
	}
	return c.guardedPod(job)
}

// mayStay reports whether the pod can outlast Retention.
func (c *checker) mayStay(job *jobFacts, pod *podFacts) bool {
	switch job.status.State {
	case lifecycle.Aborted:
		return false
	case "":
		return !pod.own
	case lifecycle.Suspended:
		if isKept(job.status, pod) {
			return true
		}
	}
	// Retention is kept by the informer, so without its labels a finished pod waits for Finalize.
	return source(job.status.PodOrigin) == external || !labelled(pod.Pod) && hasExited(pod.Pod) && !job.owner.Deleting
}

// guardedPod names a pod that a job with no more use for it still holds.
func (c *checker) guardedPod(job *jobFacts) (rule, string) {
	for _, pod := range job.pods {
		switch {
		case tracked(pod.Pod):
			return 11, fmt.Sprintf("pod %s has the tracking finalizer", identify(pod.Pod))
		case gated(pod.Pod) && pod.DeletionTimestamp == nil:
			return 12, fmt.Sprintf("pod %s is behind the start gate", identify(pod.Pod))
		}
	}
	return 0, ""
}

// explainsBlocker reports whether the job waits only for what no controller can
// remove, and says so.
func (c *checker) explainsBlocker(job *jobFacts) bool {
	status, o := job.ownStatus(), job.owner
	if status.State == "" && o.Deleting {
		status.Blocked = job.told
	}
	// A job that has ended, or has no record, has only Sync's error to say it with.
	said := status.Blocked != "" || terminal(status) || status.State == "" || o.Life == 0
	explained, externalFails := false, source(status.PodOrigin) == external && status.State == lifecycle.Failing
	switch {
	case status.State == "" && c.stands(patchesForbidden) && slices.ContainsFunc(job.pods, func(pod *podFacts) bool { return tracked(pod.Pod) }):
		return true // that error comes first
	case o.cannotBeFollowed() && !o.Deleting && (terminal(status) || status.State == "" || outcomeOf[status.State] == "" && !o.Abort):
		return said && (job.rejected || status.Blocked != "")
	case active(status):
		explained = said && c.stands(evidenceDown, eventsDown, patchesForbidden, kindUnlisted, ownersProtected)
	case terminal(status):
		explained = c.stands(outcomeDown, kindUnlisted)
	default:
		explained = said && (c.stands(kindUnlisted, ownersProtected) || externalFails && c.stands(evidenceDown))
	}
	explained = explained || said && slices.ContainsFunc(job.untraceable, func(pod *podFacts) bool { return pod.died == 0 })
	for _, pod := range job.pods {
		waitsForOwners := !pod.own && c.stands(kindUnlisted, ownersProtected)
		switch {
		case tracked(pod.Pod) && c.stands(patchesForbidden), pod.DeletionTimestamp == nil && c.stands(deleteDenied(pod.Name)), waitsForOwners:
			explained = explained || said
		case status.State == "" && !pod.own, !condemns(status, pod) && !c.isSurplus(status, pod), source(status.PodOrigin) == external && terminal(status) && c.mayStay(job, pod):
		case gated(pod.Pod) && !condemns(status, pod) && !status.GateLifted.Has(pod.member): // a late create in a lost pod's place
		case externalFails && pod.Name != status.Pod && (pod.member < 0 || pod.DeletionTimestamp == nil): // it need not go
		case tracked(pod.Pod):
			return false
		case pod.DeletionTimestamp == nil && (hasExited(pod.Pod) || o.Life == 0 || c.mayStay(job, pod)), c.isGone(pod):
		case pod.DeletionTimestamp == nil || time.Now().Before(pod.DeletionTimestamp.Time):
			return false
		case *pod.DeletionGracePeriodSeconds == 0:
			explained = explained || strings.Contains(status.Blocked, finalizer)
		case c.stands(deleteDenied(pod.Name)):
			explained = explained || said
		case c.Force:
			return false
		default:
			explained = explained || strings.Contains(status.Blocked, "overdue")
		}
	}
	return explained
}
