package issues

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/timestamp"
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
	// any code that no rule matches, but counts like any other member if it is
	// stuck, disrupted or deleted.
	Follower bool
	// Independent says that the member does not work with its peers, as a test shard
	// does not. Its failure is its own: it is acted on at once, is never put down to
	// a peer, and outranks what the cluster did to the others.
	Independent bool
	// Containers names the containers that decide the pod's result. Empty means all
	// that were not injected. A deciding member that lacks one of them fails.
	Containers []string
	// Events are the pod's events, if any were fetched. Only they show that a
	// container which exited 0 was killed for a failed probe or postStart hook.
	Events []corev1.Event
	// Since, if set, is the earliest that a grace period starts. Set it to when you
	// took the pod over, so that one which was already waiting gets the whole period.
	Since time.Time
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
	// Issues holds each member's issue, in the light of its peers'.
	Issues []Issue
	// Finished lists the members that have newly finished: successes, and
	// followers that exited by themselves. Record them, since their pods may go.
	Finished []int
}

// Judge picks one root cause for the members of a submission, in linear time.
//
// A disruption, a lost node or a deletion outranks the exits that it causes.
// Since such a cause can show later than its effects, a plain non-zero exit
// among several members is held at ActionWait for [Grace].Settle. A member that
// could not start outranks the peers that ran for 30 seconds or more without it
// and then failed, and one that is merely slow those that ran for two minutes. A
// crash loop waits while a peer has yet to start. Ties go to the earlier
// issue and then to the lesser name, so the order of members does not matter.
//
// Judge says what a deleted pod means for the job, however long the pod
// lingers. Only Classify reports KindStuckTerminating.
func (c *Classifier) Judge(members []Member, now time.Time) Verdict {
	c = c.orDefaults()
	all := make([]Issue, len(members))
	var finished []int
	var sum summary
	var pool findingPool
	for i := range members {
		r := c.judgeMember(i, members[i], now, sum.spare(&pool))
		all[i] = r.issue()
		if r.finished && !members[i].Finished {
			if finished == nil {
				finished = make([]int, 0, len(members)-i)
			}
			finished = append(finished, i)
		}
		sum.addRow(i, &r)
	}
	j := sum.conclude(len(members), c.grace, now)
	v := j.verdict
	v.Issues, v.Finished = all, finished
	if !v.Succeeded {
		for i := range all {
			all[i] = j.amongPeers(i, all[i], members[i].Independent)
			v.Issue.Deadline = timestamp.Earliest(v.Issue.Deadline, all[i].Deadline)
		}
	}
	for i := range all {
		all[i] = all[i].labelled()
	}
	v.Issue = v.Issue.labelled()
	return v
}
