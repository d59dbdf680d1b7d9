// Package podsteward is the layer between a job and its pods, for people who
// write Kubernetes job controllers.
//
// It does not queue, admit or schedule jobs. It starts no informer, and the only
// goroutines that outlive a call are a launch and a callback that ignores its deadline.
// A create request that timed out can still take effect later. That pod is deleted
// as soon as it is seen, but unless [Spec].GatedStart is set it may have run by then.
// docs/guarantees.md has each promise and its limits.
//
// # Running jobs
//
// Package [github.com/podsteward/podsteward/controller] makes a whole controller from a function
// that returns a [Spec], and the module operator does so on controller-runtime.
//
// Without those, a controller is a pod informer, a workqueue and a [Steward]. [Steward.Attach]
// feeds the queue, and a worker calls [Steward.Sync] for each job that comes out
// of it. The [Spec] says where the pods come from: the Steward creates them, calls
// a launch function that does, or only watches pods from elsewhere.
//
// [Steward.Abort], [Steward.Resubmit], [Steward.Report] and [Steward.ReportRetryable]
// record a request that later calls to Sync carry out, and [Steward.Finalize] replaces
// Sync once the job's owner is being deleted. All that matters is kept in a
// [lifecycle.Store] and on the pods, so the process may die at any point, and a
// second replica does no harm.
//
// # Words
//
// A job belongs to a project. A run is one request to run it, with one outcome
// and its own retry budgets. A submission is one attempt at it, with an ID that its
// pods carry. A member is one numbered slot of a submission, and has one pod at a
// time. A pod is gone when the API server no longer has its UID; a pod that is
// missing from a cache may still exist. A job's record is its [lifecycle.Status] in
// the store, and a step is one call of Sync, Finalize or ReleaseOrphans.
//
// # The parts
//
// Each package also works alone.
//
//   - [github.com/podsteward/podsteward/grouping] reads and stamps a pod's project,
//     job and submission, and indexes objects by them.
//   - [github.com/podsteward/podsteward/podcache] knows which pods exist, including
//     those just created or deleted.
//   - [github.com/podsteward/podsteward/issues] says what is wrong with a pod, whose
//     fault it is, and what to do.
//   - [github.com/podsteward/podsteward/lifecycle] keeps a job's state moving forward only.
//   - [github.com/podsteward/podsteward/deletion] deletes pods and waits until they are gone.
//   - [github.com/podsteward/podsteward/parallel] runs bounded parallel work and
//     accounts for every item.
//   - [github.com/podsteward/podsteward/podtest] is an in-process cluster for
//     tests, with a kubelet and faults on demand.
package podsteward
