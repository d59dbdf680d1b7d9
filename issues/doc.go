// Package issues says what is wrong with a pod, and what to do about it.
//
// It sees only what it is given, which sets its limits:
//
//   - Kubernetes assigns no blame, and most of its reasons and messages are not
//     API. What this package does not recognise gets a bounded wait.
//   - A timer runs from a timestamp in the pod or its events. Without one, the
//     pod is never overdue.
//   - Events are optional. Without them a missing volume looks like any other
//     slow start.
//   - It cannot tell who deleted a pod. Do not ask about pods that you deleted,
//     other than to learn that they are stuck terminating.
//   - The kubelet's final delete erases the time at which a deletion began. In
//     that last state alone, a pod that exited 0 on SIGTERM looks like a success.
//
// [Classify] judges one pod. [Classifier.Judge] judges the pods of a submission
// together and picks one root cause. Both are pure: they make no call, read no
// clock and change no argument. [New] adds rules and changes grace periods, and
// [NewEvidence] records what a pod showed before it is deleted.
package issues
