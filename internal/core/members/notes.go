package members

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/issues"
)

// Notes is what this process remembers of one state of one submission. A restart loses
// it, and then reads and hooks are repeated, and its waits begin again.
type Notes struct {
	List List
	// FirstSeen is when this process first planned for the state.
	FirstSeen time.Time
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
	Blocked                     BlockedWrite
	// UnrecordedSince is when this process came to know more than the status.
	UnrecordedSince time.Time
	// Delivered says that the outcome hook has succeeded.
	Delivered bool
	// Finalized says that Finalize has found nothing left, and nothing has turned up since.
	Finalized bool
}

// BlockedWrite is what this process last put in Blocked, At that time, and Since when it has put nothing else there.
type BlockedWrite struct {
	Message   string
	Since, At time.Time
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

// KeepAnnotation is podsteward.KeepAnnotation.
const KeepAnnotation = "podsteward.dev/keep"

// Refusal is why the last batch of pods was not created. The zero value is none.
type Refusal struct {
	Message string
	// Pod names the pod that was refused.
	Pod string
	At  time.Time
	// Revision is that of the spec which built the pod.
	Revision int64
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
