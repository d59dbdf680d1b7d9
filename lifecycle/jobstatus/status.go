// Package jobstatus holds a job's stored status. It imports only apimachinery, so that a
// CRD's API package can have a [Status] field and stay light. Package lifecycle changes it.
package jobstatus

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/internal/memberset"
	"github.com/podsteward/podsteward/internal/origin"
)

// MaxMembers is the size of the largest job.
const MaxMembers = memberset.MaxMembers

// Status is all that a controller needs to carry on with a job after a restart.
// It can be a field of a custom resource's status. The zero value means "no
// record". Do not set its fields: use lifecycle.Transition, a Guard or a Steward.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Status struct {
	// Version is the version of the stored format.
	Version int32 `json:"version,omitempty"`
	// Incarnation tells a re-created job from an earlier one of the same name.
	Incarnation string `json:"incarnation,omitempty"`
	// Owner is the UID of Spec.Owner, and PreviousOwner that of the deleted job whose record this one replaced.
	Owner         types.UID `json:"owner,omitempty"`
	PreviousOwner types.UID `json:"previousOwner,omitempty"`
	// Run counts requests to run the job, from 1. Only a Resubmit event raises it.
	Run int32 `json:"run,omitempty"`
	// Attempt counts submissions, from 1 and across runs.
	Attempt int32 `json:"attempt,omitempty"`
	// FirstAttempt is the run's first. It is above Attempt while Submission is that of a run which has ended.
	FirstAttempt int32 `json:"firstAttempt,omitempty"`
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
	// Retryable says that another attempt may get past the failure of a Failing or Failed job.
	Retryable bool `json:"retryable,omitempty"`
	// Reported says that the outcome came from a report, and not from the pods.
	Reported bool `json:"reported,omitempty"`
	// RetryRequested says that a retryable failure, in Reason, was reported for a Pending
	// or Running job, which has yet to be restarted or failed for it.
	RetryRequested bool `json:"retryRequested,omitempty"`
	// Unsettled says that a Restarting job has yet to be charged its retry, as the cause may still change.
	Unsettled bool `json:"unsettled,omitempty"`
	// KeepsResults says that the submission after a Restarting one takes over the slices and groups that have ended.
	KeepsResults bool `json:"keepsResults,omitempty"`
	// Unstarted says that the submission was decided while it was Suspended, and so has had no pod.
	Unstarted bool `json:"unstarted,omitempty"`
	// OutcomeUndelivered says that a hook must still be given the run's outcome. It
	// is set from the start of the run.
	OutcomeUndelivered bool `json:"outcomeUndelivered,omitempty"`

	// Revision is the highest revision of the job's spec that was acted on.
	Revision int64 `json:"revision,omitempty"`
	// RestartKey is a hash of that revision's Spec.RestartKey, if it has one.
	RestartKey string `json:"restartKey,omitempty"`

	// Members is the number of members in this submission.
	Members int32 `json:"members,omitempty"`
	// Groups divides the members, in order, into groups joined by ";". Each is NAME=SIZE/SLICE,
	// with a "+" once the groups that it waits for have let it start, or a "!" once it has
	// succeeded. It is empty for a flat job. The sets below count through all groups; see Group.
	Groups string `json:"groups,omitempty"`
	// Created holds the members whose pod was created. A member gets no second pod
	// unless it is replaced.
	Created MemberSet `json:"created,omitempty"`
	// GateLifted holds the members whose pod has had the Steward's scheduling gate removed.
	GateLifted MemberSet `json:"gateLifted,omitempty"`
	// Finished holds the members that have ended. They are never judged again.
	Finished MemberSet `json:"finished,omitempty"`
	// Failed holds those of them whose slice has failed. In a flat job it holds those whose
	// failure was tolerated, and has room for 8 KiB.
	Failed MemberSet `json:"failed,omitempty"`
	// Replacements holds the replaced members, by history and joined by ";". Each is
	// "EPOCH/USER/INFRASTRUCTURE/KIND=MEMBERS", with the retries that a member has spent
	// and the kind of its last failure. "@" and a Unix time before the "=" end their
	// backoff. A member that waits for its new pod is not in Created. One whose slice has ended has no history.
	Replacements string `json:"replacements,omitempty"`
	// LastEpoch is the highest epoch that any member of the submission has had.
	LastEpoch int32 `json:"lastEpoch,omitempty"`

	// Retries counts the retries that this run has spent on restarts of the whole job.
	Retries Retries `json:"retries,omitempty,omitzero"`
	// Totals sums up the run's failures.
	Totals Totals `json:"totals,omitempty,omitzero"`
	// RecentFailures has the run's last few.
	RecentFailures FailureLog `json:"recentFailures,omitempty"`

	// Recoveries counts the attempts to recover from the present issue.
	Recoveries int32 `json:"recoveries,omitempty"`
	// NotBefore ends a wait: for a recovery while the job is active, the
	// backoff while it is Restarting, the hold while it is Failing.
	NotBefore metav1.Time `json:"notBefore,omitempty,omitzero"`
	// CreateRefusedSince is when the API server began to refuse this submission's creates.
	CreateRefusedSince metav1.Time `json:"createRefusedSince,omitempty,omitzero"`
	// DeadlineStart is when a run with a deadline began, plus the time that it was
	// suspended before. SuspendedAt is when its present suspension began.
	DeadlineStart metav1.Time `json:"deadlineStart,omitempty,omitzero"`
	SuspendedAt   metav1.Time `json:"suspendedAt,omitempty,omitzero"`

	// PodOrigin says where this submission's pods come from: "Launched", "Adopted" or
	// "External". It is empty if the Steward creates them.
	PodOrigin string `json:"podOrigin,omitempty"`
	// AdoptedAt is when the submission was adopted, from which every timer counts.
	AdoptedAt metav1.Time `json:"adoptedAt,omitempty,omitzero"`
	// LaunchDeadline is set before the submission is launched, which happens at
	// most once, or as it is adopted. Its members must have appeared by then.
	LaunchDeadline metav1.Time `json:"launchDeadline,omitempty,omitzero"`
	// LaunchToken lets the process that recorded the launch know its write, if the reply is lost.
	LaunchToken string `json:"launchToken,omitempty"`
	// LaunchDone says that the launch has returned, is no longer waited for, or is
	// not needed because the submission was adopted.
	LaunchDone bool `json:"launchDone,omitempty"`
}

// Retries counts retries by whose fault they were.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Retries struct {
	// User counts retries for the job's own faults.
	User int32 `json:"user,omitempty"`
	// Infrastructure counts retries for all other faults.
	Infrastructure int32 `json:"infrastructure,omitempty"`
}

// Totals sums up a run's failures.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Totals struct {
	// Failures counts those that were acted on or tolerated, and Restarts those that restarted the whole job.
	Failures int32 `json:"failures,omitempty"`
	Restarts int32 `json:"restarts,omitempty"`
	// Retries counts what restarts and replacements have cost together.
	Retries Retries `json:"retries,omitempty,omitzero"`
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
