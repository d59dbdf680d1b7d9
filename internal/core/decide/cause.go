package decide

import (
	"cmp"
	"fmt"
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/issues"
)

// rootCause returns the issue that a restart or a failure is for. The table leaves out the members
// that are replaced, and knows nothing of responses, so those have their say on a plain exit here.
func (d *decider) rootCause() (*members.Row, issues.Issue) {
	issue, row := d.Table.RootCause()
	if !members.IsPlainExit(issue) || row.Response != members.Default || row.Pod == nil {
		return row, issue
	}
	exit := podstate.LastExit(row.Pod)
	// A new pod alone is no remedy once a peer has failed for want of the old one.
	for _, peer := range d.Table.First(members.Replaceable|members.Replaced, int(d.Status.Members)) {
		if kind := takenAwayBy(peer, exit); kind != "" && peer != row {
			message := fmt.Sprintf("member %d was being replaced (%s); meanwhile %s", peer.Member, kind, issue.Message)
			return row, issues.Issue{Kind: kind, Action: issues.ActionRetry, Blame: issues.BlameInfrastructure, Message: message, Container: issue.Container}
		}
	}
	// Exits are stamped in whole seconds. Of those that tie, the one that the spec has an answer to came first.
	for _, answered := range d.Table.First(members.Answered, int(d.Status.Members)) {
		if answered.Issue.Kind == issue.Kind && answered.Pod != nil && podstate.LastExit(answered.Pod).Equal(exit) {
			return answered, answered.Issue
		}
	}
	return row, issue
}

// takenAwayBy returns the fault, not the user's, for which a replaced member had no running pod at that time, or "".
func takenAwayBy(peer *members.Row, at time.Time) issues.Kind {
	var started time.Time
	if peer.Pod != nil {
		started = podstate.FirstStart(peer.Pod)
	}
	switch {
	case peer.Replaceable && peer.Issue.Blame != issues.BlameUser:
		return peer.Issue.Kind
	case peer.Replaceable, peer.Replaced.User > 0, !started.IsZero() && started.Before(at):
		return ""
	}
	return cmp.Or(issues.Kind(peer.Replaced.Kind), issues.KindDisrupted)
}
