package decide

import (
	"cmp"
	"fmt"
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/issues"
)

// explained returns a fault with what the table cannot know of a plain exit: it leaves out the
// members that are replaced, and knows nothing of responses.
func (d *decider) explained(f members.Fault) members.Fault {
	isUnexplained := members.IsPlainExit(f.Issue) && f.Cause == nil
	if !isUnexplained || f.Row.Response != members.Default || f.Row.Pod == nil {
		return f
	}
	exit := podstate.LastExit(f.Row.Pod)
	// A new pod alone is no remedy once a peer has failed for want of the old one.
	for _, g := range d.Table.Groups() {
		if !d.Table.MayExplain(g, f.Row) {
			continue
		}
		for _, peer := range d.Table.FirstIn(g.Span, members.Replaceable|members.Replaced, g.Len()) {
			if kind := takenAwayBy(peer, exit, f.Row.InSlice()); kind != "" && peer != f.Row {
				message := fmt.Sprintf("%s was being replaced (%s); meanwhile %s", peer.Describe(), kind, f.Issue.Message)
				f.Cause = f.Row
				f.CauseIssue = issues.Issue{Kind: kind, Action: issues.ActionRetry, Blame: issues.BlameInfrastructure, Message: message, Container: f.Issue.Container}
				return f
			}
		}
	}
	if f.Row.InSlice() {
		return f
	}
	// Exits are stamped in whole seconds. Of those that tie, the one that the spec has an answer to came first.
	for _, answered := range d.Table.All(members.Answered) {
		if answered.Issue.Kind == f.Issue.Kind && answered.Pod != nil && podstate.LastExit(answered.Pod).Equal(exit) {
			return members.Fault{Row: answered, Issue: answered.Issue}
		}
	}
	return f
}

// takenAwayBy returns the fault for which a replaced member had no running pod at that time, or "".
// One of the user's counts only if anyFault is set.
func takenAwayBy(peer *members.Row, at time.Time, anyFault bool) issues.Kind {
	var started time.Time
	if peer.Pod != nil {
		started = podstate.FirstStart(peer.Pod)
	}
	switch {
	case peer.Replaceable && (anyFault || peer.Issue.Blame != issues.BlameUser):
		return peer.Issue.Kind
	case peer.Replaceable, peer.Replaced.User > 0 && !anyFault, !started.IsZero() && started.Before(at):
		return ""
	}
	return cmp.Or(issues.Kind(peer.Replaced.Kind), issues.KindDisrupted)
}
