package issues

import (
	"cmp"
	"time"

	"github.com/podsteward/podsteward/internal/timestamp"
)

// conclusion is a verdict, with the ways in which it overrules members' own issues.
type conclusion struct {
	verdict       Verdict
	giveUpOnNodes bool      // silent nodes are no longer waited for
	holdsCrashes  bool      // crash loops wait for a peer
	settles       time.Time // plain exits wait until then
}

func (s *summary) conclude(members int, grace Grace, now time.Time) conclusion {
	c := conclusion{verdict: Verdict{Issue: healthy.Issue, Cause: -1}}
	if s.succeeded(members) {
		c.verdict.Succeeded = true
		return c
	}
	root := s.root
	if root == nil || root.Kind == KindStarting {
		if s.seen < members {
			c.verdict.Issue = notSeen.Issue
		} else if root != nil {
			c.verdict.Issue = root.Issue
		}
		return c
	}
	if s.failed && s.lost != nil {
		// A peer's failure removes the hope that the node's silence is harmless.
		c.giveUpOnNodes = true
		lost := *s.lost
		lost.Issue = c.amongPeers(lost.index, lost.Issue, false)
		root = betterCause(root, &lost)
	}
	if root.independent {
		c.verdict.Issue, c.verdict.Cause = root.Issue, root.index
		return c
	}
	if c.holdsCrashes = s.crashesAwaitAPeer(root); c.holdsCrashes {
		root = cmp.Or(s.unstarted, root)
	} else if index, issue, ok := s.awaitedBy(root); ok {
		c.verdict.Issue, c.verdict.Cause = issue, index
		return c
	}
	if root.isPlainExit() && members > 1 && !root.since.IsZero() {
		since := timestamp.Latest(root.since, root.timersFrom)
		settles := since.Add(grace.Settle)
		if s.finished+s.ended == members {
			settles = timestamp.Earliest(settles, timestamp.Latest(since, s.lastExit).Add(grace.SettleEnded))
		}
		if now.Before(settles) {
			c.settles = settles
		}
	}
	c.verdict.Issue = c.amongPeers(root.index, root.Issue, false)
	c.verdict.Cause = root.index
	return c
}

func (s *summary) succeeded(members int) bool {
	if s.followers == members {
		return members > 0 && s.finished == members
	}
	return s.decided == members-s.followers
}

// amongPeers returns a member's own issue in the light of its peers'.
func (c *conclusion) amongPeers(index int, own Issue, independent bool) Issue {
	switch {
	case index == c.verdict.Cause:
		return c.verdict.Issue
	case independent:
	case c.giveUpOnNodes && own.awaitsNode():
		own.Action, own.Deadline = ActionRetry, time.Time{}
	case c.holdsCrashes && own.Kind == KindCrashLoop && own.Rule == "":
		own.Action = ActionWait
	case !c.settles.IsZero() && own.isPlainExit():
		own.Action, own.Deadline = ActionWait, timestamp.Earliest(own.Deadline, c.settles)
	}
	return own
}

func (i Issue) awaitsNode() bool {
	return i.Kind == KindNodeLost && i.Action == ActionWait && i.Rule == ""
}
