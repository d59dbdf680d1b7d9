package lifecycle

import (
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/internal/memberset"
)

// MaxMembers is the size of the largest job. Its record stays under 64 KiB.
const MaxMembers = 100_000

const formatVersion = 1

// Status is all that a controller needs to carry on with a job after a restart.
// It can be a field of a custom resource's status. The zero value means "no
// record". Change it only through Transition.
type Status struct {
	// Version is the version of the stored format.
	Version int32 `json:"version,omitempty"`
	// Incarnation tells a re-created job from an earlier one of the same name.
	Incarnation string `json:"incarnation,omitempty"`
	// Run counts requests to run the job, from 1. Only a Resubmit event raises it.
	Run int32 `json:"run,omitempty"`
	// Attempt counts submissions, from 1 and across runs.
	Attempt int32 `json:"attempt,omitempty"`
	// Submission is the random ID that this attempt's pods carry.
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
	// Created holds the members whose pod was created. They are never created again.
	Created MemberSet `json:"created,omitempty"`
	// Finished holds the members whose pod ended without an issue. They are never judged again.
	Finished MemberSet `json:"finished,omitempty"`

	// Retries counts the retries that this run has spent.
	Retries Retries `json:"retries,omitempty,omitzero"`
	// Recoveries counts the attempts to recover from the present issue.
	Recoveries int32 `json:"recoveries,omitempty"`
	// NotBefore ends a wait: for a recovery while the job is active, the
	// backoff while it is Restarting, the hold while it is Failing.
	NotBefore metav1.Time `json:"notBefore,omitempty,omitzero"`
	// CreateRefusedSince is when the API server began to refuse this submission's creates.
	CreateRefusedSince metav1.Time `json:"createRefusedSince,omitempty,omitzero"`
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

// validate refuses a record that no transition could have written.
func (s Status) validate() error {
	var problem error
	switch {
	case s == Status{}:
		return nil
	case s.Version > formatVersion:
		return fmt.Errorf("%w: it has version %d, and this program reads up to %d", ErrNewerFormat, s.Version, formatVersion)
	case s.Version < 1:
		problem = errors.New("it has no version")
	case s.State.rank() == 0:
		problem = fmt.Errorf("state %.40q is unknown", s.State)
	case s.Run < 1 || s.Attempt < 1:
		problem = fmt.Errorf("run %d and attempt %d must count from 1", s.Run, s.Attempt)
	case s.Members < 0 || s.Members > MaxMembers || s.Members == 0 && s.State.Active():
		problem = fmt.Errorf("it has %d members", s.Members)
	case s.Revision < 0 || s.Retries.User < 0 || s.Retries.Infrastructure < 0 || s.Recoveries < 0:
		problem = errors.New("a counter is negative")
	default:
		_, created := memberset.Parse(string(s.Created), int(s.Members))
		_, finished := memberset.Parse(string(s.Finished), int(s.Members))
		problem = errors.Join(checkID(s.Incarnation), checkID(s.Submission), created, finished)
	}
	if problem != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, problem)
	}
	return nil
}
