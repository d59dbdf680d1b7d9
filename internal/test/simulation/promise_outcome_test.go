package simulation

import "github.com/podsteward/podsteward/lifecycle"

// This file judges Hooks.Outcome: P13.

func (c *checker) checkDelivery(e outcomeDelivered) {
	by := e.by.call
	run := c.job(by.job).run(e.status)
	switch read := c.requests[e.by].status; {
	case !terminal(e.status) || run.outcome != e.status.State || read.State != e.status.State || runOf(read) != runOf(e.status):
		c.violate(13, by.job, "%s delivered %s for run %d after it had read: %s", by, e.status.State, e.status.Run, describeStatus(read))
	case e.status.State == lifecycle.Failed && isInfrastructure(e.status.Reason) && !e.status.Retryable && !run.failedOnRequest && !c.causeEndedWell(by, e.status):
		c.violate(13, by.job, "%s delivered the failure %s as not retryable", by, e.status.Reason)
	case run.delivered:
		c.tally.add(reached, "an outcome delivered again")
	default:
		c.tally.add(reached, "an outcome delivered")
	}
	run.delivered = true
}

// checkDelivered is for each claim that the run's outcome needs no more delivering.
func (c *checker) checkDelivered(by *call, status lifecycle.Status, claim string) {
	if c.Outcome && !c.job(by.job).run(status).delivered {
		c.violate(13, by.job, "%s before the outcome of run %d was delivered", claim, status.Run)
	}
}

func (c *checker) checkOutcomeIsKept(by *call, old, status lifecycle.Status) {
	switch {
	case old.State == "" && terminal(status): // adopted after its end
		c.job(by.job).run(status).delivered = true
	case terminal(old) && status.Run != old.Run:
		c.checkDelivered(by, old, "the next run began")
	case terminal(status) && !status.OutcomeUndelivered:
		c.checkDelivered(by, status, "the record stopped asking for delivery")
	}
}

func (c *checker) causeEndedWell(by *call, status lifecycle.Status) bool {
	for _, pod := range c.pods {
		if pod.job == by.job && pod.Name == status.Pod && (pod.latest().endedWell || hasArg(pod.Pod, unhealthyArg)) { // either exits 0
			return true
		}
	}
	return false
}
