package main

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/examples/operator/api/v1alpha1"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/podcache"
)

const (
	controllerName = "gangjob"
	finalizer      = "example.podsteward.dev/teardown"
)

// reconciler takes a grouping.Job as its request. Unlike a ctrl.Request that holds
// the UID, which is needed to release the pods of a GangJob that is gone.
type reconciler struct {
	client  client.Client
	steward *podsteward.Steward
}

func (r *reconciler) setUp(mgr ctrl.Manager, pods podcache.Informer) error {
	log := mgr.GetLogger().WithValues("controller", controllerName)
	// No predicate: the Steward reads the status from the cache, so it must see each
	// change of it. The step that follows its own write makes no API call.
	gangChanges := handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, gang client.Object) []grouping.Job {
		return []grouping.Job{grouping.JobOf(gang)}
	})
	return builder.TypedControllerManagedBy[grouping.Job](mgr).Named(controllerName).
		Watches(&v1alpha1.GangJob{}, gangChanges).
		WatchesRawSource(podSource{r.steward, pods}).
		WithOptions(controller.TypedOptions[grouping.Job]{
			MaxConcurrentReconciles: 8,
			// An error discards RequeueAfter, so the backoff bounds how late a deadline is seen.
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[grouping.Job](50*time.Millisecond, 30*time.Second),
			LogConstructor: func(job *grouping.Job) klog.Logger {
				if job == nil {
					return log
				}
				return log.WithValues("namespace", job.Namespace, "name", job.Name)
			},
		}).Complete(r)
}

// +kubebuilder:rbac:groups=example.podsteward.dev,resources=gangjobs,verbs=list;watch;patch
// +kubebuilder:rbac:groups=example.podsteward.dev,resources=gangjobs/finalizers,verbs=update

// Reconcile takes one step. The cached GangJob may be stale: the Steward confirms
// the status before it acts, and acts on no older generation and no other UID.
func (r *reconciler) Reconcile(ctx context.Context, job grouping.Job) (ctrl.Result, error) {
	result, err := r.step(ctx, job)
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

func (r *reconciler) step(ctx context.Context, job grouping.Job) (podsteward.Result, error) {
	gang := &v1alpha1.GangJob{}
	err := r.client.Get(ctx, client.ObjectKey{Namespace: job.Namespace, Name: job.Name}, gang)
	switch {
	case client.IgnoreNotFound(err) != nil:
		return podsteward.Result{}, err
	case err != nil || grouping.JobOf(gang) != job:
		// If someone took our finalizer off the GangJob, its pods may still be held.
		return r.steward.ReleaseOrphans(ctx, job)
	case gang.DeletionTimestamp != nil:
		result, err := r.steward.Finalize(ctx, job)
		if err == nil && result.Finalized {
			err = r.editFinalizer(ctx, gang, controllerutil.RemoveFinalizer)
		}
		return result, err
	case !controllerutil.ContainsFinalizer(gang, finalizer):
		// The patch wakes the job. A Sync now would write from an outdated cache, and conflict.
		return podsteward.Result{}, r.editFinalizer(ctx, gang, controllerutil.AddFinalizer)
	}
	return r.steward.Sync(ctx, job, specOf(gang, r.client))
}

// editFinalizer patches, since an update would rewrite the spec and so restart the job.
func (r *reconciler) editFinalizer(ctx context.Context, gang *v1alpha1.GangJob, edit func(client.Object, string) bool) error {
	patch := client.MergeFromWithOptions(gang.DeepCopy(), client.MergeFromWithOptimisticLock{})
	if !edit(gang, finalizer) {
		return nil
	}
	return r.client.Patch(ctx, gang, patch)
}
