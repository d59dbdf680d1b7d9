// Package controller is a controller of many jobs that share one spec, for tests
// and benchmarks.
package controller

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podcache"
)

// Config says what to run.
type Config struct {
	Client  kubernetes.Interface
	Jobs    []grouping.Job
	Members int
	Pod     *corev1.Pod
	Workers int
	// Wake, if set, receives jobs whose status another process has changed.
	Wake <-chan grouping.Job
	// Synced is given the status after each step that had no error.
	Synced func(grouping.Job, lifecycle.Status)
}

// Run runs the jobs, with their status in ConfigMaps, until ctx ends. No
// goroutine outlives it.
func Run(ctx context.Context, config Config) error {
	store, err := lifecycle.NewConfigMapStore(config.Client.CoreV1(), lifecycle.ConfigMapOptions{})
	if err != nil {
		return err
	}
	steward, err := podsteward.New(config.Client.CoreV1(), store, podsteward.Options{})
	if err != nil {
		return err
	}
	var wg sync.WaitGroup
	defer wg.Wait()
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[grouping.Job](50*time.Millisecond, 2*time.Second))
	defer queue.ShutDown()

	pods := coreinformers.NewPodInformer(config.Client, "", 0, nil)
	if err := pods.SetTransform(podcache.Trim); err != nil {
		return err
	}
	if err := steward.Attach(pods, queue.Add); err != nil {
		return err
	}
	wg.Go(func() { pods.RunWithContext(ctx) })
	cache.WaitForCacheSync(ctx.Done(), steward.HasSynced)

	spec := podsteward.Spec{Members: config.Members, Pod: func(context.Context, podsteward.Member) (*corev1.Pod, error) { return config.Pod, nil }}
	for _, job := range config.Jobs {
		queue.Add(job)
	}
	for range config.Workers {
		wg.Go(func() {
			for job, shutDown := queue.Get(); !shutDown; job, shutDown = queue.Get() {
				if result, err := steward.Sync(ctx, job, spec); err != nil {
					queue.AddRateLimited(job)
				} else {
					queue.Forget(job)
					config.Synced(job, result.Status)
					if result.RequeueAfter > 0 {
						queue.AddAfter(job, result.RequeueAfter)
					}
				}
				queue.Done(job)
			}
		})
	}
	for {
		select {
		case job := <-config.Wake:
			queue.Add(job)
		case <-ctx.Done():
			return nil
		}
	}
}
