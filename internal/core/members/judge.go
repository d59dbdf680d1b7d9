package members

import (
	"cmp"
	"strconv"
	"time"

	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/timestamp"
	"github.com/podsteward/podsteward/issues"
)

// uncounted is an index at which a Tally judges a pod and leaves it out of the verdict.
const uncounted = -1

// resetVerdict has every row judged again.
func (t *Table) resetVerdict() {
	size := int(t.status.Members)
	t.tally, t.fault, t.DueSince = nil, Fault{}, time.Time{}
	t.sliceFaults, t.escalated = map[int]Fault{}, map[int]Fault{}
	if t.followRules(); t.policy.Judges {
		t.tally = t.policy.Classifier.NewTally(size)
		t.unsliced = t.partOf(func(g *Group) bool { return g.Slice == 0 })
	}
	for _, r := range t.rows[:size] {
		r.Follower = len(t.policy.Deciders) > 0
	}
	for _, i := range t.policy.Deciders {
		if i >= 0 && i < size {
			t.rows[i].Follower = false
		}
	}
	t.TouchAll()
}

// judge sets a row's own issue, and gives the tally what counts of it.
func (t *Table) judge(r *Row, clock Clock) {
	r.Issue, r.Due, r.Response, r.Replaceable, r.judgeAt = issues.Issue{}, false, Default, false, time.Time{}
	switch {
	case t.tally == nil:
		return
	case r.Member >= 0:
		t.judgeMember(r, clock)
	case r.Present() && (!r.Terminating() || t.status.State == ""):
		if t.status.State == "" || t.IsCurrent(r) && !r.Own {
			r.Issue, _ = t.tally.Set(uncounted, issues.Member{Pod: r.Pod, Events: r.Events(), Since: t.timersFrom(clock)}, clock.Server())
		}
	}
	if r.judgeAt.IsZero() {
		r.judgeAt = clock.Local(r.Issue.Deadline)
	}
}

// timersFrom returns, by the API server's clock, when an adoption started the pods' timers afresh.
func (t *Table) timersFrom(clock Clock) time.Time {
	at := t.status.AdoptedAt.Time
	//safeguard:always grace periods from the adoption
	if at.IsZero() {
		return time.Time{}
	}
	return at.Add(clock.Skew)
}

// IsCurrent reports whether the row's pod is of the current submission.
func (t *Table) IsCurrent(r *Row) bool {
	return r.Submission == t.Submission.ID || t.status.PodOrigin == origin.External
}

func (t *Table) judgeMember(r *Row, clock Clock) {
	m := issues.Member{Name: r.Name, Finished: r.Known.Finished || r.ended, Follower: r.Follower, Events: r.Events(), Since: t.timersFrom(clock)}
	if g := r.Group; len(g.slices) > 1 && r.Pod != nil && r.Pod.Spec.NodeName == "" {
		g.ranAt = cmp.Or(g.ranAt, clock.Now) // as far as this process knows
		m.Since = g.LastRan(clock.Now).Add(clock.Skew)
	}
	if r.Known.Created && !m.Finished {
		m.Pod, m.Gone = r.Pod, r.Presence == Gone
		if m.Name == "" {
			m.Name = "of member " + strconv.Itoa(r.Member)
		}
		if t.policy.Containers != nil && m.Pod != nil {
			m.Containers = t.policy.Containers(t.Member(r))
		}
	}
	own, finished := t.tally.Set(r.Member, m, clock.Server())
	switch {
	case m.Finished:
	case finished && t.awaitExitEvents(r, clock.Now, r.exitEventsWait()):
		t.leaveOut(r, clock)
	case finished && r.Follower:
		t.judgeFollowersExit(r, m, clock)
	case IsDue(own):
		r.Issue = own
		t.awaitExitEvents(r, clock.Now, failureEventsWait)
		t.respond(r, clock)
	default:
		r.Issue, r.Known.Finished = own, finished
	}
}

// judgeFollowersExit judges the exit as a decider's. If it failed, the spec may treat it as one's.
func (t *Table) judgeFollowersExit(r *Row, m issues.Member, clock Clock) {
	m.Follower, m.Containers = false, t.Containers(r)
	issue, _ := t.tally.Set(uncounted, m, clock.Server())
	if !IsDue(issue) {
		r.Known.Finished = true
		return
	}
	r.Issue = issue
	if response, _ := t.policy.Respond(r); response == Default || response == Ignore {
		t.passOver(r, clock)
		return
	}
	t.tally.Set(r.Member, m, clock.Server())
	t.respond(r, clock)
}

// passOver leaves an issue out of the verdict. A member that has ended counts as finished, but only
// once its issue is announced, since nothing else keeps a trace of it.
func (t *Table) passOver(r *Row, clock Clock) {
	r.Due, r.Response = false, Ignore
	r.Known.Finished = r.podIsOver() && r.Hooks != nil && SameIssue(r.Hooks.Announced, r.Issue)
	if r.Known.Finished {
		r.Tolerated = ptr.To(r.Issue)
	}
	t.leaveOut(r, clock)
}

// respond takes the answer to an issue that is due, and reports whether the row left the verdict.
func (t *Table) respond(r *Row, clock Clock) bool {
	response, affordable := t.policy.Respond(r)
	switch r.Due, r.Response = true, response; response {
	case Ignore:
		t.passOver(r, clock)
	case Replace:
		if r.Replaceable = affordable && t.status.PodOrigin == origin.Created && !r.InSlice(); r.Replaceable {
			t.leaveOut(r, clock)
		}
	}
	return r.Response == Ignore || r.Replaceable
}

// leaveOut has the tally count the member as one with nothing wrong.
func (t *Table) leaveOut(r *Row, clock Clock) {
	t.tally.Set(r.Member, issues.Member{Follower: r.Follower, Finished: r.Known.Finished}, clock.Server())
}

// TakenAwayBy returns the disruption or lost node that a pod shows, whatever its deletion has done to it.
func (t *Table) TakenAwayBy(r *Row, clock Clock) (issue issues.Issue, found bool) {
	if r.Pod == nil || r.Recorded.Finished {
		return issue, false
	}
	pod := *r.Pod
	pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = nil, nil
	issue = t.policy.Classifier.Classify(&pod, nil, clock.Server())
	return issue, issue.Blame == issues.BlameInfrastructure && (issue.Kind == issues.KindDisrupted || issue.Kind == issues.KindNodeLost)
}

// noteIssue puts a judged row's issue in the light of its peers, and keeps its HookLog in step.
func (t *Table) noteIssue(r *Row, clock Clock) {
	if t.tally != nil && r.Member >= 0 {
		switch f := t.FaultAround(r); {
		case f.Row == r:
			r.Issue = f.Issue
		case r.Issue.Kind != "" && !r.Replaceable && r.Response != Ignore:
			r.Issue = t.peersOf(r).Issue(r.Member, clock.Server())
		}
		r.judgeAt = timestamp.Earliest(r.judgeAt, clock.Local(r.Issue.Deadline))
	}
	switch {
	case r.Due:
		if log := r.hookLog(); log.DueSince.IsZero() {
			log.DueSince = clock.Now
		}
	case r.Hooks == nil:
	case r.Issue.Kind == "" && (r.Known.Finished || !r.AwaitsExitEvents()):
		r.Hooks = nil // its next issue is a new one
	default:
		r.Hooks.DueSince, r.Hooks.Offered = time.Time{}, 0
	}
}
