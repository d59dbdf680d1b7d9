package podstate

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A terminating pod does not show whether a container exited before its deletion
// began: the timestamps come from two clocks, and the kubelet's final delete
// overwrites one. A watcher does see the order. It keeps that in annotations on its
// own copy of the pod, so that the order goes wherever the pod is passed.
const (
	exitedFirstKey   = "podsteward.dev/seen-exited-before-deletion"
	deletedFirstKey  = "podsteward.dev/seen-running-after-deletion"
	deletionBeganKey = "podsteward.dev/seen-deletion-began"
)

// Nor does a pod show when another system lifted its scheduling gate. The time of
// the scheduler's first refusal stands in for that, and each later one overwrites it.
const firstRefusalKey = "podsteward.dev/seen-first-unschedulable"

// Order is what was seen of a container's exit and its pod's deletion.
type Order int

// The orders.
const (
	OrderUnseen  Order = iota
	ExitedFirst        // seen exited in a pod that was not terminating
	DeletedFirst       // seen not exited in a pod that was terminating
)

// SeenOrder returns what [WithHistory] saw of the named container.
func SeenOrder(pod *corev1.Pod, container string) Order {
	switch {
	case pod.DeletionTimestamp == nil:
		return OrderUnseen
	case listed(pod.Annotations[deletedFirstKey], container):
		return DeletedFirst
	case listed(pod.Annotations[exitedFirstKey], container):
		return ExitedFirst
	}
	return OrderUnseen
}

// DeletionBegan returns when a terminating pod's deletion began, by the API
// server's clock, if [WithHistory] saw the pod within its grace period.
func DeletionBegan(pod *corev1.Pod) (began time.Time, seen bool) {
	if pod.DeletionTimestamp != nil {
		began = annotatedTime(pod, deletionBeganKey)
	}
	return began, !began.IsZero()
}

// FirstRefusal returns when [WithHistory] first saw a scheduler refuse a pod that
// may have been gated, or zero.
func FirstRefusal(pod *corev1.Pod) time.Time { return annotatedTime(pod, firstRefusalKey) }

// DropHistory removes from a pod that is to be created what was noted of another.
func DropHistory(pod *corev1.Pod) {
	for _, key := range []string{exitedFirstKey, deletedFirstKey, deletionBeganKey, firstRefusalKey, GateLiftedAnnotation, StoppedAnnotation} {
		delete(pod.Annotations, key)
	}
}

// WithHistory returns pod, or a shallow copy that carries what was seen of its
// deletion or its scheduling. previous is an earlier result for the same pod, or nil.
func WithHistory(previous, pod *corev1.Pod) *corev1.Pod {
	if previous != nil && previous.UID != pod.UID {
		previous = nil
	}
	switch {
	case pod.DeletionTimestamp != nil:
		return annotated(pod, deletionHistory(previous, pod))
	case pod.Spec.NodeName == "" && SchedulerRefusal(pod) != nil:
		return annotated(pod, schedulingHistory(previous, pod))
	default:
		return pod
	}
}

func schedulingHistory(previous, pod *corev1.Pod) map[string]string {
	first := FirstRefusal(pod)
	if previous != nil && !FirstRefusal(previous).IsZero() {
		first = FirstRefusal(previous)
	}
	if first.IsZero() && (pod.Generation > 1 || previous != nil && awaitsScheduler(previous)) {
		first = LastStatusWrite(pod)
	}
	if first.IsZero() {
		return nil
	}
	return map[string]string{firstRefusalKey: first.UTC().Format(time.RFC3339)}
}

func deletionHistory(previous, pod *corev1.Pod) map[string]string {
	seen := map[string]string{}
	for _, source := range []*corev1.Pod{pod, previous} {
		for _, key := range []string{exitedFirstKey, deletedFirstKey, deletionBeganKey} {
			if source != nil && source.DeletionTimestamp != nil && source.Annotations[key] != "" {
				seen[key] = source.Annotations[key]
			}
		}
	}
	if previous != nil && previous.DeletionTimestamp == nil {
		seen[exitedFirstKey] = containersWhere(previous, true)
	}
	if seen[deletedFirstKey] == "" && !Finished(pod) {
		seen[deletedFirstKey] = containersWhere(pod, false)
	}
	if grace := pod.DeletionGracePeriodSeconds; seen[deletionBeganKey] == "" && grace != nil && *grace > 0 {
		began := time.Unix(pod.DeletionTimestamp.Unix()-*grace, 0)
		seen[deletionBeganKey] = began.UTC().Format(time.RFC3339)
	}
	return seen
}

// annotated returns pod if it has all that was seen, and otherwise a shallow copy that does.
func annotated(pod *corev1.Pod, seen map[string]string) *corev1.Pod {
	maps.DeleteFunc(seen, func(key, value string) bool { return value == pod.Annotations[key] || value == "" })
	if len(seen) == 0 {
		return pod
	}
	clone := *pod
	clone.Annotations = make(map[string]string, len(pod.Annotations)+len(seen))
	maps.Copy(clone.Annotations, pod.Annotations)
	maps.Copy(clone.Annotations, seen)
	return &clone
}

// containersWhere joins the names of the containers that have exited for good, or of the others.
func containersWhere(pod *corev1.Pod, exited bool) string {
	var over []string
	for s, init := range Statuses(pod) {
		if exit := s.State.Terminated; exit != nil && !WillRestart(pod, s.Name, init, exit) {
			over = append(over, s.Name)
		}
	}
	return ContainerNames(pod, func(name string, _ bool) bool {
		return exited == (slices.Contains(over, name) || exited && Finished(pod))
	})
}
