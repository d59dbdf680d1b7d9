package podsteward

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/core/execute"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/lifecycle"
)

// Result is what one step found. It is meaningful beside an error too.
type Result struct {
	// Status is the job's status as last read or written. Its State is empty if the step
	// failed before reading it, the job has no record, or ReleaseOrphans found no
	// pod to release. With no record, Blocked still says what Finalize waits for.
	Status lifecycle.Status
	// RequeueAfter is when the job needs another step even if nothing changes.
	// Zero means never.
	RequeueAfter time.Duration
	// Forced names the pods that this step deleted by force.
	Forced []string
	// Finalized is set by Finalize once nothing of the job is left but its status,
	// and Hooks.Outcome has had its outcome.
	Finalized bool
	// Pods counts the job's pods by group, as far as the step knows them. A job with no groups has them under "".
	Pods map[string]PodCounts
}

// PodCounts counts a group's pods as the Job controller does. None of them is in its final phase.
type PodCounts struct {
	// Active pods are not being deleted, Ready ones are among those, and Terminating ones are being deleted.
	Active, Ready, Terminating int
}

// Sync moves a job one step towards spec: it starts it, creates its pods, judges
// them, retries, and tears them down. It never waits for a pod, starts no new work
// after a few seconds, and writes nothing if there is nothing to do.
//
// Call it again when the job is enqueued, after Result.RequeueAfter, and, with
// backoff, after an error. An error costs the job no retry. A spec that cannot be
// followed gives an error that wraps ErrInvalid and shows in the status; an abort
// or an outcome is still carried out. A job with no record is not started beside pods
// that have its labels: see ErrPodsExist.
func (s *Steward) Sync(ctx context.Context, job grouping.Job, spec Spec) (Result, error) {
	return s.step(ctx, job, s.request(spec))
}

// Finalize replaces Sync for a job whose owner is being deleted. It aborts the
// job if that is undecided, keeps a decided outcome, and removes every pod and
// resource, held and retained pods too. Of an external job that succeeded or
// failed it leaves the pods. Call it as you would Sync, and remove the finalizer
// once Result.Finalized is set.
//
// The status stays in the store, where it stops a late Sync from starting the
// job again. It must go with the owner before the job's name is used afresh. If the job
// has no record, Finalize writes none, and removes only pods that a Steward created.
func (s *Steward) Finalize(ctx context.Context, job grouping.Job) (Result, error) {
	return s.step(ctx, job, execute.Request{Call: members.Finalize})
}

// ReleaseOrphans replaces Sync for a job that the caller no longer knows, as when its
// owner went without Finalize. If the job has no record, it takes the tracking
// finalizer off its pods and deletes those that are still behind the start gate.
// If it has one, it does that only for pods that the record no longer needs, so a
// call on a stale view does no harm. It never writes the record.
//
// With Spec.TrackPods or Spec.GatedStart, call it as you would Sync for each enqueued job
// that has no owner, and when an owner goes.
func (s *Steward) ReleaseOrphans(ctx context.Context, job grouping.Job) (Result, error) {
	return s.step(ctx, job, execute.Request{Call: members.Release})
}

// WaitForLaunches blocks until no Spec.Launch is running, or ctx ends. At shutdown,
// stop the workers, call it, and then Sync the jobs that were enqueued meanwhile,
// which records how their launches went.
func (s *Steward) WaitForLaunches(ctx context.Context) error { return s.executor.WaitForLaunches(ctx) }

func (s *Steward) step(ctx context.Context, job grouping.Job, request execute.Request) (Result, error) {
	if err := s.opts.Scheme.Validate(job); err != nil {
		return Result{}, invalid(job, errors.Join(request.Spec.Err, err))
	}
	if request.Spec.Err != nil && !s.HasSynced() {
		return Result{}, invalid(job, request.Spec.Err)
	}
	found, err := s.executor.Step(ctx, job, request)
	result := Result{found.Status, found.RequeueAfter, found.Forced, found.Finalized, make(map[string]PodCounts, len(found.Pods))}
	for group, counts := range found.Pods {
		result.Pods[group] = PodCounts(counts)
	}
	return result, err
}

// request puts a spec in the core's terms: data for the plan, and functions for the executor.
func (s *Steward) request(spec Spec) execute.Request {
	request := execute.Request{
		Call: members.Sync, Prepare: spec.Prepare, Launch: spec.Launch, Owner: spec.Owner, SubmissionID: spec.SubmissionID,
		Spec: members.Spec{
			Members: spec.Members, Revision: spec.Revision, Suspend: spec.Suspend, Abort: spec.Abort, Rerun: spec.Rerun,
			RestartKey: spec.hashedKey(), Deadline: spec.Deadline, TrackPods: spec.TrackPods, GatedStart: spec.GatedStart,
			LaunchTimeout: cmp.Or(spec.LaunchTimeout, time.Minute), Backoff: spec.Backoff, Retention: spec.Retention, FailedRetention: spec.FailedRetention,
			ChoosesID: spec.SubmissionID != nil, Fail: spec.Fail, Adopt: (*members.Adoption)(spec.Adopt),
		},
		Matching: s.matching(spec), Retrying: spec.retrying(),
	}
	if spec.Err != nil {
		request.Spec.Retention = cmp.Or(spec.Retention, Forever)
	}
	if err := cmp.Or(spec.Err, spec.validate(s.opts.Scheme)); err != nil {
		request.Spec.Err = asInvalid(err)
	} else if groups := spec.layout(); groups != nil {
		request.Spec.Groups, request.Spec.Members, request.Matching.Groups = groups, groups.Members(), spec.groupRules()
	}
	if spec.Pod == nil && len(spec.Groups) > 0 {
		spec.Pod = spec.templatePod
	}
	if spec.Owner != nil {
		request.Spec.Owner = spec.Owner.UID
	}
	switch {
	case spec.Launch != nil:
		request.Spec.PodOrigin = origin.Launched
	case spec.External:
		request.Spec.PodOrigin = origin.External
	case spec.Pod != nil:
		request.Pod = func(ctx context.Context, m members.Member) (*corev1.Pod, error) { return spec.Pod(ctx, Member(m)) }
	}
	return request
}

func (s *Steward) matching(spec Spec) members.Policy {
	policy := members.Policy{
		Classifier: cmp.Or(spec.Classifier, s.opts.Classifier), Deciders: spec.Deciders, MemberOf: spec.MemberOf,
	}
	if containers := spec.Containers; containers != nil {
		policy.Containers = func(m members.Member) []string { return containers(Member(m)) }
	}
	return policy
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
