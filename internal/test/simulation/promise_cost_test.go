package simulation

import (
	"slices"
	"time"

	"github.com/podsteward/podsteward/internal/core/ledger"
	"github.com/podsteward/podsteward/lifecycle"
)

// This file judges what a job costs the API server and the other jobs, and what
// every record and request must keep to.

const (
	// stepTime is how long a step may go on starting work, and stepTail how many
	// requests in a row it may then need to finish that.
	stepTime = 3 * time.Second
	stepTail = 8
	// blindRead is how often a pod that has lost its labels is read, since no informer shows it.
	blindRead = 30 * time.Second
)

// checkCost judges each request of a step. Jobs share a controller's workers and its
// rate limit, so one starves the others by long steps or by many requests.
func (c *checker) checkCost(r *request) {
	job, call, view := c.job(r.call.job), c.call(r.call), c.view(r.call)
	c.tally.add(costs, "requests by Sync, Finalize and ReleaseOrphans")
	if other, known := c.jobByPod[r.Name]; known && other != r.call.job && r.Resource == "pods" {
		c.violate(ruleCost, r.call.job, "%s did the work of job %s: %s", r.call, other, r)
	}

	tail := stepTail * (c.Latency + 40*time.Millisecond)
	if r.isForRecord() {
		tail *= 2 // it may lose the status to another writer, and read it again
	}
	limit := stepTime + tail + call.stalled
	limit += time.Duration(len(call.hung)) * hookTimeout
	if call.failed { // the rest of its work then gets a turn
		limit += stepTime + tail
	}
	if took := time.Since(r.call.began); took > limit {
		c.violate(ruleCost, r.call.job, "%s is still at work after %v", r.call, took.Round(time.Millisecond))
	}
	call.requests++
	call.readFailed = call.readFailed || !r.writes() && (r.Resource == "pods" || r.isForRecord()) && (r.unanswered || r.refused)
	call.failed = call.failed || r.unanswered || r.obstructed || r.refused
	call.stalled += r.stall
	if r.isHook() && r.obstructed && !slices.Contains(call.hung, r.Resource) {
		call.hung = append(call.hung, r.Resource)
	}

	if view.requests++; r.unanswered || r.obstructed || r.refused {
		view.setbacks++
	}
	// A look is all that one step can read of the job. Each setback and each minute allows one.
	job.mostMembers = max(job.mostMembers, int(job.status.Members), job.owner.Members)
	look := 4 + job.mostMembers
	looks := 4 + view.setbacks + int(time.Since(view.began)/time.Minute)
	blindReads := job.blind * 3 * int(time.Since(view.began)/blindRead) // the status, a list, and the pod
	if allowed := 3*job.changes + 7*view.woken + look*looks + blindReads; view.requests > allowed {
		c.violate(ruleCost, r.call.job, "%s has made %d requests, for %d changes and %d setbacks", r.call.process, view.requests, job.changes, view.setbacks)
	}
}

// checkCostOfWaiting allows a job at rest one look in 15 minutes.
func (c *checker) checkCostOfWaiting(hourIsOver bool) {
	for name, job := range c.jobs {
		for process, view := range job.views {
			made := view.requests - view.requestsBefore
			allowed := 5 * (4 + int(job.status.Members))
			if c.Store != cachedStore { // each Sync reads the record, and an external job's pods may crash for ever
				allowed += job.changes - view.changesBefore
			}
			view.requestsBefore, view.changesBefore = view.requests, job.changes
			for _, pod := range job.pods {
				if !labelled(pod.Pod) {
					allowed += 3 * int(time.Hour/blindRead)
				}
			}
			// After an error it is the caller's backoff that counts.
			// The same goes for calling Finalize again for each change to pods that it has left alone.
			callersChoice := len(c.obstacles) > 0 || job.rejected || job.podsExist || job.finalized && job.status.State == ""
			if hourIsOver && !callersChoice && made > allowed {
				c.violate(ruleCost, name, "%s made %d requests in its second hour at rest: %s", process, made, describeStatus(job.status))
			}
		}
	}
}

// checkConfirmed requires a step to have read the status live, or written it, before it acts.
func (c *checker) checkConfirmed(r *request) {
	if r.writes() && !r.DryRun && !r.isForRecord() && !c.call(r.call).confirmed {
		c.violate(ruleConfirmation, r.call.job, "%s acted on a status from its cache: %s", r.call, r)
	}
}

// checkInvariants holds each write, whoever made it, to the ledger's own rules.
func (c *checker) checkInvariants(by *call, old, status lifecycle.Status) {
	if err := ledger.Check(old, status); err != nil {
		c.violate(ruleFormat, by.job, "%s broke a rule of the ledger: %v", by, err)
	}
}
