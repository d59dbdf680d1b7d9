package decide

import (
	"fmt"
	"slices"

	"github.com/podsteward/podsteward/internal/core/ledger"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// This file says when a group starts, succeeds and fails.

// hasSucceeded reports whether the group has, by what this process knows. One that is being resized has yet to show it.
func (d *decider) hasSucceeded(g *members.Group) bool {
	switch {
	case g.Name == "":
		return g.Len() > 0 && g.Count(members.Deciding|members.PassedOver) == 0
	case d.isResized():
		return false
	case g.Succeeded, !g.Started:
		return g.Succeeded
	case g.MinSucceeded > 0:
		return g.Successes() >= g.MinSucceeded
	}
	return g.Count(members.Unfinished) == 0 && g.Failures <= g.MaxFailed
}

func (d *decider) isResized() bool { return !d.AsksForRestart() && !d.HasShapeOfSpec() }

// succeed decides for success once every group that is not auxiliary has succeeded, whatever else is wrong.
func (d *decider) succeed() bool {
	isAwaited := func(g *members.Group) bool { return !g.Auxiliary && !d.hasSucceeded(g) }
	return d.TakesResults() && !slices.ContainsFunc(d.Table.Groups(), isAwaited) && d.recordWithProgress(append(d.groupSuccesses(), ledger.Succeed{})...)
}

func (d *decider) groupSuccesses() (ops []ledger.Op) {
	for i, g := range d.Table.Groups() {
		if g.Name != "" && !g.Succeeded && d.hasSucceeded(g) {
			ops = append(ops, ledger.SucceedGroup{Group: i})
		}
	}
	return ops
}

// advanceGroups records the groups that have succeeded and those that may start, or fails the job for one that cannot succeed.
func (d *decider) advanceGroups() bool {
	if d.Status.Groups == "" || !d.TakesResults() || d.AsksForRestart() {
		return false
	}
	ops := d.groupSuccesses()
	for i, g := range d.Table.Groups() {
		if problem := d.cannotSucceed(g); problem != "" {
			return d.fail(d.faultOfJob(jobstatus.ReasonGroupFailed, problem))
		}
		if !g.Started && d.RunsSpec() && d.mayStart(g) {
			ops = append(ops, ledger.StartGroup{Group: i})
		}
	}
	return len(ops) > 0 && d.recordWithProgress(ops...)
}

func (d *decider) cannotSucceed(g *members.Group) string {
	switch {
	case !g.Started, d.isResized(), d.hasSucceeded(g):
	case g.Failures > g.MaxFailed:
		return tooManyFailed(g, g.Failures)
	case g.Count(members.Unfinished) == 0:
		return fmt.Sprintf("Group %s has ended with %d members that succeeded, and needs %d.", g.Name, g.Successes(), g.MinSucceeded)
	}
	return ""
}

func tooManyFailed(g *members.Group, failures int) string {
	return fmt.Sprintf("Group %s has %d members that failed, and may have %d.", g.Name, failures, g.MaxFailed)
}

func (d *decider) mayStart(g *members.Group) bool {
	groups := d.Table.Groups()
	//safeguard:never a start only after readiness
	isUnready := slices.ContainsFunc(g.AfterReady, func(i int) bool { return !groups[i].Started || groups[i].Count(members.Unready) > 0 })
	return !isUnready && !slices.ContainsFunc(g.AfterSucceeded, func(i int) bool { return !d.hasSucceeded(groups[i]) })
}
