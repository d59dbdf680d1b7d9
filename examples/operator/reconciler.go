package main

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/examples/operator/api/v1alpha1"
	"github.com/podsteward/podsteward/grouping"
)

const finalizer = "example.podsteward.dev/teardown"

type reconciler struct {
	client  client.Client
	steward *podsteward.Steward
}

func (r *reconciler) setUp(ctx context.Context, mgr ctrl.Manager) error {
	pods, err := mgr.GetCache().GetInformer(ctx, &corev1.Pod{})
	if err != nil {
		return err
	}
	// Not Owns(&Pod{}): that could wake Reconcile before the Steward has the change.
	podChanges := source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
		err := r.steward.Attach(pods, func(job grouping.Job) {
			queue.Add(ctrl.Request{NamespacedName: client.ObjectKey{Namespace: job.Namespace, Name: job.Name}})
		})
		if err == nil && !toolscache.WaitForCacheSync(ctx.Done(), r.steward.HasSynced) {
			return ctx.Err()
		}
		return err
	})
	// A status write wakes Reconcile once more, and that step writes nothing.
	return ctrl.NewControllerManagedBy(mgr).For(&v1alpha1.GangJob{}).WatchesRawSource(podChanges).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: 8,
			// An error discards RequeueAfter, so the backoff bounds how late a deadline is seen.
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](50*time.Millisecond, 30*time.Second),
		}).Complete(r)
}

// +kubebuilder:rbac:groups=example.podsteward.dev,resources=gangjobs,verbs=list;watch;patch
// +kubebuilder:rbac:groups=example.podsteward.dev,resources=gangjobs/finalizers,verbs=update

// Reconcile takes one step. The cached GangJob may be stale: the Steward reads
// the status live, and acts on no older generation and no other UID.
func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	gang := &v1alpha1.GangJob{}
	if err := r.client.Get(ctx, req.NamespacedName, gang); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	result, err := r.step(ctx, gang)
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		// The cache is behind, which is no failure.
		ctrl.LoggerFrom(ctx).V(1).Info("Trying again", "err", err)
		return ctrl.Result{RequeueAfter: time.Second}, nil
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: result.RequeueAfter}, nil
}

func (r *reconciler) step(ctx context.Context, gang *v1alpha1.GangJob) (podsteward.Result, error) {
	if gang.DeletionTimestamp != nil {
		result, err := r.steward.Finalize(ctx, grouping.JobOf(gang))
		if err == nil && result.Finalized {
			err = r.editFinalizer(ctx, gang, controllerutil.RemoveFinalizer)
		}
		return result, err
	}
	if err := r.editFinalizer(ctx, gang, controllerutil.AddFinalizer); err != nil {
		return podsteward.Result{}, err
	}
	return r.steward.Sync(ctx, grouping.JobOf(gang), specOf(gang, r.client))
}

// editFinalizer patches, since an update would rewrite the spec and so restart the job.
func (r *reconciler) editFinalizer(ctx context.Context, gang *v1alpha1.GangJob, edit func(client.Object, string) bool) error {
	patch := client.MergeFromWithOptions(gang.DeepCopy(), client.MergeFromWithOptimisticLock{})
	if !edit(gang, finalizer) {
		return nil
	}
	return r.client.Patch(ctx, gang, patch)
}
