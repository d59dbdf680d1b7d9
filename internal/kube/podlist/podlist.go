// Package podlist lists pods from the API server, never from a cache, a page at a time.
package podlist

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/podsteward/podsteward/grouping"
)

const pageSize = 500

// Job returns the pods of every submission of job, and the resource version of the list.
func Job(ctx context.Context, pods typedcorev1.PodsGetter, scheme grouping.Scheme, job grouping.Job) (items []*corev1.Pod, resourceVersion string, err error) {
	selector, err := Selector(scheme, grouping.Submission{Job: job})
	if err != nil {
		return nil, "", err
	}
	return Matching(ctx, pods, job.Namespace, metav1.ListOptions{LabelSelector: selector.String()}, func(pod *corev1.Pod) bool {
		sub, ok := scheme.Read(pod)
		return ok && sub.Job == job
	})
}

// Selector returns the narrowest selector for sub, or for its whole job if it has no ID. It selects
// everything if the scheme keeps no key in a label, so what it lists must be filtered again.
func Selector(scheme grouping.Scheme, sub grouping.Submission) (labels.Selector, error) {
	if err := scheme.Validate(sub.Job); err != nil {
		return nil, err
	}
	selector, err := scheme.JobSelector(sub.Job)
	if sub.ID != "" {
		selector, err = scheme.SubmissionSelector(sub)
	}
	if errors.Is(err, grouping.ErrNoSelector) {
		return labels.Everything(), nil
	}
	return selector, err
}

// Matching returns the pods that opts selects and keep accepts, all as of the returned resource version.
//
// Unlike client-go's pager it filters each page as it arrives, so that a search of a large
// namespace holds one page in memory.
func Matching(ctx context.Context, pods typedcorev1.PodsGetter, namespace string, opts metav1.ListOptions, keep func(*corev1.Pod) bool) (items []*corev1.Pod, resourceVersion string, err error) {
	opts.Limit = pageSize
	for ctx.Err() == nil {
		page, err := pods.Pods(namespace).List(ctx, opts)
		if opts.Continue != "" && apierrors.IsResourceExpired(err) {
			// The snapshot was compacted. Paging again could lose the same race; one response cannot.
			items, opts.Continue, opts.Limit = nil, "", 0
			continue
		}
		if err != nil {
			return nil, "", fmt.Errorf("list pods in namespace %q: %w", namespace, err)
		}
		for i := range page.Items {
			if keep(&page.Items[i]) {
				pod := page.Items[i] // a copy, so that one pod does not pin its page
				items = append(items, &pod)
			}
		}
		if page.Continue == "" {
			return items, page.ResourceVersion, nil
		}
		opts.Continue = page.Continue
	}
	return nil, "", fmt.Errorf("list pods in namespace %q: %w", namespace, ctx.Err())
}
