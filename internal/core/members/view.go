package members

import (
	"math"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/internal/kube/teardown"
	"github.com/podsteward/podsteward/internal/layout"
	"github.com/podsteward/podsteward/lifecycle"
)

// View is all that the next move for a job is chosen from.
type View struct {
	Clock
	Call    Call
	Options *Options
	Spec    Spec
	// Status is zero if the record is a Placeholder, or a Predecessor: that of a deleted job of the same name.
	Status, Placeholder, Predecessor lifecycle.Status
	// Outdated says that the stored record is in an earlier version than Status.
	Outdated bool
	// Table has been reviewed as of Now.
	Table *Table
	Notes *Notes
	Step  Step
	// Launch is this process's latest launch of the job. Claim is the token of one that it has tried to record, and has not begun.
	Launch Launch
	Claim  string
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
	// DefaultBackoff says that the caller has not set Backoff.
	DefaultBackoff                      bool
	ObserveOnly                         bool
	Backoff, MaxBackoff, CreateDeadline time.Duration
	Retention, FailedRetention, Hold    time.Duration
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
	// Groups is nil for a flat job. Those that wait for no other have started.
	Groups   layout.Layout
	Revision int64
	// RestartKey is a hash of the spec's, with the size and the origin. It is empty if the spec has none.
	RestartKey string
	Adopt      *Adoption
	Fail       *lifecycle.Cause
	Owner      types.UID
	// ChoosesID says that Step.ChosenID replaces the random submission ID.
	ChoosesID                                                    bool
	Suspend, Abort, Rerun, TrackPods, GatedStart                 bool
	Deadline, LaunchTimeout, Backoff, Retention, FailedRetention time.Duration
}

// Forever is podsteward.Forever.
const Forever = math.MaxInt64

// Adoption is podsteward.Adoption.
type Adoption struct {
	SubmissionID string
	State        lifecycle.State
	Since        time.Time
	Spent        lifecycle.Retries
}

// Step is what holds for one call.
type Step struct {
	// Batch is the most calls of one kind in a plan.
	Batch int
	// NewID is a random ID and ChosenID the spec's, for a submission that may open next. Token is for a launch.
	NewID, ChosenID, Token string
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

// Layout returns the status's groups, which it parses only if the table has yet to follow them.
func (v *View) Layout() layout.Layout {
	if t := v.Table; t.status.Groups == v.Status.Groups && t.status.Members == v.Status.Members {
		return t.layout
	}
	return layout.Read(v.Status.Groups, v.Status.Members)
}
