package podsteward

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/core/execute"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

// Hooks let a controller take part in handling its jobs. Each is optional and can be
// called concurrently. One that panics has failed. One that outlasts Timeout has
// failed too, and is left to return in its own time. Of the jobs for which a hook timed
// out, or took over 6 seconds to fail, only one calls it at a time, so that it holds up
// one worker and not all. While it has done so for three jobs in a row, the others take turns too. A hook must not call Sync, Finalize, ReleaseOrphans or Observe
// for its job.
type Hooks struct {
	// Events fetches the events of a pod that has a problem, is slow to start, or
	// has exited with a liveness probe, startup probe, postStart hook or storage
	// limit, for which the kubelet may have killed it. The default is FetchEvents on the
	// Steward's client. While it fails, such a pod's exit 0 waits for up to an hour,
	// unless the failure is a missing permission. Other pods are judged without events.
	Events func(ctx context.Context, pod *corev1.Pod) ([]corev1.Event, error)
	// Recover is offered each live pod that is about to cost the job a retry or
	// fail it. If it tried something, or failed, the job waits for a backoff and
	// looks again, up to RecoverAttempts times (3 by default).
	Recover         func(ctx context.Context, incident Incident) (tried bool, err error)
	RecoverAttempts int
	// Evidence is given each pod with an issue before the job is restarted or
	// failed, or the member replaced, for it. Delivery is at least once, so store it
	// by the pod's UID. Until it succeeds, nothing is deleted for the issue, and the
	// status says so. No evidence is saved for another pod that fails more than 30 seconds
	// after the decision was due.
	Evidence func(ctx context.Context, incident Incident) error
	// Issue is told when a pod develops a problem or its create is refused, and
	// when the action for it changes. That includes a follower's failure, and one that
	// is ignored. After a restart it is told again.
	Issue func(ctx context.Context, incident Incident)
	// Transition is told of each change of state that this Steward recorded, at
	// most once: see lifecycle.GuardOptions.
	Transition func(ctx context.Context, job grouping.Job, from, to lifecycle.Status)
	// Outcome is given each run's Succeeded, Failed or Aborted status at least once:
	// it is called until it succeeds, which is recorded. Status.Retryable says
	// whether a failure might not recur. Until then Resubmit is refused, and
	// Spec.Rerun, retention and Result.Finalized wait. It is not called for a run
	// that had ended before a Steward with this hook saw it.
	//
	// Tell repeats apart by Status.Run. Status.Submission is empty for a run that
	// ended before its first submission opened. See DecidingPod for the pod.
	Outcome func(ctx context.Context, job grouping.Job, status lifecycle.Status) error

	// Timeout is each call's deadline, and that of Spec.Pod, Spec.Prepare and the methods
	// of Options.Resources. The default is 30 seconds.
	Timeout time.Duration
}

// DecidingPod returns, from the context of Hooks.Outcome, the last known state of the pod that decided the run,
// though it may be gone: the one that Status.Pod names, or else the first decider's. It is shared and read-only.
// It is nil if this process has never seen that pod; Status.RecentFailures then has its node and exit code.
func DecidingPod(ctx context.Context) *corev1.Pod { return execute.DecidingPod(ctx) }

// Incident is a pod and what is wrong with it. It is shared and read-only.
type Incident struct {
	Submission grouping.Submission
	PodName    string
	// Pod is the pod's latest known state. It is nil for one that vanished unseen
	// or could not be created, which only Hooks.Issue and Observe report.
	Pod    *corev1.Pod
	Events []corev1.Event
	Issue  issues.Issue

	judged time.Time
}

// Evidence returns a bounded record of the incident that is safe to store.
func (i Incident) Evidence() issues.Evidence {
	return issues.NewEvidence(i.Pod, i.Events, i.Issue, i.judged)
}

func incidentOf(i execute.Incident) Incident {
	return Incident{Submission: i.Submission, PodName: i.PodName, Pod: i.Pod, Events: i.Events, Issue: i.Issue, judged: i.Judged}
}

func (h Hooks) config() execute.Hooks {
	hooks := execute.Hooks{Events: h.Events, Transition: h.Transition, Outcome: h.Outcome, Timeout: h.Timeout}
	if h.Recover != nil {
		hooks.Recover = func(ctx context.Context, i execute.Incident) (bool, error) { return h.Recover(ctx, incidentOf(i)) }
	}
	if h.Evidence != nil {
		hooks.Evidence = func(ctx context.Context, i execute.Incident) error { return h.Evidence(ctx, incidentOf(i)) }
	}
	if h.Issue != nil {
		hooks.Issue = func(ctx context.Context, i execute.Incident) { h.Issue(ctx, incidentOf(i)) }
	}
	return hooks
}
