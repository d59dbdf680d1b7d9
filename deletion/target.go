package deletion

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/kube/podlist"
	"github.com/podsteward/podsteward/internal/nilcheck"
)

// A Fence stops a slow caller from deleting what a faster one has since created. It is called after
// each list that finds something, before that list's deletes, and should read the job's state
// live to see whether the teardown is still wanted.
//
// Objects for which spare returns true are neither deleted nor waited for; a nil spare spares none.
// After an error nothing is deleted. A wait then ends with that error, unless it is an API or
// network error that may be transient.
type Fence func(ctx context.Context) (spare func(metav1.Object) bool, err error)

type targetKind int

const (
	podSet targetKind = iota + 1
	wholeJob
	oneSubmission
)

// A Target says what to delete. Make one with [Pods], [Job] or [Submission].
type Target struct {
	kind           targetKind
	pods           []*corev1.Pod
	sub            grouping.Submission // no ID for a whole job
	fence          Fence
	owners, others []Resource
	progress       func(Result)
}

// Pods targets exactly these pods, which may come from a cache. A pod without a UID stands for
// whichever pod has its name when the call begins.
//
// They are read with one list, narrowed by the labels that they all share. Pods of several
// namespaces need permission to list and watch across namespaces.
func Pods(pods ...*corev1.Pod) Target {
	return Target{kind: podSet, pods: slices.Clone(pods)}
}

// Job targets the pods of every submission of job, including those that appear during the wait.
// The fence may be nil only if nothing can start the job again meanwhile.
func Job(job grouping.Job, fence Fence) Target {
	return Target{kind: wholeJob, sub: grouping.Submission{Job: job}, fence: fence}
}

// Submission targets the pods of sub, including those that appear during the wait.
// The fence may be nil.
func Submission(sub grouping.Submission, fence Fence) Target {
	return Target{kind: oneSubmission, sub: sub, fence: fence}
}

// WithOwners adds the objects of these kinds that belong to the job or submission, and the pods
// that they directly own, labelled or not. Finding those takes a list of the namespace's pods.
//
// Owners are deleted in the order given, and no pod is deleted until all of them are terminating or
// gone. A controller that has yet to notice can still create a pod after the teardown is done; the
// garbage collector removes it.
func (t Target) WithOwners(kinds ...Resource) Target {
	t.owners = slices.Concat(t.owners, kinds)
	return t
}

// WithResources adds the objects of these kinds that belong to the job or submission. They are
// deleted last, so that pods keep their Services while they shut down. The object that holds the
// job's status in one of package lifecycle's stores is left out.
func (t Target) WithResources(kinds ...Resource) Target {
	t.others = slices.Concat(t.others, kinds)
	return t
}

// WithProgress has [Deleter.Delete] call fn, on the caller's goroutine, as the result's text changes.
// Among many pods, a change may wait up to a second for others.
func (t Target) WithProgress(fn func(Result)) Target {
	t.progress = fn
	return t
}

func (t Target) describe() string {
	switch t.kind {
	case wholeJob:
		return "job " + t.sub.Job.String()
	case oneSubmission:
		return fmt.Sprintf("submission %q of job %s", t.sub.ID, t.sub.Job)
	}
	return fmt.Sprintf("%d pods", len(t.pods))
}

// A scope is where on the server a target's pods are looked for.
type scope struct {
	namespace string
	labels    labels.Selector
	fields    string
}

func (s scope) listOptions() metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: s.labels.String(), FieldSelector: s.fields}
}

// request names a call about the whole scope.
func (s scope) request(verb string, kind int) request {
	return request{verb: verb, scope: s.namespace + " " + s.labels.String() + " " + s.fields, object: objectID{kind: kind}}
}

// widened returns a scope that no change of labels can take a pod out of.
func (s scope) widened() scope {
	s.labels = labels.Everything()
	return s
}

// scope validates the target.
func (t Target) scope(scheme grouping.Scheme) (scope, error) {
	kinds := t.kinds()
	switch {
	case t.kind == 0:
		return scope{}, errors.New("deletion: the target is empty; make one with Pods, Job or Submission")
	case t.kind == podSet && len(kinds) > 0:
		return scope{}, errors.New("deletion: owners and resources need a Job or Submission target")
	case t.kind == podSet:
		return scopeOf(t.pods)
	case t.kind == oneSubmission && t.sub.ID == "":
		return scope{}, fmt.Errorf("deletion: the submission of job %s has no ID: %w", t.sub.Job, grouping.ErrInvalid)
	}
	for _, kind := range kinds {
		if nilcheck.IsNil(kind) {
			return scope{}, errors.New("deletion: a resource is nil")
		}
		if client, ok := kind.(*clientResource); ok && client.invalid != nil {
			return scope{}, client.invalid
		}
	}
	selector, err := podlist.Selector(scheme, t.sub)
	if err != nil {
		return scope{}, fmt.Errorf("deletion: %w", err)
	}
	return scope{namespace: t.sub.Job.Namespace, labels: selector}, nil
}

// scopeOf returns the narrowest scope that has all of pods.
func scopeOf(pods []*corev1.Pod) (scope, error) {
	if err := checkPods(pods); err != nil || len(pods) == 0 {
		return scope{}.widened(), err
	}
	s := scope{namespace: pods[0].Namespace}.widened()
	if len(pods) == 1 {
		s.fields = fields.OneTermEqualSelector(metav1.ObjectNameField, pods[0].Name).String()
		return s, nil
	}
	shared := maps.Clone(pods[0].Labels)
	for _, pod := range pods[1:] {
		if pod.Namespace != s.namespace {
			s.namespace = metav1.NamespaceAll
		}
		maps.DeleteFunc(shared, func(key, value string) bool {
			other, ok := pod.Labels[key]
			return !ok || other != value
		})
	}
	if selector, err := labels.ValidatedSelectorFromSet(shared); err == nil {
		s.labels = selector
	}
	return s, nil
}
