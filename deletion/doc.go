// Package deletion deletes pods and waits until they are gone.
//
// # Limits
//
//   - Gone means that the API server no longer has the pod with that UID. After a forced deletion
//     its processes may still run; [Result.Forced] says when force was used.
//   - A job's pods are those whose labels name the job, now or when this Deleter or its cache saw
//     them. A pod that lost its labels before that, or is created after the last list, is not found.
//     The cache's own creates are waited for, but for one that lands more than its AssumeTTL late.
//     What was seen is kept in memory until the teardown is done or is idle for an hour.
//   - Finalizers are never removed, and there is no timeout but the context's.
//   - A pod whose termination grace period is 0 is deleted with a period of 1 second, so that it
//     stays until its kubelet confirms that it has stopped.
//   - Force compares the local clock with a deadline from the server's.
//   - client-go's fake clientset has no UIDs, grace periods or finalizers, so it cannot show a
//     reused name or a pod that lingers. Waits poll it, because its watches lose events.
//
// # Use
//
// A [Target] says what to delete: [Pods], a [Job] or a [Submission], the last two with their owners
// and other resources if wanted. [Deleter.Delete] blocks until the target is gone. [Deleter.Step]
// makes one pass, for a reconciler. [Deleter.Request] serves a caller that reads the pods
// itself. All return a [Result] that says what remains and why.
//
// Deletes run in parallel, each with a UID precondition, so a new pod under an old name is safe.
// A pod that is missing from a selector or a cache counts as gone only after a live read.
//
// A Deleter needs permission to get, list, watch and delete pods, and to list and delete each [Resource].
package deletion
