package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/kube/podstate"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/podcache"
)

const maxObjects = 1_000_000

// inventory holds as little of each pod and event as it takes to judge them, as
// protobuf: that is a fraction of the size, and free of pointers to collect.
type inventory struct {
	namespace string           // empty: all
	scheme    *grouping.Scheme // nil: detect per pod
	memory    memoryLimit

	objects   int
	pods      map[podKey]*entry
	events    map[podKey][]byte // each an EventList
	refusals  map[group]issues.Issue
	teardowns map[group]teardown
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

// group is a submission. Its scheme keeps apart the jobs of two systems that share a name.
type group struct {
	scheme     string // empty for what is in no job
	submission grouping.Submission
}

// entry is a pod and the submission that it belongs to.
type entry struct {
	podKey
	group
	packed   []byte
	follower bool
}

func newInventory() *inventory {
	return &inventory{
		memory: memoryLimit(debug.SetMemoryLimit(-1)), // only reads it
		pods:   map[podKey]*entry{}, events: map[podKey][]byte{}, refusals: map[group]issues.Issue{}, teardowns: map[group]teardown{},
	}
}

// addPod keeps the last of a pod that occurs twice.
func (inv *inventory) addPod(pod *corev1.Pod) error {
	if !inv.covers(pod.Namespace) {
		return nil
	}
	packed, err := pack(pod)
	if err != nil {
		return err
	}
	e := &entry{podKey: podKey{pod.Namespace, pod.Name, pod.UID}, group: inv.groupOf(pod), packed: packed, follower: podstate.IsFollower(pod)}
	inv.pods[e.podKey] = e
	return inv.count()
}

func (inv *inventory) groupOf(obj metav1.Object) group {
	var scheme grouping.Scheme
	if inv.scheme != nil {
		scheme = *inv.scheme
	} else if detected, ok := grouping.Detect(obj); ok {
		scheme = detected
	}
	if submission, ok := scheme.Read(obj); ok {
		return group{scheme.Name(), submission}
	}
	return group{}
}

// joinProjects puts the pods that name no project into the job of the same name
// that has one. Often only the first pod of a YuniKorn application names its queue.
func (inv *inventory) joinProjects() {
	withoutProject := func(g group) group {
		g.submission.Job.Project, g.submission.ID = "", ""
		return g
	}
	projects, ambiguous := map[group]string{}, map[group]bool{}
	for _, e := range inv.pods {
		if job, project := withoutProject(e.group), e.submission.Job.Project; project != "" {
			ambiguous[job] = ambiguous[job] || cmp.Or(projects[job], project) != project
			projects[job] = project
		}
	}
	for _, e := range inv.pods {
		if job := withoutProject(e.group); e.submission.Job.Project == "" && !ambiguous[job] {
			e.submission.Job.Project = projects[job]
		}
	}
}

func (inv *inventory) covers(namespace string) bool {
	return inv.namespace == "" || namespace == inv.namespace
}

func pack(pod *corev1.Pod) ([]byte, error) {
	trimmed, err := podcache.Trim(pod)
	slim, ok := trimmed.(*corev1.Pod)
	if !ok {
		return nil, fmt.Errorf("trim pod %s: %w", pod.Name, err)
	}
	slim.Labels, slim.OwnerReferences = nil, nil
	maps.DeleteFunc(slim.Annotations, func(key, _ string) bool {
		return key != podstate.GateLiftedAnnotation && key != podstate.DefaultContainerAnnotation
	})
	return slim.Marshal()
}

func (inv *inventory) addEvent(event corev1.Event) error {
	ref := &event.InvolvedObject
	ref.Namespace = cmp.Or(ref.Namespace, event.Namespace)
	if ref.Kind != "" && ref.Kind != "Pod" || ref.Namespace != "" && !inv.covers(ref.Namespace) {
		return nil
	}
	event.ObjectMeta = metav1.ObjectMeta{CreationTimestamp: event.CreationTimestamp}
	packed, err := (&corev1.EventList{Items: []corev1.Event{event}}).Marshal()
	if err != nil {
		return err
	}
	key := keyOf(ref.Namespace, ref.Name, ref.UID)
	inv.events[key] = append(inv.events[key], packed...) // protobuf lists join end to end
	return inv.count()
}

// unpack returns a pod and its events, once: a huge submission has no room for both forms.
func (inv *inventory) unpack(e *entry) (issues.Member, error) {
	if err := inv.memory.check(); err != nil {
		return issues.Member{}, err
	}
	var pod corev1.Pod
	var events corev1.EventList
	err := errors.Join(pod.Unmarshal(e.packed), events.Unmarshal(inv.events[keyOf(e.namespace, e.name, e.uid)]))
	e.packed = nil
	return issues.Member{Pod: &pod, Events: events.Items, Follower: e.follower}, err
}

func (inv *inventory) count() error {
	if inv.objects++; inv.objects > maxObjects {
		return fmt.Errorf("there are more than the limit of %d pods and events; take one namespace at a time", maxObjects)
	}
	return nil
}
