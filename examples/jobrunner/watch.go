package main

import (
	"context"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/podsteward/podsteward/grouping"
)

// watch enqueues the job when its pods change, and when its ConfigMap does, which
// is how another process's -abort arrives.
func (c *controller) watch(ctx context.Context, enqueue func(grouping.Job), fail context.CancelCauseFunc) (cache.InformerSynced, error) {
	selector, err := grouping.Scheme{}.JobSelector(c.job)
	if err != nil {
		return nil, err
	}
	informerOf := func(source *cache.ListWatch, kind runtime.Object) cache.SharedIndexInformer {
		return cache.NewSharedIndexInformer(cache.ToListWatcherWithWatchListSemantics(source, c.client), kind, 0, nil)
	}
	// An informer has synced after its list. Waiting for its watch too finds a missing right before the job starts.
	var watchesPods, watchesConfigMaps atomic.Bool
	pods := informerOf(listWatch(c.client.CoreV1().Pods(c.job.Namespace), selector, &watchesPods), &corev1.Pod{})
	configMaps := informerOf(listWatch(c.client.CoreV1().ConfigMaps(c.job.Namespace), selector, &watchesConfigMaps), &corev1.ConfigMap{})

	if err := c.steward.Attach(pods, enqueue); err != nil {
		return nil, err
	}
	changed := func(obj any) {
		if cm, ok := obj.(*corev1.ConfigMap); ok && supersedes(cm, c.owner.Load()) {
			c.owner.Store(cm)
		}
		enqueue(c.job)
	}
	if _, err := configMaps.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: changed, UpdateFunc: func(_, obj any) { changed(obj) }, DeleteFunc: changed,
	}); err != nil {
		return nil, err
	}
	for _, informer := range []cache.SharedIndexInformer{pods, configMaps} {
		// An informer retries a 403 for ever.
		if err := informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) {
			if permanent(err) {
				fail(err)
			}
		}); err != nil {
			return nil, err
		}
		go informer.RunWithContext(ctx)
	}
	return func() bool {
		return c.steward.HasSynced() && configMaps.HasSynced() && watchesPods.Load() && watchesConfigMaps.Load()
	}, nil
}

type listerWatcher[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// listWatch reports a denial only once it has lasted: see retryDenied.
func listWatch[List runtime.Object](client listerWatcher[List], selector labels.Selector, watching *atomic.Bool) *cache.ListWatch {
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			opts.LabelSelector = selector.String()
			return retryDenied(ctx, func() (List, error) { return client.List(ctx, opts) })
		},
		WatchFuncWithContext: func(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
			opts.LabelSelector = selector.String()
			watcher, err := retryDenied(ctx, func() (watch.Interface, error) { return client.Watch(ctx, opts) })
			watching.CompareAndSwap(false, err == nil)
			return watcher, err
		},
	}
}
