package plan

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/kube/teardown"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

// Input is all that a plan is made from.
type Input struct {
	members.Clock
	Call    Call
	Options *Options
	Spec    Spec
	// Status is zero if the record is a Placeholder.
	Status, Placeholder lifecycle.Status
	// Table has been reviewed by [Input.Rules] as of Now.
	Table *members.Table
	Notes *Notes
	Step  Step
	// Launch is this process's latest launch of the job.
	Launch Launch
}

// Call is the method of the Steward that the step is for.
type Call int

// The calls. Only Sync has a spec.
const (
	Sync Call = iota
	Finalize
	Release
	Observe
)

// Options is the data of podsteward.Options.
type Options struct {
	ObserveOnly                         bool
	Backoff, MaxBackoff, CreateDeadline time.Duration
	Retention, Hold                     time.Duration
	AssumeTTL, DeleteTTL                time.Duration
	RecoverAttempts                     int
	Teardown                            teardown.Policy

	// These say which hooks and other kinds the Steward has.
	HasEvents, HasRecover, HasEvidence, HasOutcome, HasResources bool
	// MergeWrites has progress wait a moment, to be written with what follows it.
	MergeWrites bool
}

// Spec is the data of podsteward.Spec.
type Spec struct {
	// Err says why the spec cannot be followed.
	Err       error
	PodOrigin string
	Members   int
	Revision  int64
	Budget    lifecycle.Retries
	Adopt     *Adoption
	Owner     types.UID
	// ChoosesID says that Step.ChosenID replaces the random submission ID.
	ChoosesID                                    bool
	Suspend, Abort, Rerun, TrackPods, GatedStart bool
	Deadline, LaunchTimeout, Backoff, Retention  time.Duration
}

// Adoption is podsteward.Adoption.
type Adoption struct {
	SubmissionID string
	State        lifecycle.State
	Since        time.Time
}

// Step is what holds for one call.
type Step struct {
	// Batch is the most calls of one kind in a plan.
	Batch int
	// NewID is a random ID and ChosenID the spec's, for a submission that may open next.
	NewID, ChosenID string
	// OutOfTime says that only a status write may still be planned.
	OutOfTime bool
	// Listed says that the step has listed the job's pods.
	Listed bool
	// Stopped has the kinds of work that failed, or ran their course, in this step.
	Stopped Work
	// Failure describes the first failure, for the status.
	Failure string
}

// Work is a set of kinds of call.
type Work uint32

// The kinds of work.
const (
	Listing Work = 1 << iota
	Getting
	FetchingEvents
	SavingEvidence
	Delivering
	Launching
	Creating
	Lifting
	Releasing
	StoppingInPlace
	Keeping
	Deleting
	DeletingObjects
	Announcing
	Recovering
	Writing
)

// Notes is what this process remembers of one state of one submission. A restart loses
// it, and then reads and hooks are repeated, and its waits begin again.
type Notes struct {
	List List
	// WaitingSince is when pods that must go began to be waited for.
	WaitingSince time.Time
	// Cleared says that a live list showed nothing in the way of the submission's first pod.
	Cleared bool
	Refusal Refusal
	// AskedAt is when the spec was last asked again for members that it holds back.
	// AskAt is when it should be next, if the last step left that out.
	AskedAt, AskAt time.Time
	Recovery       RecoveryAttempt
	// EventsAfter ends a pause in fetching events.
	EventsAfter   time.Time
	EventsFailure Failure
	// StaleSince is when Sync began to be given a lower revision than the recorded one.
	StaleSince time.Time
	// WrittenAt is the last status write that could have waited, and FailureWrittenAt
	// the last that told of a failure, unless one that told of none has followed.
	WrittenAt, FailureWrittenAt time.Time
	// UnrecordedSince is when this process came to know more than the status.
	UnrecordedSince time.Time
	// Delivered says that the outcome hook has succeeded.
	Delivered bool
	// Finalized says that Finalize has found nothing left, and nothing has turned up since.
	Finalized bool
}

// Failure is an unbroken run of failed calls. The zero value is none.
type Failure struct {
	Message   string
	Since, At time.Time
}

// List is the latest live list of the job.
type List struct {
	At time.Time
	// Fresh says that nothing has been done since, but the reads that complete it.
	Fresh bool
	// Objects are the job's, of the other kinds. ObjectsListed says that all kinds were
	// listed, and ObjectsFailure why they could not be.
	Objects        []Object
	ObjectsListed  bool
	ObjectsFailure string
}

// Object is one of the objects of podsteward.Options.Resources.
type Object struct {
	metav1.Object
	// Kind is the index of its resource.
	Kind       int
	Submission string
	// DeleteSent says that a delete has succeeded since the step that listed it began.
	DeleteSent bool
}

// Refusal is why the last batch of pods was not created. The zero value is none.
type Refusal struct {
	Message string
	// Pod names the pod that was refused.
	Pod string
	At  time.Time
	// Invalid says that trying again is pointless, and Quota that a quota is used up.
	Invalid, Quota bool
	// HopelessSince is when refusals began that no other pod's end can lift.
	HopelessSince time.Time
	// Announced is what the issue hook was told.
	Announced issues.Action
}

// RecoveryAttempt is the recovery that is being offered to a job's pods.
type RecoveryAttempt struct {
	Number int32
	// Tried says that the hook tried something for a pod, and TimedOut that it hung.
	Tried, TimedOut bool
}

// Launch is one call of the spec's launch function.
type Launch struct {
	Submission string
	// Running says that it has not returned. Otherwise Err is what it returned.
	Running bool
	Err     error
	// TimedOut says that its deadline had passed by then.
	TimedOut bool
}

// specErr says why the spec cannot be followed for the present status.
func (in *Input) specErr() error {
	spec, status := &in.Spec, &in.Status
	// An external job never restarts, so no revision changes its shape.
	sameSubmission := spec.Revision == status.Revision || spec.Revision > status.Revision && status.PodOrigin == origin.External
	switch {
	case spec.Err != nil || in.Call != Sync || !status.State.Active() || !sameSubmission:
		return spec.Err
	case status.PodOrigin == origin.External && (spec.PodOrigin != origin.External || spec.Members != int(status.Members)):
		return fmt.Errorf("%w: the job started as an external one of %d members, which cannot change", lifecycle.ErrInvalid, status.Members)
	case spec.Members != int(status.Members):
		return fmt.Errorf("%w: revision %d started with %d members and now has %d; raise the revision",
			lifecycle.ErrInvalid, spec.Revision, status.Members, spec.Members)
	case spec.PodOrigin != status.PodOrigin && status.PodOrigin != origin.Adopted:
		return fmt.Errorf("%w: the pods of revision %d now have another source (Pod, Launch or External); raise the revision", lifecycle.ErrInvalid, spec.Revision)
	}
	return nil
}

// hasCurrentSpec reports whether there is a spec to follow that is no older than the status.
func (in *Input) hasCurrentSpec() bool {
	return in.Call == Sync && in.specErr() == nil && in.Spec.Revision >= in.Status.Revision
}

// HasStaleSpec reports whether the spec is older than the status.
func (in *Input) HasStaleSpec() bool { return in.Call == Sync && in.Spec.Revision < in.Status.Revision }

// runsSpec reports whether the submission is active, and is what the spec asks for.
func (in *Input) runsSpec() bool {
	return in.Status.State.Active() && in.hasCurrentSpec() && in.Spec.Revision == in.Status.Revision && !in.Spec.Suspend
}

// Judges reports whether the pods' issues are of any consequence.
func (in *Input) Judges() bool {
	return in.Call == Observe || in.runsSpec() ||
		in.Status.PodOrigin == origin.External && in.Status.State == lifecycle.Failing && in.hasCurrentSpec()
}
