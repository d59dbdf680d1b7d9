package podsteward

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/internal/core/decide"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// Fault is what [Spec.Retry] is asked about: a pod's issue, a launch that failed, or a report.
type Fault struct {
	// Member has the Index -1, and Pod is nil, if no pod is at fault. Pod is also nil for one that
	// vanished unseen. It is shared and read-only.
	Member Member
	Pod    *corev1.Pod
	// Issue has the reason of a launch or a report as its Kind, and blames the infrastructure for those.
	Issue issues.Issue
	// Spent is the retries of what would run again: the slice, the replaced member, or else the job.
	Spent lifecycle.Retries
	// Totals and Recent are the whole run's, before this fault.
	Totals jobstatus.Totals
	Recent jobstatus.FailureLog
	// Default is what MaxRetries and Backoff make of it.
	Default Retry
}

// Retry is the answer of [Spec.Retry]. The zero value fails the slice, or the job if the fault is in none.
type Retry struct {
	// Again runs the slice, the member or the job again, After so long. Charge is added to
	// what it has spent, and is zero for a free retry.
	Again  bool
	After  time.Duration
	Charge lifecycle.Retries
	// FailJob fails the job at once, and marks no member as failed. It overrules Again.
	FailJob bool
	// Reason and Message, if set, replace the issue's in the status of a job that fails.
	Reason, Message string
}

func (s Spec) retrying() decide.Policy {
	policy := decide.Policy{Budget: ptr.Deref(s.MaxRetries, lifecycle.Retries{Infrastructure: 3}), DefaultBudget: s.MaxRetries == nil}
	if onIssue := s.OnIssue; onIssue != nil {
		policy.OnIssue = func(m members.Member, issue issues.Issue) members.Response {
			return onIssue(Member(m), issue).internal()
		}
	}
	if retry := s.Retry; retry != nil {
		policy.Retry = func(c decide.Case) decide.Retry {
			return decide.Retry(retry(Fault{Member(c.Member), c.Pod, c.Issue, c.Spent, c.Totals, c.Recent, Retry(c.Default)}))
		}
	}
	return policy
}
