package simulation

import (
	"slices"
	"strings"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/lifecycle"
)

// This file judges when groups start and end, and what a suspension keeps.

// fits reports whether the owner speaks of the status's pods, so that its rules for the groups apply.
func (c *checker) fits(by *call, status lifecycle.Status) bool {
	opened := c.job(by.job).submission(status.Submission).openedFor
	return by.owner.hasGroups() && (by.owner.Revision == status.Revision || by.owner.wantsThePodsOf(opened))
}

// rulesOf also takes those of a suspension with no key, which discards no success though it counts as an edit.
func (c *checker) rulesOf(by *call, status lifecycle.Status, i int) group {
	sameShape := slices.EqualFunc(by.owner.specGroups(), groupsOf(status), func(asked podsteward.Group, stored storedGroup) bool {
		return asked.Size == stored.size && asked.Slice == stored.slice
	})
	if c.fits(by, status) || by.owner.Suspend && sameShape {
		return by.owner.Groups[i]
	}
	return group{}
}

// results counts a group's members that have succeeded, each with its slice, and that have failed.
func results(status lifecycle.Status, i int) (succeeded, failed int) {
	for _, member := range span(i*stride, groupsOf(status)[i].size) {
		switch {
		case status.Failed.Has(member):
			failed++
		case !slices.ContainsFunc(sliceOf(status, member), func(peer int) bool { return !status.Finished.Has(peer) }):
			succeeded++
		}
	}
	return succeeded, failed
}

// checkGroups judges a write within one submission.
func (c *checker) checkGroups(by *call, old, status lifecycle.Status) {
	before := groupsOf(old)
	for i, g := range groupsOf(status) {
		rules := c.rulesOf(by, old, i)
		succeeded, failed := results(status, i)
		if g.succeeded && !before[i].succeeded {
			c.tally.add(reached, "a group that succeeded")
			if rules.MinSucceeded > succeeded || rules.MinSucceeded == 0 && (succeeded+failed < g.size || failed > rules.MaxFailed) {
				c.violate(1, by.job, "group %d has succeeded, with %d successes and %d failures under %+v", i, succeeded, failed, rules)
			}
		}
		if g.started && !before[i].started {
			c.checkStart(by, status, i)
		}
		if g.size != before[i].size {
			c.tally.add(reached, "a group resized in place")
		}
	}
}

func (c *checker) checkStart(by *call, status lifecycle.Status, i int) {
	c.tally.add(reached, "a group that started after another")
	rules := by.owner.Groups[i]
	if rules.AfterSucceeded && !groupsOf(status)[i-1].succeeded {
		c.violate(1, by.job, "group %d started before the one that it follows had succeeded", i)
	}
	if !rules.AfterReady {
		return
	}
	for _, member := range span((i-1)*stride, groupsOf(status)[i-1].size) {
		wasReady := slices.ContainsFunc(c.job(by.job).podsOf(status, member), func(pod *podFacts) bool { return pod.runningSince > 0 })
		if !wasReady && !status.Finished.Has(member) && !isOver(status, member) {
			c.violate(1, by.job, "group %d started before member %d was ready", i, member)
		}
	}
}

// checkGroupsSucceeded judges the success of a job with groups.
func (c *checker) checkGroupsSucceeded(by *call, old, status lifecycle.Status) {
	for i, g := range groupsOf(status) {
		if !g.succeeded && !c.rulesOf(by, old, i).Auxiliary {
			c.violate(1, by.job, "the job succeeds, and group %d has not", i)
		}
	}
}

// aGroupHasFailed reports whether one has too many failures, or has ended with too few successes.
func (c *checker) aGroupHasFailed(by *call, status lifecycle.Status) bool {
	for i, g := range groupsOf(status) {
		succeeded, failed := results(status, i)
		if rules := by.owner.Groups[i]; failed > rules.maxFailed() || succeeded+failed == g.size && succeeded < rules.MinSucceeded {
			return true
		}
	}
	return false
}

// checkKept judges what a submission takes over from the one before it, or from its own suspension.
func (c *checker) checkKept(by *call, old, status lifecycle.Status) {
	job := c.job(by.job)
	suspended := old.State == lifecycle.Suspended || old.State == lifecycle.Restarting && old.KeepsResults
	samePods := status.Revision == old.Revision || by.owner.wantsThePodsOf(job.submission(old.Submission).openedFor)
	for _, member := range membersOf(status) {
		grew := groupOf(status, member).size > groupOf(old, member).size
		before := old
		if grew {
			before.Groups = strings.ReplaceAll(old.Groups, "!", "+")
		}
		kept := suspended && samePods && old.Groups != "" && hasMember(old, member)
		switch {
		case status.Created.Has(member):
			c.violate(4, by.job, "member %d is recorded as created in a submission that has had no pod", member)
		case isOver(status, member) != (kept && isOver(before, member)), status.Failed.Has(member) != (kept && old.Failed.Has(member)):
			c.violate(7, by.job, "the result of member %d is lost or made up, after: %s", member, describeStatus(old))
		case isOver(status, member):
			c.tally.add(reached, "a result kept through a suspension")
		case kept && replacementOf(status, member).spent != replacementOf(old, member).spent:
			c.violate(7, by.job, "a suspension changed what member %d has spent", member)
		}
	}
}

// checkKeepsResults requires a suspension to keep what has ended, and no other restart to.
func (c *checker) checkKeepsResults(by *call, old, status lifecycle.Status) {
	if status.Groups == "" || status.State != lifecycle.Restarting || old.State == lifecycle.Restarting {
		return
	}
	setAside := status.Run == old.Run && (status.Reason == "Suspended" || status.Reason == "SpecChanged") && c.fits(by, old)
	if status.KeepsResults != setAside {
		c.violate(7, by.job, "a restart for %q has keepsResults %t", status.Reason, status.KeepsResults)
	}
}

// isKept reports whether the pod stays for the result of a slice or a group.
func isKept(status lifecycle.Status, pod *podFacts) bool {
	runsAgain := status.State == lifecycle.Restarting && !status.KeepsResults
	return pod.own && isOver(status, pod.member) && hasExited(pod.Pod) && !runsAgain && outcomeOf[status.State] != lifecycle.Aborted
}

// forgetUntraceable lets go of the pods that have lost their labels, and whose names the status no longer tells.
func (c *checker) forgetUntraceable(job *jobFacts) {
	status := job.status
	for _, pod := range job.pods {
		if labelled(pod.Pod) || !pod.own || status.State != "" && !strings.Contains(pod.Name, "-g") {
			continue
		}
		age := replacementOf(status, pod.member).generation - pod.generation
		awaited := age == 1 && !status.Created.Has(pod.member) && strings.Contains(status.Replacements, "@")
		isDropped := pod.submission != status.Submission || !hasMember(status, pod.member) || isOver(status, pod.member)
		if isDropped || age != 0 && !awaited {
			c.tally.add(excuses, excuseUntraceable)
			pod.untraceable, job.pods, job.untraceable = true, without(job.pods, pod), append(job.untraceable, pod)
		}
	}
}
