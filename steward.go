package podsteward

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/nilcheck"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podcache"
)

// Steward runs jobs. One serves any number of them, and is safe for concurrent use.
type Steward struct {
	opts     Options
	pods     typedcorev1.PodsGetter
	guard    *lifecycle.Guard
	cache    *podcache.Cache
	deleter  *deletion.Deleter
	memories *memories
	// cannotRun is set if the scheme is good only for observing.
	cannotRun error

	mu     sync.RWMutex
	queues []func(grouping.Job)
}

// New returns a Steward that keeps its jobs' status in store. It starts nothing.
// It needs the rights to create, get, list and delete pods.
func New(pods typedcorev1.PodsGetter, store lifecycle.Store, opts Options) (*Steward, error) {
	s, err := assemble(pods, store, opts)
	if err != nil {
		return nil, asInvalid(err)
	}
	return s, nil
}

func assemble(pods typedcorev1.PodsGetter, store lifecycle.Store, opts Options) (*Steward, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	s := &Steward{opts: opts, pods: pods}
	if layout := opts.Scheme.Layout(); len(layout.Submission) == 0 || len(layout.Member) == 0 {
		s.cannotRun = fmt.Errorf("scheme %s lacks a submission or a member key", opts.Scheme.Name())
	}
	s.cache, err = podcache.New(pods, podcache.Options{
		Scheme: opts.Scheme, AssumeTTL: opts.AssumeTTL, DeleteTTL: opts.DeleteTTL, Parallelism: opts.Parallelism,
		Clock: opts.Clock, OnExpiry: opts.Metrics.Expiry, OnRemove: func(last podcache.Entry) { s.memories.keepLastState(last) },
	})
	if err != nil {
		return nil, err
	}
	s.cache.Subscribe(s.enqueue)
	s.memories = newMemories(opts.Clock, func(job grouping.Job) bool { return len(s.cache.Job(job)) > 0 })
	s.deleter, err = deletion.New(pods, deletion.Options{
		Scheme: opts.Scheme, Parallelism: opts.Parallelism, Until: opts.Until, ForceAfter: opts.ForceAfter,
		Recheck: recheck, Marker: s.cache, Clock: opts.Clock,
	})
	if err != nil {
		return nil, err
	}
	s.guard, err = lifecycle.NewGuard(store, lifecycle.GuardOptions{
		Clock: opts.Clock, NewID: opts.NewID, OnTransition: s.noticeTransition, OnRefusal: s.noticeRefusal,
	})
	return s, err
}

// Attach feeds the Steward from a pod informer, which the caller runs and which
// must cover the jobs' pods. enqueue is called whenever a job needs a Sync: its
// pods changed, or an intent was recorded through this Steward. It must not
// block. Changes to a job's spec, and intents recorded by other processes, are
// the caller's to watch.
func (s *Steward) Attach(informer podcache.Informer, enqueue func(grouping.Job)) error {
	if nilcheck.IsNil(informer) || enqueue == nil {
		return fmt.Errorf("%w: the informer or enqueue is nil", ErrInvalid)
	}
	s.mu.Lock()
	s.queues = append(s.queues, enqueue)
	s.mu.Unlock()
	return s.cache.Attach(tappedInformer{informer, s})
}

func (s *Steward) enqueue(job grouping.Job) {
	s.mu.RLock()
	queues := s.queues
	s.mu.RUnlock()
	for _, enqueue := range queues {
		enqueue(job)
	}
}

// HasSynced reports whether the Steward has seen its informer's initial list.
// Until then Sync, Finalize and Observe return podcache.ErrNotSynced.
func (s *Steward) HasSynced() bool { return s.cache.HasSynced() }

// CacheStats counts the pods that the Steward knows of.
func (s *Steward) CacheStats() podcache.Stats { return s.cache.Stats() }

// Status reads the job's status from the store. It is zero if there is no record.
func (s *Steward) Status(ctx context.Context, job grouping.Job) (lifecycle.Status, error) {
	if err := s.opts.Scheme.Validate(job); err != nil {
		return lifecycle.Status{}, invalid(job, err)
	}
	record, err := s.guard.Get(ctx, job)
	return record.Status, err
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
// is refused, as Abort can be, while the job is Succeeding, Failing or Aborting.
func (s *Steward) Resubmit(ctx context.Context, job grouping.Job, run lifecycle.RunRef, message string) (lifecycle.Status, error) {
	return s.record(ctx, job, lifecycle.Resubmit{Run: run, Message: message})
}

// Report records an outcome that a workload reports itself, lifecycle.Succeeded
// or lifecycle.Failed; a reported failure is not retried. A workload finds its
// submission's ID in its pod's labels. The cause may be zero. The report is
// refused, as Abort can be, if it is from an earlier submission or something else
// is already decided.
func (s *Steward) Report(ctx context.Context, submission grouping.Submission, outcome lifecycle.State, cause lifecycle.Cause) (lifecycle.Status, error) {
	cause.Reason = cmp.Or(cause.Reason, "Reported")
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

func (s *Steward) record(ctx context.Context, job grouping.Job, intent lifecycle.Event) (lifecycle.Status, error) {
	if err := s.opts.Scheme.Validate(job); err != nil {
		return lifecycle.Status{}, invalid(job, err)
	}
	record, err := s.guard.Apply(ctx, job, intent)
	if !refused(err) {
		s.enqueue(job) // after an error too: the write may have landed
	}
	return record.Status, err
}

func refused(err error) bool {
	var refusal *lifecycle.RefusedError
	return errors.As(err, &refusal)
}

func invalid(job grouping.Job, cause error) error {
	return fmt.Errorf("job %.200q: %w", job, asInvalid(cause))
}

func asInvalid(err error) error {
	if errors.Is(err, ErrInvalid) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrInvalid, err)
}
