package issues

import (
	"cmp"
	"time"

	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/internal/timestamp"
)

// memberFinding is a finding with the member that it is about.
type memberFinding struct {
	finding
	name  string
	index int
	// timersFrom is Member.Since.
	timersFrom time.Time
}

// betterCause returns the better root cause of the two, either of which may be nil.
func betterCause(a, b *memberFinding) *memberFinding {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	order := a.compare(&b.finding)
	if order == 0 {
		order = cmp.Or(cmp.Compare(b.name, a.name), cmp.Compare(b.index, a.index))
	}
	if order < 0 {
		return b
	}
	return a
}

func longerStuck(a, b *memberFinding) *memberFinding {
	switch {
	case a == nil || b == nil || a.since.Equal(b.since):
		return betterCause(a, b)
	case a.since.Before(b.since):
		return a
	default:
		return b
	}
}

// row is what a verdict needs of one member. The zero row is a deciding member
// whose pod has not been seen.
type row struct {
	found                    *memberFinding // nil if the member is healthy or not seen
	lastExit                 time.Time
	late                     lateStart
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
	*f = memberFinding{e.judge(), name, index, m.Since}
	f.independent = m.Independent
	if r.finished = f.end == succeeded; r.finished {
		return r
	}
	if f.Issue != healthy.Issue {
		r.found = f
	}
	if m.Pod != nil && !m.Independent {
		r.late = e.lateStart(name)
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
	root      *memberFinding // the best root cause
	lost      *memberFinding // the best of those that wait for a silent node
	unstarted *memberFinding // the one that has been unable to start for longest
	slow      *memberFinding // the one that has been merely starting for longest
	late      lateStart      // the last member to get its node, or to start, after a long wait
	lateIndex int
	lastExit  time.Time

	seen, followers, finished int
	decided                   int  // finished, and not a follower
	ended                     int  // ended without finishing
	failed                    bool // a member's program has failed
}

func (s *summary) addRow(index int, r *row) {
	s.addLate(index, r.late)
	s.lastExit = timestamp.Latest(s.lastExit, r.lastExit)
	s.seen += count(r.seen)
	s.followers += count(r.follower)
	s.finished += count(r.finished)
	s.decided += count(r.finished && !r.follower)
	f := r.found
	if f == nil || f.Kind == "" {
		return
	}
	s.ended += count(f.end != notEnded && !f.awaitsPhase)
	if s.root = betterCause(s.root, f); f.independent {
		return
	}
	s.failed = s.failed || f.end == exited || f.Kind == KindCrashLoop && f.due()
	if f.awaitsNode() {
		s.lost = betterCause(s.lost, f)
	}
	switch {
	case !f.neverStarted || f.since.IsZero():
	case f.Kind == KindStarting:
		s.slow = longerStuck(s.slow, f)
	default:
		s.unstarted = longerStuck(s.unstarted, f)
	}
}

func (s *summary) add(other *summary) {
	s.root, s.lost = betterCause(s.root, other.root), betterCause(s.lost, other.lost)
	s.unstarted, s.slow = longerStuck(s.unstarted, other.unstarted), longerStuck(s.slow, other.slow)
	s.addLate(other.lateIndex, other.late)
	s.lastExit = timestamp.Latest(s.lastExit, other.lastExit)
	s.seen += other.seen
	s.followers += other.followers
	s.finished += other.finished
	s.decided += other.decided
	s.ended += other.ended
	s.failed = s.failed || other.failed
}

func (s *summary) addLate(index int, late lateStart) {
	if late.done == 0 {
		return
	}
	if cmp.Or(cmp.Compare(late.done, s.late.done), cmp.Compare(s.late.created, late.created),
		cmp.Compare(s.late.name, late.name), cmp.Compare(s.lateIndex, index)) > 0 {
		s.late, s.lateIndex = late, index
	}
}

// spare returns a finding that the summary does not point to, so that a pass
// over many members allocates none for each.
func (s *summary) spare(pool *findingPool) *memberFinding {
	for i := 0; ; i++ {
		if f := &pool[i]; f != s.root && f != s.lost && f != s.unstarted && f != s.slow {
			return f
		}
	}
}

// findingPool holds one more finding than a summary can point to.
type findingPool [5]memberFinding

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}
