package main

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/podcache"
)

const maxObjects = 1_000_000

// inventory holds as little of each pod and event as it takes to judge them.
type inventory struct {
	namespace string           // empty: all
	scheme    *grouping.Scheme // nil: detect per pod

	objects int
	pods    map[podKey]*entry
	events  map[podKey][]corev1.Event
}

type podKey struct {
	namespace, name string
	uid             types.UID
}

// keyOf goes by UID, since names are reused. Files written by hand may have none.
func keyOf(namespace, name string, uid types.UID) podKey {
	if uid != "" {
		return podKey{uid: uid}
	}
	return podKey{namespace: namespace, name: name}
}

// entry is a pod and the submission that it belongs to.
type entry struct {
	pod        *corev1.Pod
	scheme     string // empty if the pod is in no job
	submission grouping.Submission
	follower   bool
}

func newInventory() *inventory {
	return &inventory{pods: map[podKey]*entry{}, events: map[podKey][]corev1.Event{}}
}

// addPod keeps the last of a pod that occurs twice.
func (inv *inventory) addPod(pod *corev1.Pod) error {
	if inv.namespace != "" && pod.Namespace != inv.namespace {
		return nil
	}
	slim, err := slimPod(pod)
	if err != nil {
		return err
	}
	// Spark's driver decides the result, and replaces executors as it sees fit.
	e := &entry{pod: slim, follower: pod.Labels["spark-role"] == "executor"}
	var scheme grouping.Scheme
	if inv.scheme != nil {
		scheme = *inv.scheme
	} else if detected, ok := grouping.Detect(pod); ok {
		scheme = detected
	}
	if submission, ok := scheme.Read(pod); ok {
		e.scheme, e.submission = scheme.Name(), submission
	}
	inv.pods[podKey{pod.Namespace, pod.Name, pod.UID}] = e
	return inv.count()
}

func slimPod(pod *corev1.Pod) (*corev1.Pod, error) {
	trimmed, err := podcache.Trim(pod)
	slim, ok := trimmed.(*corev1.Pod)
	if !ok {
		return nil, fmt.Errorf("trim pod %s: %w", pod.Name, err)
	}
	slim.Labels, slim.Annotations, slim.OwnerReferences = nil, nil, nil
	return slim, nil
}

func (inv *inventory) addEvent(event corev1.Event) error {
	ref := &event.InvolvedObject
	if ref.Kind != "" && ref.Kind != "Pod" {
		return nil
	}
	if ref.Namespace == "" {
		ref.Namespace = event.Namespace
	}
	event.ObjectMeta = metav1.ObjectMeta{CreationTimestamp: event.CreationTimestamp}
	key := keyOf(ref.Namespace, ref.Name, ref.UID)
	inv.events[key] = append(inv.events[key], event)
	return inv.count()
}

func (inv *inventory) eventsOf(pod *corev1.Pod) []corev1.Event {
	return inv.events[keyOf(pod.Namespace, pod.Name, pod.UID)]
}

func (inv *inventory) count() error {
	if inv.objects++; inv.objects > maxObjects {
		return fmt.Errorf("there are more than %d pods and events; take one namespace at a time", maxObjects)
	}
	return nil
}
