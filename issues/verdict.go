package issues

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Member is what is known of one member of a submission.
type Member struct {
	// Name is the pod's name. It defaults to that of Pod.
	Name string
	// Pod is nil if it has not been created or seen yet.
	Pod *corev1.Pod
	// Gone says that the pod is confirmed gone. Pod is then its last known
	// state, or nil.
	Gone bool
	// Finished says that an earlier verdict listed the member as finished. It is
	// not judged again.
	Finished bool
	// Follower says that the member does not decide the result. It may exit with
	// any code, but counts like any other if it is stuck or taken away.
	Follower bool
	// Containers names the containers that decide the pod's result. Empty means
	// all. A deciding member that lacks one of them fails.
	Containers []string
	// Events are the pod's events, if any were fetched.
	Events []corev1.Event
}

// Verdict is the judgement of a whole submission.
type Verdict struct {
	// Succeeded says that every deciding member finished well or, if there are
	// only followers, that all have finished. It outranks every issue.
	Succeeded bool
	// Issue is the root cause, and its Action is the submission's. Its Deadline
	// is the earliest of all members'.
	Issue Issue
	// Cause is the index of the member with the root cause. It is -1 if nothing
	// is wrong, as when pods are merely starting.
	Cause int
	// Issues holds each member's own issue.
	Issues []Issue
	// Finished lists the members that have newly finished: successes, and
	// followers that exited by themselves. Record them, since their pods may go.
	Finished []int
}

// Judge picks one root cause for the members of a submission, in linear time.
//
// A disruption, a lost node or a deletion outranks the exits that it causes.
// Since such a cause can show later than its effects, a plain non-zero exit
// among several members is held at ActionWait for [Grace].Settle. Ties go to the
// earlier issue and then to the lesser name, so the order of members is of no
// consequence.
//
// Judge says what a deleted pod means for the job, however long the pod
// lingers. Only Classify reports KindStuckTerminating.
func (c *Classifier) Judge(members []Member, now time.Time) Verdict {
	c = c.orDefaults()
	v := Verdict{Issues: make([]Issue, len(members))}
	t := tally{members: members, root: suspect{healthy, -1}, lost: suspect{healthy, -1}}
	for i := range members {
		f, finished := healthy, members[i].Finished
		if !finished {
			e := exam{Classifier: c, Member: members[i], now: now}
			f = e.judge()
			if finished = f.end == succeeded || f.end == exited && e.Follower; finished {
				if v.Finished == nil {
					v.Finished = make([]int, 0, len(members)-i)
				}
				f, v.Finished = healthy, append(v.Finished, i)
			}
		}
		v.Issues[i] = f.Issue
		t.add(suspect{f, i}, finished)
	}
	if t.succeeded() {
		v.Succeeded, v.Issue, v.Cause = true, healthy.Issue, -1
		return v
	}

	if t.failed && t.lost.index >= 0 {
		// A peer's failure removes the hope that the node's silence is harmless.
		t.lost.Action = ActionRetry
		t.consider(&t.root, t.lost)
		v.reissue(Issue.awaitsNode, ActionRetry, time.Time{})
	}
	if t.root.isPlainExit() && len(members) > 1 && !t.root.since.IsZero() {
		if settled := t.settled(c.grace); now.Before(settled) {
			v.reissue(Issue.isPlainExit, ActionWait, settled)
		}
	}

	v.Issue, v.Cause = healthy.Issue, -1
	if t.root.Kind != "" {
		v.Issue = v.Issues[t.root.index]
		if v.Issue.Kind != KindStarting {
			v.Cause = t.root.index
		}
	}
	for i := range v.Issues {
		v.Issue.Deadline = earliest(v.Issue.Deadline, v.Issues[i].Deadline)
	}
	return v
}

// reissue overrules the members' own issues in the light of their peers'.
func (v *Verdict) reissue(match func(Issue) bool, action Action, deadline time.Time) {
	for i := range v.Issues {
		if issue := &v.Issues[i]; match(*issue) {
			issue.Action, issue.Deadline = action, deadline
		}
	}
}

func (i Issue) awaitsNode() bool {
	return i.Kind == KindNodeLost && i.Action == ActionWait && i.Rule == ""
}

// suspect is a member's finding.
type suspect struct {
	finding
	index int
}

// tally sums up the members' findings.
type tally struct {
	members []Member
	root    suspect // the best root cause
	lost    suspect // the best of those that await their node

	deciding, decided, finished int
	alive, failed               bool
}

func (t *tally) add(s suspect, finished bool) {
	if finished {
		t.finished++
	}
	if !t.members[s.index].Follower {
		t.deciding++
		if finished {
			t.decided++
		}
	}
	t.alive = t.alive || !finished && s.end == notEnded
	t.failed = t.failed || s.end == exited || s.Kind == KindCrashLoop && s.due()
	if s.Kind != "" {
		t.consider(&t.root, s)
	}
	if s.awaitsNode() {
		t.consider(&t.lost, s)
	}
}

func (t *tally) consider(best *suspect, s suspect) {
	if c := s.compare(best.finding); c > 0 || c == 0 && t.name(s.index) < t.name(best.index) {
		*best = s
	}
}

func (t *tally) name(i int) string {
	if m := &t.members[i]; m.Name == "" && m.Pod != nil {
		return m.Pod.Name
	}
	return t.members[i].Name
}

func (t *tally) succeeded() bool {
	if t.deciding == 0 {
		return t.finished > 0 && t.finished == len(t.members)
	}
	return t.decided == t.deciding
}

// settled returns when the first plain exit, which is the root, is taken at face value.
func (t *tally) settled(grace Grace) time.Time {
	limit := t.root.since.Add(grace.Settle)
	if t.alive {
		return limit
	}
	last := t.root.since
	for i := range t.members {
		if pod := t.members[i].Pod; pod != nil {
			last = latest(last, lastExit(pod))
		}
	}
	return earliest(limit, last.Add(grace.SettleEnded))
}
