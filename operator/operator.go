// Package operator runs custom resources as jobs on a controller-runtime manager, from a function that turns a
// resource into a [podsteward.Spec]. It is package controller on the manager's cache and lease, with the
// finalizer, the status and its conditions in the resource, Events and metrics.
//
// The resource needs a status subresource with these two fields, and may have others:
//
//	Lifecycle  jobstatus.Status   `json:"lifecycle,omitempty,omitzero"`
//	Conditions []metav1.Condition `json:"conditions,omitempty"`
//
// Package operatortest has a manager that needs no API server.
package operator

import (
	"context"
	"fmt"
	"net/http"
	"reflect"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/controller"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/podcache"
)

// Options configures [Add]. The zero value works.
type Options[T client.Object] struct {
	// Controller has the Steward's options and the like. If the manager's cache is limited to
	// some namespaces, set Namespace to the one, or call Add for each with a name of its own.
	Controller controller.Options[T]
	// Resource has the finalizer's name, and says how the status is written.
	Resource controller.ResourceOptions[T]
}

// Add has the manager run each T as a job while it is the leader. name is that of [controller.New], and labels the Events
// and the metrics. The error names a right that is missing, or a CRD.
//
// It reads the pods from the manager's cache, so limit that to the jobs' pods with cache.Options.ByObject. The manager is ready once it has listed them.
// At shutdown the manager's GracefulShutdownTimeout bounds the wait for launches.
func Add[T client.Object](ctx context.Context, mgr manager.Manager, name string, specOf controller.SpecFunc[T], opts Options[T]) (*controller.Controller[T], error) {
	kind, resource, err := mappingOf[T](mgr)
	if err != nil {
		return nil, err
	}
	// The manager's own client reads from the cache.
	clients, err := kubernetes.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	objects, err := dynamic.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	// Unstructured, since one resource that does not decode would stall a typed informer for all.
	watched := &unstructured.Unstructured{}
	watched.SetGroupVersionKind(kind)
	if opts.Resource.Informer, err = informerOf(ctx, mgr, opts.Resource.Informer, watched); err != nil {
		return nil, err
	}
	if opts.Controller.Pods, err = informerOf(ctx, mgr, opts.Controller.Pods, &corev1.Pod{}); err != nil {
		return nil, err
	}
	steward, metrics := &opts.Controller.Steward, newMetrics(name)
	steward.Hooks, steward.Metrics = steward.Hooks.WithRecorder(mgr.GetEventRecorder(name), referenceTo(kind)), metrics.with(steward.Metrics)

	c, err := controller.New(name, clients, controller.Resources(objects, resource, opts.Resource), specOf, opts.Controller)
	if err != nil {
		return nil, err
	}
	// Now, since without its rights the manager's cache would only wait.
	if err := c.Check(ctx); err != nil {
		return nil, err
	}
	// Whether it leads or not: a rollout would wait for ever on a new replica that needed the lease.
	if err := mgr.AddReadyzCheck(name, func(*http.Request) error { return syncError(opts.Controller.Pods) }); err != nil {
		return nil, err
	}
	return c, mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		ctx = logr.NewContext(ctx, mgr.GetLogger())
		defer metrics.export(ctx, c.Steward.CacheStats)()
		return c.Run(ctx)
	}))
}

func syncError(pods podcache.Informer) error {
	if informer, ok := pods.(cache.Informer); ok && !informer.HasSynced() {
		return podcache.ErrNotSynced
	}
	return nil
}

func mappingOf[T client.Object](mgr manager.Manager) (kind schema.GroupVersionKind, resource schema.GroupVersionResource, err error) {
	pointer := reflect.TypeFor[T]()
	if pointer.Kind() != reflect.Pointer {
		return kind, resource, fmt.Errorf("%w: %v is not a pointer to a resource's type", podsteward.ErrInvalid, pointer)
	}
	if kind, err = apiutil.GVKForObject(reflect.New(pointer.Elem()).Interface().(T), mgr.GetScheme()); err != nil {
		return kind, resource, fmt.Errorf("%w: add %v to the manager's scheme: %w", podsteward.ErrInvalid, pointer, err)
	}
	mapping, err := mgr.GetRESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	switch {
	case meta.IsNoMatchError(err):
		return kind, resource, fmt.Errorf("the CRD of %s is not installed: %w", kind.GroupKind(), err)
	case err != nil:
		return kind, resource, err
	case mapping.Scope.Name() != meta.RESTScopeNameNamespace:
		return kind, resource, fmt.Errorf("%w: %s is not namespaced", podsteward.ErrInvalid, kind.GroupKind())
	}
	return kind, mapping.Resource, nil
}

func informerOf(ctx context.Context, mgr manager.Manager, given podcache.Informer, obj client.Object) (podcache.Informer, error) {
	if given != nil {
		return given, nil
	}
	return mgr.GetCache().GetInformer(ctx, obj)
}

// referenceTo is the reverse of grouping.JobOf.
func referenceTo(kind schema.GroupVersionKind) func(context.Context, grouping.Job) runtime.Object {
	return func(_ context.Context, job grouping.Job) runtime.Object {
		return &corev1.ObjectReference{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Namespace: job.Namespace, Name: job.Name, UID: types.UID(job.Project)}
	}
}
