package jobstatus

import "github.com/podsteward/podsteward/internal/origin"

// The values of Status.Reason that are neither the kind of a pod's issue nor the caller's own.
const (
	// A job restarts at no cost for these.
	ReasonSuspended   = "Suspended"
	ReasonSpecChanged = "SpecChanged"
	ReasonResubmitted = "Resubmitted"

	// It restarts or fails for these. Reported is the default for a report, a success too.
	ReasonLaunchFailed   = "LaunchFailed"
	ReasonLaunchTimedOut = "LaunchTimedOut"
	ReasonReported       = "Reported"

	// It ends for these. FailureRequested is the default for Spec.Fail, and Adopted is for a job that had ended by then.
	ReasonInvalidPod       = "InvalidPod"
	ReasonGroupFailed      = "GroupFailed"
	ReasonFailureRequested = "FailureRequested"
	ReasonAbortRequested   = "AbortRequested"
	ReasonAdopted          = "Adopted"
)

// The values of Status.PodOrigin, which is empty for pods that the Steward creates.
const (
	OriginLaunched = origin.Launched
	OriginAdopted  = origin.Adopted
	OriginExternal = origin.External
)
