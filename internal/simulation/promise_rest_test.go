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
		unrest := c.unrest(job)
		switch {
		case unrest == "":
		case mayBeBlocked && c.explainsBlocker(job):
			blocked++
		case overdue:
			c.violate(8, name, "%v after the last fault, %s: %s", patience, unrest, describeStatus(job.status))
		default:
			return false
		}
	}
	for range blocked {
		c.tally.add(reached, "a job at rest that says what blocks it")
	}
	return true
}

// unrest says what is still to be done for the job.
func (c *checker) unrest(job *jobFacts) string {
	status := job.status
	switch {
	case job.owner.Life == 0:
		return ""
	case job.owner.Deleting && !job.finalized:
		return "the job is not finalized"
	case !terminal(status) && (status.State != lifecycle.Suspended || !job.owner.Suspend || job.owner.Abort):
		return "the job has no outcome"
	case job.owner.Rerun && !job.owner.Deleting && status.Revision < job.owner.Revision:
		return "the latest revision has not run"
	}
	for _, pod := range job.pods {
		// Retention is kept by the informer, so without its labels a finished pod waits for Finalize.
		kept := !labelled(pod.Pod) && ended(pod.Pod) && status.State != lifecycle.Aborted && !job.owner.Deleting
		if pod.DeletionTimestamp == nil && !kept {
			return fmt.Sprintf("pod %s is left, %s", identify(pod.Pod), describePod(pod.Pod))
		}
	}
	return ""
}

// explainsBlocker reports whether the job waits only for pods that no delete can
// remove, and its status says so.
func (c *checker) explainsBlocker(job *jobFacts) bool {
	explained := false
	for _, pod := range job.pods {
		switch {
		case pod.DeletionTimestamp == nil && ended(pod.Pod), c.isGone(pod):
		case pod.DeletionTimestamp == nil || time.Now().Before(pod.DeletionTimestamp.Time):
			return false
		case *pod.DeletionGracePeriodSeconds == 0:
			explained = explained || strings.Contains(job.status.Blocked, finalizer)
		case c.Force:
			return false
		default:
			explained = explained || strings.Contains(job.status.Blocked, "overdue")
		}
	}
	return explained
}
