package issues

import (
	"cmp"
	"time"

	"github.com/podsteward/podsteward/internal/podstate"
)

// memberFinding is a finding with the member that it is about.
type memberFinding struct {
	finding
	name  string
	index int
}

// betterCause returns the better root cause of the two, either of which may be nil.
func betterCause(a, b *memberFinding) *memberFinding {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	order := a.compare(b.finding)
	if order == 0 {
		order = cmp.Or(cmp.Compare(b.name, a.name), cmp.Compare(b.index, a.index))
	}
	if order < 0 {
		return b
	}
	return a
}

// row is what a verdict needs of one member. The zero row is a deciding member
// whose pod has not been seen.
type row struct {
	found                    *memberFinding // nil if the member is healthy or not seen
	lastExit                 time.Time
	seen, follower, finished bool
}

var notSeen = starting("the pod has not been seen yet", time.Time{})

// judgeMember returns the member's row, which points to f if there is an issue.
func (c *Classifier) judgeMember(index int, m Member, now time.Time, f *memberFinding) row {
	r := row{seen: m.Pod != nil || m.Gone || m.Finished, follower: m.Follower, finished: m.Finished}
	name := m.Name
	if m.Pod != nil {
		name, r.lastExit = cmp.Or(name, m.Pod.Name), podstate.LastExit(m.Pod)
	}
	if !r.seen || r.finished {
		return r
	}
	e := exam{Classifier: c, Member: m, now: now}
	*f = memberFinding{e.judge(), name, index}
	r.finished = f.end == succeeded || f.end == exited && m.Follower
	if !r.finished && f.Issue != healthy.Issue {
		r.found = f
	}
	return r
}

func (r *row) issue() Issue {
	switch {
	case r.found != nil:
		return r.found.Issue
	case !r.seen:
		return notSeen.Issue
	default:
		return healthy.Issue
	}
}

// summary sums up any set of rows. Summaries add up in any order, and zero rows
// add nothing, so a Tally can keep a tree of them.
type summary struct {
	root     *memberFinding // the best root cause
	lost     *memberFinding // the best of those that wait for a silent node
	lastExit time.Time

	seen, followers, finished int
	decided                   int  // finished, and not a follower
	ended                     int  // ended without finishing
	failed                    bool // a member's program has failed
}

func (s *summary) addRow(r *row) {
	s.lastExit = latest(s.lastExit, r.lastExit)
	s.seen += count(r.seen)
	s.followers += count(r.follower)
	s.finished += count(r.finished)
	s.decided += count(r.finished && !r.follower)
	f := r.found
	if f == nil || f.Kind == "" {
		return
	}
	s.ended += count(f.end != notEnded)
	s.failed = s.failed || f.end == exited || f.Kind == KindCrashLoop && f.due()
	s.root = betterCause(s.root, f)
	if f.awaitsNode() {
		s.lost = betterCause(s.lost, f)
	}
}

func (s *summary) add(other *summary) {
	s.root, s.lost = betterCause(s.root, other.root), betterCause(s.lost, other.lost)
	s.lastExit = latest(s.lastExit, other.lastExit)
	s.seen += other.seen
	s.followers += other.followers
	s.finished += other.finished
	s.decided += other.decided
	s.ended += other.ended
	s.failed = s.failed || other.failed
}

// spare returns a finding that the summary does not point to, so that a pass
// over many members allocates none for each.
func (s *summary) spare(pool *findingPool) *memberFinding {
	for i := 0; ; i++ {
		if f := &pool[i]; f != s.root && f != s.lost {
			return f
		}
	}
}

// findingPool holds one more finding than a summary can point to.
type findingPool [3]memberFinding

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

// conclusion is a verdict, with the ways in which it overrules members' own issues.
type conclusion struct {
	verdict       Verdict
	giveUpOnNodes bool      // silent nodes are no longer waited for
	settles       time.Time // plain exits are held until then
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
		lost.Issue = c.amongPeers(lost.Issue)
		root = betterCause(root, &lost)
	}
	if root.isPlainExit() && members > 1 && !root.since.IsZero() {
		settles := root.since.Add(grace.Settle)
		if s.finished+s.ended == members {
			settles = earliest(settles, latest(root.since, s.lastExit).Add(grace.SettleEnded))
		}
		if now.Before(settles) {
			c.settles = settles
		}
	}
	c.verdict.Issue, c.verdict.Cause = c.amongPeers(root.Issue), root.index
	return c
}

func (s *summary) succeeded(members int) bool {
	if s.followers == members {
		return members > 0 && s.finished == members
	}
	return s.decided == members-s.followers
}

// amongPeers returns a member's own issue in the light of its peers'.
func (c *conclusion) amongPeers(own Issue) Issue {
	switch {
	case c.giveUpOnNodes && own.awaitsNode():
		own.Action, own.Deadline = ActionRetry, time.Time{}
	case !c.settles.IsZero() && own.isPlainExit():
		own.Action, own.Deadline = ActionWait, c.settles
	}
	return own
}

func (i Issue) awaitsNode() bool {
	return i.Kind == KindNodeLost && i.Action == ActionWait && i.Rule == ""
}
