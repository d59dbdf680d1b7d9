// Package issues says what is wrong with a pod, and what to do about it.
//
// It sees only what it is given, which sets its limits:
//
//   - Kubernetes assigns no blame, and most of its reasons and messages are not
//     API. A wait that this package does not recognise ends in a retry.
//   - A timer runs from a timestamp in the pod or its events. Without one, the
//     pod is never overdue.
//   - Events are optional. Without them a missing volume looks like any other
//     slow start, and a container that exits 0 when it is killed for a failed
//     probe or postStart hook looks like a success.
//   - It cannot tell who deleted a pod. Do not ask about pods that you deleted,
//     other than to learn that they are stuck terminating.
//   - A deleted pod does not always show whether it finished first. Pods from
//     podcache carry the order that was seen. For others, an exit 0 within a
//     minute of the deletion may be taken for an interruption.
//
// [Classify] judges one pod. [Classifier.Judge] judges the pods of a submission
// together and picks one root cause, and a [Tally] keeps that verdict up to date
// one member at a time. None makes an API call, reads a clock or changes an
// argument. [New] adds rules and changes grace periods, and [NewEvidence] records
// what a pod showed before it is deleted. [AddEvents] fetches the events that matter.
package issues
