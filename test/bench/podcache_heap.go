package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/cache"

	"github.com/podsteward/podsteward/podcache"
)

func init() {
	register(row{id: "6", title: "Heap for 150,000 pods, informer included", measure: cacheHeap})
}

// cacheHeap needs one round, since the live heap does not drift.
func cacheHeap(ctx context.Context, _ *session) ([]finding, error) {
	plain, err := informerHeap(ctx, func(informer cache.SharedIndexInformer) (cache.InformerSynced, error) {
		return informer.HasSynced, informer.SetTransform(stripManagedFields)
	})
	if err != nil {
		return nil, err
	}
	ours, err := informerHeap(ctx, func(informer cache.SharedIndexInformer) (cache.InformerSynced, error) {
		c, err := podcache.New(fake.NewClientset().CoreV1(), podcache.Options{})
		if err != nil {
			return nil, err
		}
		return c.HasSynced, errors.Join(informer.SetTransform(podcache.Trim), c.Attach(informer))
	})
	if err != nil {
		return nil, err
	}
	return []finding{
		note("%.1f kB a pod with `podcache.Trim`", ours/1e3),
		note("%.2f× smaller than an informer that strips `managedFields`, at %.1f kB", plain/ours, plain/1e3),
	}, nil
}

func stripManagedFields(obj any) (any, error) {
	if pod, ok := obj.(*corev1.Pod); ok {
		pod.ManagedFields = nil
	}
	return obj, nil
}

// informerHeap returns the live bytes per pod once an informer, set up as a
// factory does it and then by prepare, has listed the fleet.
func informerHeap(ctx context.Context, prepare func(cache.SharedIndexInformer) (cache.InformerSynced, error)) (float64, error) {
	before := liveHeapBytes()
	source := &cache.ListWatch{
		ListFunc:  listFleet,
		WatchFunc: func(metav1.ListOptions) (watch.Interface, error) { return watch.NewFake(), nil },
	}
	informer := cache.NewSharedIndexInformer(cache.ToListWatcherWithWatchListSemantics(source, fake.NewClientset()),
		&corev1.Pod{}, 0, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
	synced, err := prepare(informer)
	if err != nil {
		return 0, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop(nil)
	if err := informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) { stop(err) }); err != nil {
		return 0, err
	}
	running.Go(func() { informer.RunWithContext(ctx) })
	if !cache.WaitForCacheSync(ctx.Done(), synced) {
		return 0, context.Cause(ctx)
	}
	if held := len(informer.GetStore().ListKeys()); held != fleetSize {
		return 0, fmt.Errorf("the informer holds %d pods, want %d", held, fleetSize)
	}
	return (liveHeapBytes() - before) / fleetSize, nil
}

func listFleet(metav1.ListOptions) (apiruntime.Object, error) {
	pods, err := wholeFleet()
	list := &corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "1"}, Items: make([]corev1.Pod, len(pods))}
	for i, pod := range pods {
		list.Items[i] = *pod
	}
	return list, err
}

func liveHeapBytes() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
