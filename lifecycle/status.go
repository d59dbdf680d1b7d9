package lifecycle

import (
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/internal/memberset"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/internal/replacements"
	"github.com/podsteward/podsteward/internal/statusformat"
)

// MaxMembers is the size of the largest job. Its record stays under 64 KiB.
const MaxMembers = 100_000

// Status is all that a controller needs to carry on with a job after a restart.
// It can be a field of a custom resource's status. The zero value means "no
// record". Do not set its fields: use Transition, a Guard or a Steward.
type Status struct {
	// Version is the version of the stored format.
	Version int32 `json:"version,omitempty"`
	// Incarnation tells a re-created job from an earlier one of the same name.
	Incarnation string `json:"incarnation,omitempty"`
	// Run counts requests to run the job, from 1. Only a Resubmit event raises it.
	Run int32 `json:"run,omitempty"`
	// Attempt counts submissions, from 1 and across runs.
	Attempt int32 `json:"attempt,omitempty"`
	// Submission is the ID that this attempt's pods carry. It is random unless the
	// caller chose it, and "unlabeled" for adopted pods that carry none.
	Submission string `json:"submission,omitempty"`

	// State is where the submission stands.
	State State `json:"state,omitempty"`
	// Since is when it got there.
	Since metav1.Time `json:"since,omitempty,omitzero"`
	// Reason is the cause of the decision in one CamelCase word.
	Reason string `json:"reason,omitempty"`
	// Message is the cause of the decision in one sentence.
	Message string `json:"message,omitempty"`
	// Pod names the pod that caused the decision, if one did.
	Pod string `json:"pod,omitempty"`
	// Blocked says what the job is waiting for, when that is out of the ordinary.
	Blocked string `json:"blocked,omitempty"`

	// Revision is the highest revision of the job's spec that was acted on.
	Revision int64 `json:"revision,omitempty"`
	// Members is the number of members in this submission.
	Members int32 `json:"members,omitempty"`
	// Created holds the members whose pod was created. A member gets no second pod
	// unless it is replaced.
	Created MemberSet `json:"created,omitempty"`
	// Finished holds the members whose pod ended without an issue, or with one that
	// is ignored. They are never judged again.
	Finished MemberSet `json:"finished,omitempty"`

	// Retries counts the retries that this run has spent.
	Retries Retries `json:"retries,omitempty,omitzero"`
	// Recoveries counts the attempts to recover from the present issue.
	Recoveries int32 `json:"recoveries,omitempty"`
	// NotBefore ends a wait: for a recovery while the job is active, the
	// backoff while it is Restarting, the hold while it is Failing. In Succeeding
	// and Failing, a time no later than Since says that the workload reported the outcome.
	NotBefore metav1.Time `json:"notBefore,omitempty,omitzero"`
	// CreateRefusedSince is when the API server began to refuse this submission's creates.
	CreateRefusedSince metav1.Time `json:"createRefusedSince,omitempty,omitzero"`

	// The fields below need version 2.

	// PodOrigin says where this submission's pods come from: "Launched", "Adopted" or
	// "External". It is empty if the Steward creates them.
	PodOrigin string `json:"podOrigin,omitempty"`
	// LaunchDeadline is set before the submission is launched, which happens at
	// most once. Its members must have appeared by then. For an adopted submission
	// it is the time of the adoption, from which every timer counts.
	LaunchDeadline metav1.Time `json:"launchDeadline,omitempty,omitzero"`
	// LaunchDone says that the launch has returned, is no longer waited for, or is
	// not needed because the submission was adopted.
	LaunchDone bool `json:"launchDone,omitempty"`
	// DeadlineStart is when a run with a deadline began, plus the time that it was suspended.
	DeadlineStart metav1.Time `json:"deadlineStart,omitempty,omitzero"`
	// OutcomeUndelivered says that a hook must still be given the run's outcome. It
	// is set from the start of the run.
	OutcomeUndelivered bool `json:"outcomeUndelivered,omitempty"`
	// Retryable says that another attempt may get past the failure of a Failing or
	// Failed job. A status of version 1 never has it.
	Retryable bool `json:"retryable,omitempty"`
	// RetryRequested says that a retryable failure, in Reason, was reported for a Pending
	// or Running job, which has yet to be restarted or failed for it.
	RetryRequested bool `json:"retryRequested,omitempty"`
	// Replacements holds the replaced members, in groups joined by ";". A group is
	// "GENERATION/USER/INFRASTRUCTURE=MEMBERS", with the retries that each has spent.
	// "@" and a Unix time before the "=" end their backoff. A member that waits for
	// its new pod is not in Created.
	Replacements string `json:"replacements,omitempty"`
	// GateLifted holds the members whose pod has had the Steward's scheduling gate removed.
	GateLifted MemberSet `json:"gateLifted,omitempty"`
}

// Retries counts retries by whose fault they were.
type Retries struct {
	// User counts retries for the job's own faults.
	User int32 `json:"user,omitempty"`
	// Infrastructure counts retries for all other faults.
	Infrastructure int32 `json:"infrastructure,omitempty"`
}

// RunRef names one run of a job, so that a replayed abort or resubmit cannot hit a
// later one. The zero RunRef names the first run.
type RunRef struct {
	// Incarnation, if set, must be the job's.
	Incarnation string
	Number      int32
}

// CurrentRun names the run that s describes.
func (s Status) CurrentRun() RunRef {
	return RunRef{Incarnation: s.Incarnation, Number: s.Run}
}

// IsPlaceholder reports whether the record only says, in Blocked, why the job cannot
// start. It is Pending with no members. To every event but Abort and Block it is no record.
func (s Status) IsPlaceholder() bool {
	return s.State == Pending && s.Members == 0 && s.PodOrigin == origin.Created
}

// DeepCopyInto copies s into out, as generated code expects.
func (s *Status) DeepCopyInto(out *Status) { *out = *s }

// DeepCopy returns a copy of s, as generated code expects.
func (s *Status) DeepCopy() *Status {
	if s == nil {
		return nil
	}
	out := *s
	return &out
}

func (s Status) hasV2Fields() bool {
	return s.PodOrigin != "" || !s.LaunchDeadline.IsZero() || s.LaunchDone || !s.DeadlineStart.IsZero() ||
		s.OutcomeUndelivered || s.Retryable || s.RetryRequested || s.Replacements != "" || s.GateLifted != ""
}

// validate refuses a record that no transition could have written.
func (s Status) validate() error {
	var problem error
	switch {
	case s == Status{}:
		return nil
	case s.Version > statusformat.Latest:
		return fmt.Errorf("%w: it has version %d, and this program reads up to %d", ErrNewerFormat, s.Version, statusformat.Latest)
	case s.Version < statusformat.V1:
		problem = errors.New("it has no version")
	case s.State.rank() == 0:
		problem = fmt.Errorf("state %.40q is unknown", s.State)
	case s.Run < 1 || s.Attempt < 1:
		problem = fmt.Errorf("run %d and attempt %d must count from 1", s.Run, s.Attempt)
	case s.Members < 0 || s.Members > MaxMembers || s.Members == 0 && s.State == Running && s.PodOrigin == origin.Created:
		problem = fmt.Errorf("it has %d members", s.Members)
	case s.Revision < 0 || s.Retries.User < 0 || s.Retries.Infrastructure < 0 || s.Recoveries < 0:
		problem = errors.New("a counter is negative")
	case s.Version == statusformat.V1 && s.hasV2Fields():
		problem = errors.New("it has version 1 and fields of version 2")
	case s.PodOrigin != "" && s.PodOrigin != origin.Launched && s.PodOrigin != origin.Adopted && s.PodOrigin != origin.External:
		problem = fmt.Errorf("podOrigin %.40q is unknown", s.PodOrigin)
	default:
		size := int(s.Members)
		problem = errors.Join(checkTimes(s.Since, s.NotBefore, s.CreateRefusedSince, s.LaunchDeadline, s.DeadlineStart),
			statusformat.CheckID(s.Incarnation), statusformat.CheckID(s.Submission), replacements.Check(s.Replacements, size),
			memberset.Check(string(s.Created), size), memberset.Check(string(s.Finished), size), memberset.Check(string(s.GateLifted), size))
	}
	if problem != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, problem)
	}
	return nil
}

// checkTimes refuses what RFC 3339 cannot hold.
func checkTimes(times ...metav1.Time) error {
	for _, t := range times {
		if year := t.UTC().Year(); year < 0 || year > 9999 {
			return fmt.Errorf("a time is in the year %d", year)
		}
	}
	return nil
}
