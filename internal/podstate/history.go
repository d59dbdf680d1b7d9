package podstate

import (
	"maps"
	"slices"
	"strings"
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

func listed(names, name string) bool {
	return names != "" && slices.Contains(strings.Split(names, ","), name)
}

// DeletionBegan returns when a terminating pod's deletion began, by the API
// server's clock, if [WithHistory] saw the pod within its grace period.
func DeletionBegan(pod *corev1.Pod) (began time.Time, seen bool) {
	text, ok := pod.Annotations[deletionBeganKey]
	if !ok || pod.DeletionTimestamp == nil {
		return time.Time{}, false
	}
	began, err := time.Parse(time.RFC3339, text)
	return began, err == nil
}

// WithHistory returns pod, or if it is terminating a shallow copy that carries the
// order seen so far. previous is an earlier result for the same pod, or nil.
func WithHistory(previous, pod *corev1.Pod) *corev1.Pod {
	if pod.DeletionTimestamp == nil {
		return pod
	}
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
	maps.DeleteFunc(seen, func(key, value string) bool { return value == pod.Annotations[key] || value == "" })
	if len(seen) == 0 {
		return pod
	}
	annotated := *pod
	annotated.Annotations = make(map[string]string, len(pod.Annotations)+len(seen))
	maps.Copy(annotated.Annotations, pod.Annotations)
	maps.Copy(annotated.Annotations, seen)
	return &annotated
}

// containersWhere joins the names of the containers that have exited for good, or of the others.
func containersWhere(pod *corev1.Pod, exited bool) string {
	var over []string
	for s, init := range Statuses(pod) {
		if exit := s.State.Terminated; exit != nil && !WillRestart(pod, s.Name, init, exit) {
			over = append(over, s.Name)
		}
	}
	var names []string
	for _, list := range [...][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range list {
			if name := list[i].Name; exited == (slices.Contains(over, name) || exited && Finished(pod)) {
				names = append(names, name)
			}
		}
	}
	return strings.Join(names, ",")
}
