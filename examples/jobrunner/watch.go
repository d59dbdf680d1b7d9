package main

import (
	"context"
	"errors"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/podsteward/podsteward/grouping"
)

// watch wakes the job when its ConfigMap changes, which is how another process's -abort arrives.
func (r *runner) watch(ctx context.Context, changed func(grouping.Job)) error {
	configMaps, err := newInformer(r.client, r.client.CoreV1().ConfigMaps(r.job.Namespace), r.job)
	if err != nil {
		return err
	}
	seen := func(obj any) {
		if cm, ok := obj.(*corev1.ConfigMap); ok && supersedes(cm, r.owner.Load()) {
			r.owner.Store(cm)
		}
		changed(r.job)
	}
	_, err = configMaps.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: seen, UpdateFunc: func(_, obj any) { seen(obj) }, DeleteFunc: seen})
	if err = errors.Join(err, configMaps.start(r.lifetime, r.end)); err != nil {
		return err
	}
	// An informer has synced after its list. Waiting for its watch too finds a missing right before the job starts.
	if !cache.WaitForCacheSync(ctx.Done(), configMaps.HasSynced, configMaps.watching.Load, r.pods.watching.Load) {
		return ctx.Err()
	}
	changed(r.job)
	return nil
}

// informer follows the objects of one kind that have the job's labels.
type informer struct {
	cache.SharedIndexInformer
	watching atomic.Bool
}

// newInformer reports a denial only once it has lasted: see retryDenied.
func newInformer[List runtime.Object](server kubernetes.Interface, client interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}, job grouping.Job) (*informer, error) {
	selector, err := grouping.Scheme{}.JobSelector(job)
	i := &informer{}
	i.SharedIndexInformer = cache.NewSharedIndexInformer(cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			opts.LabelSelector = selector.String()
			return retryDenied(ctx, func() (List, error) { return client.List(ctx, opts) })
		},
		WatchFuncWithContext: func(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
			opts.LabelSelector = selector.String()
			watcher, err := retryDenied(ctx, func() (watch.Interface, error) { return client.Watch(ctx, opts) })
			i.watching.CompareAndSwap(false, err == nil)
			return watcher, err
		},
	}, server), nil, 0, nil)
	return i, err
}

// start has a 403 end the run, which an informer would retry for ever.
func (i *informer) start(ctx context.Context, fail context.CancelCauseFunc) error {
	err := i.SetWatchErrorHandler(func(_ *cache.Reflector, err error) {
		if permanent(err) {
			fail(err)
		}
	})
	go i.RunWithContext(ctx)
	return err
}
