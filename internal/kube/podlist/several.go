package podlist

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/podsteward/podsteward/grouping"
)

// maxSelector keeps a request's URL within what proxies take.
const maxSelector = 4 << 10

// Jobs lists for the first job, and for as many of the others, in its namespace, as one selector can name.
// The result has an entry for each job that the list covers.
func Jobs(ctx context.Context, pods typedcorev1.PodsGetter, scheme grouping.Scheme, jobs []grouping.Job) (map[grouping.Job][]*corev1.Pod, error) {
	selector, err := Selector(scheme, grouping.Submission{Job: jobs[0]})
	if err != nil {
		return nil, err
	}
	found := map[grouping.Job][]*corev1.Pod{jobs[0]: nil}
	// Each label that names a key takes the values of all. That selects more than their pods, but misses none.
	values, size := equalities(selector), 0
	for _, job := range jobs[1:] {
		other, err := Selector(scheme, grouping.Submission{Job: job})
		if err != nil || size > maxSelector {
			continue
		}
		theirs := equalities(other)
		if !sets.KeySet(theirs).Equal(sets.KeySet(values)) {
			continue
		}
		for key, value := range theirs {
			for v := range value.Difference(values[key]) {
				values[key].Insert(v)
				size += len(v) + len("%2C")
			}
		}
		found[job] = nil
	}
	if len(found) > 1 {
		selector = labels.NewSelector()
		for key, set := range values {
			requirement, err := labels.NewRequirement(key, selection.In, sets.List(set))
			if err != nil {
				return nil, err
			}
			selector = selector.Add(*requirement)
		}
	}
	jobOf := func(pod *corev1.Pod) (grouping.Job, bool) {
		sub, keyed := scheme.Read(pod)
		_, covered := found[sub.Job]
		return sub.Job, keyed && covered
	}
	items, _, err := Matching(ctx, pods, jobs[0].Namespace, metav1.ListOptions{LabelSelector: selector.String()}, func(pod *corev1.Pod) bool {
		_, ok := jobOf(pod)
		return ok
	})
	if err != nil {
		return nil, err
	}
	for _, pod := range items {
		job, _ := jobOf(pod)
		found[job] = append(found[job], pod)
	}
	return found, nil
}

// UnboundOthers returns the pods that have no node, that the job's selector misses, and that keep accepts.
// The API server has an index of pods by node, so this does not go through the namespace.
func UnboundOthers(ctx context.Context, pods typedcorev1.PodsGetter, scheme grouping.Scheme, job grouping.Job, keep func(*corev1.Pod) bool) (found []*corev1.Pod, err error) {
	selector, err := Selector(scheme, grouping.Submission{Job: job})
	if err != nil {
		return nil, err
	}
	// A selector cannot say "or", so each label has a list. If they do not hold all the keys, one list has every unbound pod.
	var misses []string
	for key, value := range equalities(selector) {
		misses = append(misses, key+"!="+sets.List(value)[0])
	}
	if slices.Sort(misses); len(misses) < 1+min(len(job.Project), 1) {
		misses = []string{""}
	}
	for _, miss := range misses {
		items, _, err := Matching(ctx, pods, job.Namespace, metav1.ListOptions{LabelSelector: miss, FieldSelector: "spec.nodeName="}, keep)
		if err != nil {
			return nil, err
		}
		found = append(found, items...)
	}
	return found, nil
}

// equalities returns the value that the selector asks of each label, where it asks for one.
func equalities(selector labels.Selector) map[string]sets.Set[string] {
	values := map[string]sets.Set[string]{}
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		if value, exact := selector.RequiresExactMatch(r.Key()); exact {
			values[r.Key()] = sets.New(value)
		}
	}
	return values
}
