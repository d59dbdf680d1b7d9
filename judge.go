package podsteward

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/parallel"
)

// maxEventFetches caps the pods whose events one verdict asks for.
const maxEventFetches = 16

// judge returns the verdict on members, with the events of those that are
// suspect, tells the hooks of new issues, and schedules the next deadline.
func (st *step) judge(ctx context.Context, members []issues.Member, submission grouping.Submission) issues.Verdict {
	verdict := st.judgeWithEvents(members)
	if !verdict.Succeeded && st.refreshEvents(ctx, members, verdict) {
		verdict = st.judgeWithEvents(members)
	}
	st.wakeAt(verdict.Issue.Deadline)
	if !verdict.Succeeded {
		st.noticeIssues(ctx, members, verdict, submission)
	}
	return verdict
}

func (st *step) judgeWithEvents(members []issues.Member) issues.Verdict {
	if len(st.memory.suspects) > 0 {
		for i := range members {
			if suspect := st.memory.suspects[members[i].Name]; suspect != nil {
				members[i].Events = suspect.events
			}
		}
	}
	return st.opts.Classifier.Judge(members, st.now())
}

// refreshEvents fetches the events that are due, stalest first, and reports
// whether there were any. Nothing announces a new event, so a pod that waits for
// a deadline is asked about again, less often as it ages.
func (st *step) refreshEvents(ctx context.Context, members []issues.Member, verdict issues.Verdict) bool {
	if st.opts.Hooks.Events == nil {
		return false
	}
	type fetch struct {
		pod     *corev1.Pod
		suspect *suspect
	}
	var due []fetch
	now := st.now()
	for i, issue := range verdict.Issues {
		pod := members[i].Pod
		if pod == nil || issue.Kind == "" {
			continue
		}
		var next time.Time
		if suspect := st.memory.suspects[pod.Name]; suspect != nil && !suspect.fetched.IsZero() {
			if issue.Deadline.IsZero() && !isDue(issue) {
				continue
			}
			next = suspect.fetched.Add(eventInterval(pod, suspect.fetched))
		} else if !isProblem(issue) {
			next = pod.CreationTimestamp.Add(recheck)
		}
		if now.Before(next) {
			st.wakeAt(next)
			continue
		}
		due = append(due, fetch{pod, st.memory.suspect(pod.Name)})
		st.wakeAt(now.Add(eventInterval(pod, now)))
	}
	slices.SortStableFunc(due, func(a, b fetch) int { return a.suspect.fetched.Compare(b.suspect.fetched) })
	due = due[:min(len(due), maxEventFetches)]
	_ = parallel.ForEach(ctx, due, parallel.Options{Limit: st.opts.Parallelism}, func(ctx context.Context, f fetch) error {
		st.fetchEvents(ctx, f.pod, f.suspect)
		return nil
	})
	return len(due) > 0
}

func eventInterval(pod *corev1.Pod, at time.Time) time.Duration {
	return min(max(at.Sub(pod.CreationTimestamp.Time)/4, recheck), 10*recheck)
}

// fetchEvents only logs a failure: events explain, and a verdict does not need them.
func (st *step) fetchEvents(ctx context.Context, pod *corev1.Pod, suspect *suspect) {
	suspect.fetched = st.now()
	events, err := callHook(ctx, st.opts.Hooks.Timeout, func(ctx context.Context) ([]corev1.Event, error) { return st.opts.Hooks.Events(ctx, pod) })
	if err != nil {
		klog.FromContext(ctx).V(1).Info("Could not fetch a pod's events", "pod", klog.KObj(pod), "err", err)
		return
	}
	suspect.events = events
}

func (st *step) noticeIssues(ctx context.Context, members []issues.Member, verdict issues.Verdict, submission grouping.Submission) {
	var incidents []Incident
	for i, issue := range verdict.Issues {
		if !isProblem(issue) {
			if issue.Kind == "" {
				delete(st.memory.suspects, members[i].Name) // its next issue is a new one
			}
			continue
		}
		suspect := st.memory.suspect(members[i].Name)
		if sameTrouble(suspect.noticed, issue) {
			continue
		}
		if count := st.opts.Metrics.Issue; count != nil && suspect.noticed.Kind != issue.Kind {
			count(issue.Kind)
		}
		suspect.noticed = issue
		if st.opts.Hooks.Issue != nil {
			incidents = append(incidents, st.incident(submission, members[i], issue))
		}
	}
	_ = parallel.ForEach(ctx, incidents, parallel.Options{Limit: st.opts.Parallelism}, func(ctx context.Context, incident Incident) error {
		st.notify(ctx, "Issue", func(ctx context.Context) { st.opts.Hooks.Issue(ctx, incident) })
		return nil
	})
}

// sameTrouble ignores the message, which alternates while an image is retried.
func sameTrouble(a, b issues.Issue) bool {
	return a.Kind == b.Kind && a.Action == b.Action
}
