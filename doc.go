// Package podsteward is the layer between a job and its pods, for people who
// write Kubernetes job controllers.
//
// It does not queue, admit or schedule jobs, and never replaces one pod of a
// running job: a fault restarts the whole submission. It starts no informer, and
// no goroutine outlives a call but that of a hook which ignores its deadline. A
// create that got no answer can still land late; such a stray is deleted on
// sight. docs/guarantees.md has each promise and its limits.
//
// # Running jobs
//
// A controller is a pod informer, a workqueue and a [Steward]. [Steward.Attach]
// feeds the queue, and a worker calls [Steward.Sync] for each job that comes out
// of it. [Steward.Abort], [Steward.Resubmit] and [Steward.Report] record an
// intent that later calls to Sync carry out, and [Steward.Finalize] replaces
// Sync once the job's owner is being deleted. All that matters is kept in a
// [lifecycle.Store] and on the pods, so the process may die at any point, and a
// second replica does no harm.
//
// # Words
//
// A job belongs to a project. A run is one request to run it, with one outcome
// and its own retry budgets. A submission is one try at it, with a random ID; its
// ordinal is the attempt. A member is one numbered slot of a submission, and gets
// one pod. A pod is gone when the API server no longer has its UID; missing from
// a cache is not gone.
//
// # The parts
//
// Data goes one way: informer → podcache → issues → lifecycle → deletion or
// creation. Each package also works alone.
//
//   - [grouping] reads and stamps a pod's project, job and submission, and
//     indexes objects by them.
//   - [podcache] knows which pods exist, including those just created or deleted.
//   - [issues] says what is wrong with a pod, whose fault it is, and what to do.
//   - [lifecycle] keeps a job's state moving forward only.
//   - [deletion] deletes pods and waits until they are gone.
//   - [parallel] runs bounded parallel work and accounts for every item.
//   - [github.com/podsteward/podsteward/podtest] is an in-process cluster for
//     tests, with a kubelet and faults on demand.
package podsteward
