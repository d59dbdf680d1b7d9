package controller

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/podcache"
)

type listerWatcher[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func listWatch[List runtime.Object](client listerWatcher[List], selector string) *cache.ListWatch {
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			opts.LabelSelector = selector
			return client.List(ctx, opts)
		},
		WatchFuncWithContext: func(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
			opts.LabelSelector = selector
			return client.Watch(ctx, opts)
		},
	}
}

// runInformer runs one until ctx ends. client tells whether the server is a fake, which streams no list.
func runInformer(ctx context.Context, source *cache.ListWatch, client kubernetes.Interface, transform cache.TransformFunc) cache.SharedIndexInformer {
	informer := cache.NewSharedIndexInformer(cache.ToListWatcherWithWatchListSemantics(source, client), nil, 0, nil)
	_ = informer.SetTransform(transform) // it fails only once the informer runs
	go informer.RunWithContext(ctx)
	return informer
}

// follow has seen called for each change, and returns once it has had the informer's first list.
func follow[T metav1.Object](ctx context.Context, informer podcache.Informer, seen func(obj T, exists bool)) error {
	visit := func(obj any, exists bool) {
		if missed, ok := obj.(cache.DeletedFinalStateUnknown); ok {
			obj = missed.Obj
		}
		if obj, ok := obj.(T); ok {
			seen(obj, exists)
		}
	}
	handler, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(obj any) { visit(obj, true) },
		UpdateFunc: func(old, obj any) {
			if before, ok := old.(T); ok && before.GetUID() != obj.(T).GetUID() { // a new list hides the deletion
				seen(before, false)
			}
			visit(obj, true)
		},
		DeleteFunc: func(obj any) { visit(obj, false) },
	})
	if err == nil && !cache.WaitForCacheSync(ctx.Done(), handler.HasSynced) {
		return ctx.Err()
	}
	return err
}

// podSelector returns a label that every pod has which the scheme can read, or "" if there is none.
func podSelector(scheme grouping.Scheme) string {
	layout, job := scheme.Layout(), grouping.Job{Namespace: "any", Name: "any"}
	if len(layout.Project) > 0 {
		job.Project = "any"
	}
	selector, err := scheme.JobSelector(job)
	if err != nil {
		return ""
	}
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		only := []grouping.Source{grouping.Label(r.Key())}
		if slices.Equal(layout.Job, only) || slices.Equal(layout.Project, only) && !layout.ProjectOptional {
			return r.Key()
		}
	}
	return ""
}

// trimOthers keeps the jobs' pods whole, for the spec's functions and the hooks.
func trimOthers(scheme grouping.Scheme) cache.TransformFunc {
	return func(obj any) (any, error) {
		if pod, ok := obj.(*corev1.Pod); ok {
			if _, keyed := scheme.Read(pod); keyed {
				return pod, nil
			}
		}
		return podcache.Trim(obj)
	}
}
