package podsteward

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/memberset"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

// census is the state of each member at one look, and the verdict on them.
type census struct {
	// created and finished are the sets in the status.
	created, finished memberset.Set
	members           []issues.Member
	verdict           issues.Verdict
	// started is set once any pod has run.
	started bool
}

// takeCensus judges the members by pods, and by a live read where one is missing.
// earlier is the step's previous census, if there was one.
func (st *step) takeCensus(ctx context.Context, pods []*corev1.Pod, earlier *census) (*census, error) {
	c := &census{
		created: decode(st.latest.Status.Created), finished: decode(st.latest.Status.Finished),
		members: make([]issues.Member, st.roster.size),
	}
	for _, pod := range pods {
		if i, ok := st.roster.member(st.opts.Scheme, pod); ok {
			c.members[i].Name, c.members[i].Pod = pod.Name, st.memories.restore(st.memory, pod)
			c.started = c.started || pod.Status.Phase == corev1.PodRunning || pod.Status.Phase == corev1.PodSucceeded
			st.memory.created.Add(i)
		}
	}
	var missing []int
	for i := range c.members {
		m := &c.members[i]
		m.Finished = c.finished.Has(i) || st.memory.finished.Has(i)
		m.Follower = len(st.spec.Deciders) > 0
		if st.spec.Containers != nil {
			m.Containers = st.spec.Containers(st.member(i))
		}
		if m.Pod == nil && !m.Finished && (c.created.Has(i) || st.memory.created.Has(i)) {
			missing = append(missing, i)
		}
	}
	for _, i := range st.spec.Deciders {
		c.members[i].Follower = false
	}
	if err := st.findMissing(ctx, c, earlier, missing); err != nil {
		return nil, err
	}
	c.verdict = st.judge(ctx, c.members, st.roster.submission)
	for _, i := range c.verdict.Finished {
		st.memory.finished.Add(i)
	}
	return c, nil
}

func (st *step) findMissing(ctx context.Context, c, earlier *census, missing []int) error {
	if len(missing) == 0 {
		return nil
	}
	found, err := st.readByName(ctx, missing)
	if err != nil {
		return err
	}
	for _, i := range missing {
		m, pod := &c.members[i], found[i]
		if m.Name, m.Gone = st.roster.podName(i), st.memory.absent.Has(i); m.Gone {
			pod = st.memories.farewell(st.memory, m.Name).last
			if pod == nil && earlier != nil {
				pod = earlier.members[i].Pod // the informer has yet to report the removal
			}
		}
		m.Pod = st.memories.restore(st.memory, pod)
	}
	// The informer is behind, or blind to a pod that has lost its labels.
	st.wakeAt(st.now().Add(recheck))
	return nil
}

func (st *step) member(index int) Member {
	return Member{Submission: st.roster.submission, Attempt: int(st.status.Attempt), Index: index}
}

// cause describes the verdict's root cause.
func (c *census) cause() lifecycle.Cause {
	cause := lifecycle.Cause{Reason: string(c.verdict.Issue.Kind), Message: c.verdict.Issue.Message}
	if i := c.verdict.Cause; i >= 0 {
		cause.Pod, cause.Member = c.members[i].Name, i
	}
	return cause
}

// troubled reports whether the verdict has any problem, overdue or not.
func (c *census) troubled() bool { return isProblem(c.verdict.Issue) }

func decode(members lifecycle.MemberSet) memberset.Set {
	set, _ := memberset.Parse(string(members), lifecycle.MaxMembers) // the guard has validated it
	return set
}
