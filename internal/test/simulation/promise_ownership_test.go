package simulation

import (
	"slices"

	"github.com/podsteward/podsteward/lifecycle"
)

// This file judges what is done to pods that no record accounts for: P14.

// unaccounted returns a pod that has kept the job from starting since that moment: someone
// else's, or ours and unfinished.
func (c *checker) unaccounted(job *jobFacts, at moment) *podFacts {
	for _, pod := range job.pods {
		seen, existed := pod.at(at)
		ofPredecessor := c.Successions && job.removed == c.now && (pod.own || pod.creator != nil || pod.submission == job.predecessor)
		if existed && !ofPredecessor && labelled(seen.Pod) && pod.DeletionTimestamp == nil && (!pod.own || !hasExited(pod.Pod)) {
			return pod
		}
	}
	return nil
}

// checkFirstRecord judges the write that starts a job, and notes which pods it takes charge of.
func (c *checker) checkFirstRecord(by *call, status lifecycle.Status) {
	job, listed := c.job(by.job), c.view(by).listed
	job.startedOver = listed
	if status.State == lifecycle.Aborting || source(status.PodOrigin) == adopted || source(status.PodOrigin) == external {
		job.startedOver = 0
		return
	}
	if pod := c.unaccounted(job, listed); listed == 0 || pod != nil {
		c.violate(14, by.job, "%s started the job without a list that showed it no unaccounted pod", by)
	} else if !slices.ContainsFunc(job.pods, func(pod *podFacts) bool { return pod.born < listed && !c.isGone(pod) }) {
		job.submission(status.Submission).clearedBy.Insert(by.process)
	}
}

// checkOwnership judges a delete by whose pod it is.
func (c *checker) checkOwnership(pod *podFacts, by *request) {
	leftOver := pod.own && (hasExited(pod.Pod) || pod.DeletionTimestamp != nil)
	switch read := c.requests[by].status; {
	case read.State == "" && leftOver && by.call.owner.OwnIDs && pod.submission == by.call.owner.chosenID(1):
		c.tally.add(reached, "a leftover pod deleted to free its submission ID")
	case read.State == "" && by.call.method == callSync && (!c.OwnedRecords || !gated(pod.first())): // else the owner has gone too
		c.violate(14, pod.job, "%s deleted %s, and the job has no record", by.call, identify(pod.Pod))
	case pod.own:
		if read.State == "" && by.call.method == callFinalize {
			c.tally.add(reached, "a pod deleted by a Finalize with no record")
		}
	case read.State == "":
		c.violate(14, pod.job, "%s deleted %s, which no Steward created, and the job has no record", by.call, identify(pod.Pod))
	case outcomeOf[read.State] != lifecycle.Aborted && pod.creator == nil && pod.parent == nil && pod.DeletionTimestamp == nil &&
		pod.born < c.job(pod.job).startedOver:
		c.violate(14, pod.job, "%s deleted %s, which other code had created before the job started", by.call, identify(pod.Pod))
	}
}

// awaitsItsUser reports whether Sync has said that only the user can get the job started.
func (j *jobFacts) awaitsItsUser() bool {
	return j.ownStatus().State == "" && (j.podsExist || j.rejected && j.owner.Adopt != "" && !j.owner.cannotBeFollowed())
}

// isRightlyRefused reports whether the job has pods that it may not start beside, or too few to adopt.
func (c *checker) isRightlyRefused(job *jobFacts) bool {
	o := job.owner
	if o.Adopt == "" {
		return c.unaccounted(job, c.now) != nil
	}
	pods, missing := job.submission(o.adoptedID()).pods, 0
	for member := range o.Members {
		if !slices.ContainsFunc(pods[member], func(pod *podFacts) bool { return pod.died == 0 }) {
			missing++
		}
	}
	return missing == o.Members || missing > 0 && o.Adopt == lifecycle.Running
}

// checkSuccession judges the write that replaces the record of a deleted owner's job.
func (c *checker) checkSuccession(by *call, status lifecycle.Status) {
	switch old := c.job(by.job).status; {
	case by.method != callSync || status.Owner != by.owner.uid() || by.owner.Life != c.job(by.job).owner.Life:
		c.violate(3, by.job, "%s gave the record of %s to %s", by, old.Owner, status.Owner)
	case status.Incarnation == old.Incarnation, status.Run != 1, status.Attempt != 1, status.Retries != (lifecycle.Retries{}):
		c.violate(3, by.job, "a new owner's job inherits from the last: %s", describeStatus(status))
	default:
		c.tally.add(reached, "a new owner's job in the place of an old record")
	}
}

// statusFor returns the status, or none if the call is a Sync for a later owner.
func (j *jobFacts) statusFor(by *call) lifecycle.Status {
	if by.method == callSync && j.status.Owner != "" && j.status.Owner != by.owner.uid() {
		return lifecycle.Status{}
	}
	return j.status
}

// ownStatus returns the status that the present owner's steps go by.
func (j *jobFacts) ownStatus() lifecycle.Status {
	if j.owner.Deleting || j.owner.Life == 0 {
		return j.status
	}
	return j.statusFor(&call{method: callSync, owner: j.owner})
}
