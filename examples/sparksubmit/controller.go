package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
)

const finalizer = "example.podsteward.dev/teardown"

var applications = schema.GroupVersionResource{Group: "sparkoperator.k8s.io", Version: "v1beta2", Resource: "sparkapplications"}
var scheme = must(grouping.Preset("spark"))

type controller struct {
	apps    dynamic.ResourceInterface
	submit  submitFunc
	steward *podsteward.Steward
	store   *lifecycle.CustomResourceStore
	app     *application // the one being reconciled
}

// run serves a namespace until ctx ends. One worker is enough, since Sync waits for no submit.
func run(ctx context.Context, client kubernetes.Interface, dyn dynamic.Interface, namespace string, submit submitFunc) {
	c := &controller{apps: dyn.Resource(applications).Namespace(namespace), submit: submit}
	c.store = must(lifecycle.NewCustomResourceStore(dyn, applications, lifecycle.CustomResourceOptions{NoConditions: true}))
	c.steward = must(podsteward.New(client.CoreV1(), c, podsteward.Options{Scheme: scheme, Hooks: podsteward.Hooks{Transition: logTransition}}))
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](time.Second, 30*time.Second))
	context.AfterFunc(ctx, queue.ShutDown)
	pods := coreinformers.NewPodInformer(client, namespace, 0, nil)
	apps := dynamicinformer.NewFilteredDynamicInformer(dyn, applications, namespace, 0, nil, nil).Informer()
	changed := func(obj any) { queue.Add(obj.(metav1.Object).GetName()) }
	must(apps.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: changed, UpdateFunc: func(_, obj any) { changed(obj) }}))
	must(pods, c.steward.Attach(pods, func(job grouping.Job) { queue.Add(job.Name) }))
	go pods.RunWithContext(ctx)
	go apps.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), c.steward.HasSynced)
	for name, _ := queue.Get(); ctx.Err() == nil; name, _ = queue.Get() {
		if obj, exists, _ := apps.GetStore().GetByKey(namespace + "/" + name); exists {
			result, err := c.reconcile(ctx, obj.(*unstructured.Unstructured).DeepCopy())
			if result.RequeueAfter > 0 {
				queue.AddAfter(name, result.RequeueAfter)
			}
			if err == nil || apierrors.IsConflict(err) || apierrors.IsNotFound(err) { // The informer will bring the change.
				queue.Forget(name)
			} else {
				log.Printf("%s: %q", name, err)
				queue.AddRateLimited(name)
			}
		}
		queue.Done(name)
	}
	_ = c.steward.WaitForLaunches(context.WithoutCancel(ctx)) // Each has a deadline.
}

func (c *controller) reconcile(ctx context.Context, obj *unstructured.Unstructured) (result podsteward.Result, err error) {
	c.app = &application{}
	job := grouping.Job{Namespace: obj.GetNamespace(), Name: obj.GetName()}
	text, err := obj.MarshalJSON()
	err = errors.Join(err, json.Unmarshal(text, c.app), scheme.Validate(job))
	switch held, deleted := slices.Contains(obj.GetFinalizers(), finalizer), obj.GetDeletionTimestamp() != nil; {
	case err != nil:
	case !held && !deleted:
		obj.SetFinalizers(append(obj.GetFinalizers(), finalizer))
		_, err = c.apps.Update(ctx, obj, metav1.UpdateOptions{})
	case held && deleted:
		if result, err = c.steward.Finalize(ctx, job); err == nil && result.Finalized {
			obj.SetFinalizers(slices.DeleteFunc(obj.GetFinalizers(), func(f string) bool { return f == finalizer }))
			_, err = c.apps.Update(ctx, obj, metav1.UpdateOptions{})
		}
	case held:
		spec, executors := c.app.spec(c.submit), map[string]string{}
		if result, err = c.steward.Sync(ctx, job, spec); errors.Is(err, podsteward.ErrNothingToAdopt) {
			spec.Adopt.State = lifecycle.Failed // Its driver has gone, and the result with it.
			result, err = c.steward.Sync(ctx, job, spec)
		} else if errors.Is(err, podsteward.ErrPodsExist) && c.app.Status.ApplicationState.State != "" {
			// It waits for a retry or a rerun, so the pods are those of a run that is over. The next Sync starts another.
			spec.Adopt, spec.Revision = &podsteward.Adoption{SubmissionID: cmp.Or(c.app.Status.SubmissionID, "earlier"), State: lifecycle.Failed}, spec.Revision-1
			result, err = c.steward.Sync(ctx, job, spec)
		}
		for _, p := range c.steward.Pods(grouping.Submission{Job: job, ID: result.Status.Submission}, spec) {
			if p.Member < 0 {
				executors[p.Pod.Name] = strings.Replace(strings.ToUpper(string(p.Pod.Status.Phase)), "SUCCEEDED", "COMPLETED", 1)
			}
		}
		if err == nil && !maps.Equal(executors, c.app.Status.ExecutorState) &&
			unstructured.SetNestedStringMap(obj.Object, executors, "status", "executorState") == nil {
			_, err = c.apps.UpdateStatus(ctx, obj, metav1.UpdateOptions{})
		}
	}
	return result, err
}

// Get and Swap add the UID, which Spark's labels lack, so that a stale copy cannot touch a later application.
func (c *controller) Get(ctx context.Context, _ grouping.Job) (lifecycle.Record, error) {
	return c.store.Get(ctx, grouping.JobOf(c.app))
}

func (c *controller) Swap(ctx context.Context, _ grouping.Job, old lifecycle.Record, next lifecycle.Status) (lifecycle.Record, error) {
	return c.store.WithMirror(c.app.mirror).Swap(ctx, grouping.JobOf(c.app), old, next)
}

func logTransition(_ context.Context, job grouping.Job, _, to lifecycle.Status) {
	log.Println(job.Name, showAs[to.State], "attempt", to.Attempt, to.Message)
}
