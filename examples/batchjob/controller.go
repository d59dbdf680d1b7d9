package main

import (
	"context"
	"errors"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	batchlisters "k8s.io/client-go/listers/batch/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

const managedBy, jobLabel = "podsteward.dev/batchjob", "batchjob.podsteward.dev/job"

// scheme has labels of its own, so that no other controller's pod or record looks like that of a deleted Job.
var scheme = must(grouping.NewScheme(grouping.Layout{
	Project: []grouping.Source{grouping.Label("batchjob.podsteward.dev/uid")}, Job: []grouping.Source{grouping.Label(jobLabel)},
	Submission: []grouping.Source{grouping.Label("batchjob.podsteward.dev/submission")}, Member: []grouping.Source{grouping.Label(indexKey)},
}))

type controller struct {
	client  kubernetes.Interface
	jobs    batchlisters.JobLister
	store   *lifecycle.ConfigMapStore
	cached  lifecycle.CachedStore
	steward *podsteward.Steward
	queue   workqueue.TypedRateLimitingInterface[grouping.Job]
}

// serve runs the Jobs of every namespace until ctx ends.
func serve(ctx context.Context, client kubernetes.Interface) error {
	all := informers.NewSharedInformerFactory(client, 0)
	ours := informers.NewSharedInformerFactoryWithOptions(client, 0, informers.WithTweakListOptions(func(o *metav1.ListOptions) { o.LabelSelector = jobLabel }))
	jobs, records := all.Batch().V1().Jobs(), ours.Core().V1().ConfigMaps()
	c := &controller{client: client, jobs: jobs.Lister(), queue: workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[grouping.Job]())}
	c.store = must(lifecycle.NewConfigMapStore(client.CoreV1(), lifecycle.ConfigMapOptions{Scheme: scheme}))
	c.cached = c.store.WithCache(func(_ context.Context, key types.NamespacedName) (*corev1.ConfigMap, error) {
		return records.Lister().ConfigMaps(key.Namespace).Get(key.Name)
	})
	c.steward = must(podsteward.New(client.CoreV1(), c.cached, podsteward.Options{Scheme: scheme, Classifier: classifier}))
	handler := cache.ResourceEventHandlerFuncs{AddFunc: c.enqueue, UpdateFunc: func(old, obj any) { c.enqueue(old); c.enqueue(obj) }, DeleteFunc: c.enqueue}
	must(jobs.Informer().AddEventHandler(handler))
	must(records.Informer().AddEventHandler(handler))
	if err := c.steward.Attach(ours.Core().V1().Pods().Informer(), c.queue.Add); err != nil {
		return err
	}
	all.Start(ctx.Done())
	ours.Start(ctx.Done())
	cache.WaitForCacheSync(ctx.Done(), jobs.Informer().HasSynced, records.Informer().HasSynced, c.steward.HasSynced)
	context.AfterFunc(ctx, c.queue.ShutDown)
	var workers sync.WaitGroup
	for range 5 {
		workers.Go(func() { c.work(ctx) })
	}
	workers.Wait()
	return nil
}

func (c *controller) enqueue(obj any) {
	switch obj := obj.(type) {
	case cache.DeletedFinalStateUnknown:
		c.enqueue(obj.Obj)
	case *batchv1.Job:
		if ptr.Deref(obj.Spec.ManagedBy, "") == managedBy {
			c.queue.Add(grouping.JobOf(obj))
		}
	case *corev1.ConfigMap:
		if keys, ok := scheme.Read(obj); ok {
			c.queue.Add(keys.Job)
		}
	}
}

func (c *controller) work(ctx context.Context) {
	for key, done := c.queue.Get(); !done; key, done = c.queue.Get() {
		after, err := c.reconcile(ctx, key)
		if err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Could not sync a Job", "job", key)
			c.queue.AddRateLimited(key)
		} else {
			c.queue.Forget(key)
		}
		if after > 0 {
			c.queue.AddAfter(key, after)
		}
		c.queue.Done(key)
	}
}

func (c *controller) reconcile(ctx context.Context, key grouping.Job) (again time.Duration, err error) {
	job, err := c.jobs.Jobs(key.Namespace).Get(key.Name)
	if err != nil || grouping.JobOf(job) != key { // the informer may be behind
		job, err = c.client.BatchV1().Jobs(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	}
	switch {
	case err != nil && !apierrors.IsNotFound(err):
		return 0, err
	case err != nil, grouping.JobOf(job) != key, job.DeletionTimestamp != nil:
		// The garbage collector deletes or orphans the pods, as it was asked to.
		if err := c.store.Delete(ctx, key); err != nil {
			return 0, err
		}
		fallthrough
	case conditionOf(job, batchv1.JobComplete, batchv1.JobFailed) != nil:
		result, err := c.steward.ReleaseOrphans(ctx, key)
		return result.RequeueAfter, err
	}
	record, err := c.cached.GetCached(ctx, key)
	if err != nil {
		return 0, err
	}
	result, err := c.steward.Sync(ctx, key, specOf(job, record.Status, c.steward.Cache()))
	if result.Status.State == "" {
		return result.RequeueAfter, err
	}
	updated := job.DeepCopy()
	if setStatus(updated, result); !equality.Semantic.DeepEqual(updated.Status, job.Status) {
		// After a conflict, the informer brings the Job back.
		if _, failed := c.client.BatchV1().Jobs(job.Namespace).UpdateStatus(ctx, updated, metav1.UpdateOptions{}); !apierrors.IsConflict(failed) {
			err = errors.Join(err, failed)
		}
	}
	if left, limited := timeLeft(updated); limited && left > 0 {
		c.queue.AddAfter(key, left)
	}
	return result.RequeueAfter, err
}
