package podsteward

import (
	"cmp"
	"context"
	"fmt"

	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/klog/v2"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/core/execute"
	"github.com/podsteward/podsteward/internal/nilcheck"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
	"github.com/podsteward/podsteward/podcache"
)

// Steward runs jobs. One serves any number of them, and is safe for concurrent use.
type Steward struct {
	opts     Options
	executor *execute.Executor
}

// New returns a Steward that keeps its jobs' status in store. It starts nothing.
//
// Give it a whole CoreV1 client, through which it also reads events, discovery and the
// server's time. It needs permission to create, get, list and delete pods. Without
// permission to list events or patch pods it runs jobs too, and logs once what is lost.
func New(pods typedcorev1.PodsGetter, store lifecycle.Store, opts Options) (*Steward, error) {
	defaultBackoff := opts.Backoff == 0
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, asInvalid(err)
	}
	if client, ok := pods.(typedcorev1.EventsGetter); ok && opts.Hooks.Events == nil {
		opts.Hooks.Events = FetchEvents(client)
	} else if opts.Hooks.Events == nil {
		klog.Background().Info("The pod client cannot read events, and Hooks.Events is not set", "lost", execute.LostWithoutEvents)
	}
	config := opts.config()
	config.Plan.DefaultBackoff = defaultBackoff
	executor, err := execute.New(pods, store, config)
	if err != nil {
		return nil, asInvalid(err)
	}
	return &Steward{opts, executor}, nil
}

// Attach feeds the Steward from a pod informer, which the caller runs and which
// must cover the jobs' pods. enqueue is called whenever a job needs a Sync: its
// pods changed, its launch returned, or a request was recorded through this
// Steward. It must not block. Changes to a job's spec, and requests recorded by
// other processes, are the caller's to watch.
func (s *Steward) Attach(informer podcache.Informer, enqueue func(grouping.Job)) error {
	if nilcheck.IsNil(informer) || enqueue == nil {
		return fmt.Errorf("%w: the informer or enqueue is nil", ErrInvalid)
	}
	return s.executor.Attach(informer, enqueue)
}

// HasSynced reports whether the Steward has seen its informer's initial list.
// Until then Sync, Finalize, ReleaseOrphans and Observe return podcache.ErrNotSynced.
func (s *Steward) HasSynced() bool { return s.Cache().HasSynced() }

// Cache returns the Steward's pod cache. Read it to account for all pods. Create
// pods through it in Spec.Launch, and they count before the informer shows them.
// The Steward maintains it: do not call its Attach, Run, Expire, Forget or MarkDeleting.
func (s *Steward) Cache() *podcache.Cache { return s.executor.Cache() }

// CacheStats counts the pods that the Steward knows of.
func (s *Steward) CacheStats() podcache.Stats { return s.Cache().Stats() }

// Status reads the job's status from the store. It is zero if there is no record.
func (s *Steward) Status(ctx context.Context, job grouping.Job) (lifecycle.Status, error) {
	if err := s.opts.Scheme.Validate(job); err != nil {
		return lifecycle.Status{}, invalid(job, err)
	}
	return s.executor.Status(ctx, job)
}

// Abort records that the run ends Aborted, which Sync writes once every pod is
// gone. Take run from the status that the request was based on; the zero RunRef
// is the first. A job with no record is aborted before it can start: Abort
// creates the record, and the name stays aborted until that is deleted. To abort
// only a job that exists, pass the CurrentRun of a Status that is not zero.
//
// If another outcome is decided, or the run is over, the error is a
// *lifecycle.RefusedError and the status returned is the one that stands.
func (s *Steward) Abort(ctx context.Context, job grouping.Job, run lifecycle.RunRef, message string) (lifecycle.Status, error) {
	return s.record(ctx, job, lifecycle.Abort{Run: run, Message: message})
}

// Resubmit records that run is replaced by a new one, with fresh retry budgets,
// which Sync starts once the old pods are gone. Repeating it changes nothing. It
// is refused, as Abort can be, while the job is Succeeding, Failing or Aborting,
// until Hooks.Outcome has had the outcome, and for an external job.
func (s *Steward) Resubmit(ctx context.Context, job grouping.Job, run lifecycle.RunRef, message string) (lifecycle.Status, error) {
	return s.record(ctx, job, lifecycle.Resubmit{Run: run, Message: message})
}

// Report records an outcome that a workload reports itself, lifecycle.Succeeded
// or lifecycle.Failed; a reported failure is not retried. A workload finds its
// submission's ID in its pod's labels. The cause may be zero. The report is
// refused, as Abort can be, if it is from an earlier submission or something else
// is already decided.
func (s *Steward) Report(ctx context.Context, submission grouping.Submission, outcome lifecycle.State, cause lifecycle.Cause) (lifecycle.Status, error) {
	cause.Reason = cmp.Or(cause.Reason, jobstatus.ReasonReported)
	report := lifecycle.Report{Submission: submission.ID, Cause: cause}
	switch outcome {
	case lifecycle.Succeeded:
		report.State = lifecycle.Succeeding
	case lifecycle.Failed:
		report.State = lifecycle.Failing
	default:
		return lifecycle.Status{}, invalid(submission.Job, fmt.Errorf("outcome %.40q is neither Succeeded nor Failed", outcome))
	}
	return s.record(ctx, submission.Job, report)
}

// ReportRetryable is Report for a failure that another attempt may get past, such as
// one that a launched resource reports. The next Sync restarts the job if it has an
// infrastructure retry left, and else fails it. Repeating it changes nothing.
//
// If cause.Pod names a pod of a slice, that slice alone restarts, on its own budget. The status holds one such
// report at a time: until a Sync has acted on it, one on another pod returns lifecycle.ErrConflict.
func (s *Steward) ReportRetryable(ctx context.Context, submission grouping.Submission, cause lifecycle.Cause) (lifecycle.Status, error) {
	cause.Reason = cmp.Or(cause.Reason, jobstatus.ReasonReported)
	return s.record(ctx, submission.Job, lifecycle.Report{Submission: submission.ID, State: lifecycle.Failing, Cause: cause, Retryable: true})
}

func (s *Steward) record(ctx context.Context, job grouping.Job, event lifecycle.Event) (lifecycle.Status, error) {
	if err := s.opts.Scheme.Validate(job); err != nil {
		return lifecycle.Status{}, invalid(job, err)
	}
	return s.executor.Record(ctx, job, event)
}
