package podsteward

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/klog/v2"

	"github.com/podsteward/podsteward/internal/podstate"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/parallel"
)

// maxLooks caps one step's live looks at a job whose issues keep changing.
const maxLooks = 3

func isProblem(issue issues.Issue) bool {
	return issue.Kind != "" && issue.Kind != issues.KindStarting
}

func isDue(issue issues.Issue) bool {
	return issue.Action == issues.ActionRetry || issue.Action == issues.ActionFail
}

// isAlive reports whether a member's pod could still recover, or be inspected.
func isAlive(m issues.Member) bool {
	return !m.Gone && m.Pod != nil && m.Pod.DeletionTimestamp == nil && !podstate.Finished(m.Pod)
}

func (st *step) mustAct(c *census) bool {
	return !st.opts.ObserveOnly && !c.verdict.Succeeded && isDue(c.verdict.Issue)
}

// resolve handles a verdict to retry or fail: recovery, evidence, a last live
// look, and the decision. If the issue turns out to be over, it is not handled,
// and the caller carries on with the census that showed that.
func (st *step) resolve(ctx context.Context, c *census) (_ *census, handled bool, err error) {
	if st.recoverable(c) && st.now().Before(st.status.NotBefore.Time) {
		st.wakeAt(st.status.NotBefore.Time)
		return c, true, nil
	}
	offered := false
	for range maxLooks {
		if c, err = st.lookLive(ctx, c); err != nil {
			return nil, true, st.fail(ctx, err)
		}
		if !st.mustAct(c) {
			return c, false, nil
		}
		// Hooks take time, so the last look must come after the last hook.
		ranHooks := false
		if !offered && st.recoverable(c) && int(st.latest.Status.Recoveries) < st.opts.Hooks.RecoverAttempts {
			if offered, ranHooks = true, true; st.offerRecovery(ctx, c) {
				return c, true, st.awaitRecovery(ctx, c)
			}
		}
		saved, err := st.saveEvidence(ctx, c)
		if err != nil {
			return c, true, st.fail(ctx, err)
		}
		if !ranHooks && !saved {
			return c, true, st.apply(ctx, st.progress(c), st.decide(c))
		}
	}
	st.wakeAt(st.now())
	return c, true, nil
}

func (st *step) lookLive(ctx context.Context, earlier *census) (*census, error) {
	pods, err := st.list(ctx)
	if err != nil {
		return nil, err
	}
	// The status needs no second read: the decision's swap refuses to blame a
	// member that another replica has recorded as finished.
	return st.takeCensus(ctx, pods, earlier)
}

func (st *step) recoverable(c *census) bool {
	return st.opts.Hooks.Recover != nil && c.verdict.Cause >= 0 && isAlive(c.members[c.verdict.Cause])
}

// offerRecovery calls the hook for each live pod that is due, and reports
// whether it tried anything.
func (st *step) offerRecovery(ctx context.Context, c *census) bool {
	var incidents []Incident
	for i, issue := range c.verdict.Issues {
		if isDue(issue) && isAlive(c.members[i]) {
			incidents = append(incidents, st.incident(st.roster.submission, c.members[i], issue))
		}
	}
	tried, _ := parallel.Map(ctx, incidents, parallel.Options{Limit: st.opts.Parallelism}, func(ctx context.Context, incident Incident) (bool, error) {
		tried, err := callHook(ctx, st.opts.Hooks.Timeout, func(ctx context.Context) (bool, error) { return st.opts.Hooks.Recover(ctx, incident) })
		if err != nil {
			klog.FromContext(ctx).Error(err, "Could not recover a pod", "job", st.job, "pod", incident.PodName)
		}
		return tried || err != nil, nil
	})
	return slices.Contains(tried, true)
}

func (st *step) awaitRecovery(ctx context.Context, c *census) error {
	status := st.latest.Status
	err := st.apply(ctx, st.progress(c),
		lifecycle.Recovery{Submission: status.Submission, Attempts: status.Recoveries + 1, NotBefore: st.now().Add(st.opts.backoff(status.Recoveries))},
		lifecycle.Block{Submission: status.Submission, State: status.State, Message: "Trying to recover. " + c.cause().Message})
	st.wakeAt(st.latest.Status.NotBefore.Time)
	return err
}

// saveEvidence calls the hook for each pod with an issue that it has not had
// yet, and reports whether there was any.
func (st *step) saveEvidence(ctx context.Context, c *census) (bool, error) {
	if st.opts.Hooks.Evidence == nil {
		return false, nil
	}
	type task struct {
		incident Incident
		suspect  *suspect
	}
	var tasks []task
	for i, issue := range c.verdict.Issues {
		if m := c.members[i]; m.Pod != nil && (isDue(issue) || i == c.verdict.Cause) {
			if suspect := st.memory.suspect(m.Name); suspect.savedUID != m.Pod.UID || !sameTrouble(suspect.saved, issue) {
				tasks = append(tasks, task{st.incident(st.roster.submission, m, issue), suspect})
			}
		}
	}
	return len(tasks) > 0, parallel.ForEach(ctx, tasks, parallel.Options{Limit: st.opts.Parallelism}, func(ctx context.Context, t task) error {
		if st.opts.Hooks.Events != nil && t.suspect.fetched.IsZero() {
			st.fetchEvents(ctx, t.incident.Pod, t.suspect)
			t.incident.Events = t.suspect.events
		}
		if err := runHook(ctx, st.opts.Hooks.Timeout, func(ctx context.Context) error { return st.opts.Hooks.Evidence(ctx, t.incident) }); err != nil {
			return fmt.Errorf("save the evidence of pod %s: %w", t.incident.PodName, err)
		}
		t.suspect.saved, t.suspect.savedUID = t.incident.Issue, t.incident.Pod.UID
		return nil
	})
}

// decide turns a verdict into a restart, if its budget has a retry left, or a failure.
func (st *step) decide(c *census) lifecycle.Event {
	issue, cause, spent, budget := c.verdict.Issue, c.cause(), st.status.Retries, st.spec.budget()
	var charge lifecycle.Retries
	switch {
	case issue.Blame == issues.BlameUser:
		if spent.User < budget.User {
			charge.User = 1
		}
	case issue.Action == issues.ActionRetry && spent.Infrastructure < budget.Infrastructure:
		charge.Infrastructure = 1
	}
	if charge != (lifecycle.Retries{}) {
		backoff := st.opts.backoff(spent.User + spent.Infrastructure)
		return lifecycle.Restart{Submission: st.status.Submission, Cause: cause, Charge: charge, NotBefore: st.now().Add(backoff)}
	}
	report := lifecycle.Report{Submission: st.status.Submission, State: lifecycle.Failing, Cause: cause}
	if st.opts.Hold > 0 && c.verdict.Cause >= 0 && isAlive(c.members[c.verdict.Cause]) {
		report.HoldUntil = st.now().Add(st.opts.Hold)
	}
	return report
}
