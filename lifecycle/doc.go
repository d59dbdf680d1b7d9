// Package lifecycle keeps a job's state moving forward only, however many
// writers race and however late their reports arrive.
//
// It never reads a pod. It guarantees that a decision, once recorded,
// stands; that pods are really gone before Aborted is reported is up to the
// caller, or to the podsteward package. It is only as safe as the Store's
// compare-and-swap, which package storetest checks.
//
//	Suspended → Pending → Running → Succeeding → Succeeded
//	                              → Failing    → Failed
//	                              → Aborting   → Aborted
//	                              → Restarting → Pending or Suspended, in a new submission
//
// There are three ways in:
//
//   - [Guard] applies an [Event] to the [Status] in a [Store], and judges it
//     again after every conflict.
//   - [Transition] is the same judgement as a pure function, for a controller
//     that writes its own status.
//   - [GuardOf] is the same loop for a controller with a state of its own, and
//     [Table] the forward-only check of its phases.
package lifecycle
