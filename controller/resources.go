package controller

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podcache"
)

// ResourceOptions configures [Resources]. The zero value works.
type ResourceOptions[T any] struct {
	// Status says where the status is kept, and how it is written. With Update, the finalizer is set by update too.
	Status lifecycle.CustomResourceOptions
	// Finalizer is on each resource until its pods are gone. The default is teardown.podsteward.dev/ and the controller's name.
	Finalizer string
	// Mirror, if set, returns other fields of the resource's status, which are set in the same write as the next Status.
	// obj has the spec and the earlier status. See [lifecycle.CustomResourceStore.WithMirror].
	Mirror func(obj T, next lifecycle.Status) map[string]any
	// Informer, if set, is one that you run, on the resources as unstructured objects.
	Informer podcache.Informer
}

// Resources returns a source in which each custom resource of a kind is a job, and holds that job's status: see
// [lifecycle.CustomResourceStore]. Each is decoded from JSON into a T, so one that does not decode says so in its own status.
// Otherwise it is like [Objects], with a finalizer. It needs get, list, watch and patch on the kind, and patch on its status.
func Resources[T any](client dynamic.Interface, resource schema.GroupVersionResource, opts ResourceOptions[T]) Source[T] {
	r := &resources[T]{opts: opts, dynamic: client, resource: resource}
	r.informer, r.client = opts.Informer, func(namespace string) *cache.ListWatch { return listWatch(r.in(namespace), "") }
	write := "patch"
	if opts.Status.Update {
		write = "update"
	}
	return Source[T]{
		Get: r.get, Watch: r.watch, bind: r.bind, probe: r.probe, store: r, complete: r.complete, claims: r.claims, confirm: r.confirm, forget: r.forget,
		hold: r.hold, holds: r.holds, rights: append(rightsTo(resource.GroupResource(), "", "get", "list", "watch", write), rightsTo(resource.GroupResource(), "status", write)...),
	}
}

// resources is a source, and the store of its jobs.
type resources[T any] struct {
	objects[*unstructured.Unstructured]
	opts     ResourceOptions[T]
	dynamic  dynamic.Interface
	resource schema.GroupVersionResource
	store    *lifecycle.CustomResourceStore
	kind     atomic.Pointer[string]
}

func (r *resources[T]) in(namespace string) dynamic.ResourceInterface {
	return r.dynamic.Resource(r.resource).Namespace(namespace)
}

func (r *resources[T]) bind(s scope) (err error) {
	r.opts.Finalizer = cmp.Or(r.opts.Finalizer, "teardown.podsteward.dev/"+s.name)
	if problems := validation.IsQualifiedName(r.opts.Finalizer); len(problems) > 0 {
		return fmt.Errorf("finalizer %q: %s", r.opts.Finalizer, problems[0])
	}
	r.store, err = lifecycle.NewCustomResourceStore(r.dynamic, r.resource, r.opts.Status)
	return cmp.Or(err, r.objects.bind(s))
}

func (r *resources[T]) probe(ctx context.Context) error {
	list, err := r.in(r.namespace).List(ctx, metav1.ListOptions{Limit: 1})
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("the CRD %s is not installed, or does not serve %s: %w", r.resource.GroupResource(), r.resource.Version, err)
	} else if err == nil {
		r.kind.Store(ptr.To(strings.TrimSuffix(list.GetKind(), "List")))
	}
	return err
}

// claims finds the pods of an earlier release, whose resource went without its finalizer.
func (r *resources[T]) claims(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == *r.kind.Load() && strings.HasPrefix(owner.APIVersion, r.resource.Group+"/")
}

func (r *resources[T]) get(ctx context.Context, job grouping.Job) (none T, err error) {
	obj, err := r.objects.get(ctx, job)
	switch {
	case err != nil:
		return none, err
	case r.scheme.Validate(job) != nil: // it can have neither a pod nor a status
		return none, fmt.Errorf("%w: %w", podsteward.ErrInvalid, r.scheme.Validate(job))
	}
	return decode[T](obj)
}

func (r *resources[T]) holds(job grouping.Job) bool {
	obj, exists := r.pinnedFor(job)
	return exists && slices.Contains(obj.GetFinalizers(), r.opts.Finalizer)
}

func (r *resources[T]) hold(ctx context.Context, job grouping.Job) error {
	obj, exists := r.pinnedFor(job)
	if !exists || r.holds(job) {
		return nil
	}
	// The write wakes the job. A Sync now would go by an outdated copy, and conflict.
	return cmp.Or(r.setFinalizers(ctx, obj, append(obj.GetFinalizers(), r.opts.Finalizer)), ErrSkip)
}

func decode[T any](obj *unstructured.Unstructured) (decoded T, err error) {
	text, err := obj.MarshalJSON()
	if err = cmp.Or(err, json.Unmarshal(text, &decoded)); err != nil {
		err = fmt.Errorf("%w %s: %w", podsteward.ErrInvalid, obj.GetKind(), err)
	}
	return decoded, err
}

func (r *resources[T]) forget(ctx context.Context, job grouping.Job) error {
	if !r.holds(job) {
		return nil
	}
	obj, _ := r.pinnedFor(job)
	return r.setFinalizers(ctx, obj, slices.DeleteFunc(obj.GetFinalizers(), func(name string) bool { return name == r.opts.Finalizer }))
}

// setFinalizers conflicts if the resource has changed since obj.
func (r *resources[T]) setFinalizers(ctx context.Context, obj *unstructured.Unstructured, finalizers []string) (err error) {
	if r.opts.Status.Update {
		obj = obj.DeepCopy()
		obj.SetFinalizers(finalizers)
		_, err = r.in(obj.GetNamespace()).Update(ctx, obj, metav1.UpdateOptions{})
	} else {
		patch, _ := json.Marshal(map[string]map[string]any{"metadata": {"finalizers": finalizers, "resourceVersion": obj.GetResourceVersion()}}) // of strings
		_, err = r.in(obj.GetNamespace()).Patch(ctx, obj.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
	}
	if err != nil {
		return fmt.Errorf("set the finalizers of %s %s: %w", obj.GetKind(), obj.GetName(), err)
	}
	return nil
}

// withUID keeps a step that began with a deleted resource off its successor, where the job's key has no UID.
func (r *resources[T]) withUID(job grouping.Job) grouping.Job {
	if obj, ok := r.pinnedFor(job); ok {
		return grouping.JobOf(obj)
	}
	return job
}

// Get implements lifecycle.Store.
func (r *resources[T]) Get(ctx context.Context, job grouping.Job) (lifecycle.Record, error) {
	return r.store.Get(ctx, r.withUID(job))
}

// GetCached implements lifecycle.CachedStore.
func (r *resources[T]) GetCached(ctx context.Context, job grouping.Job) (lifecycle.Record, error) {
	return r.store.WithCache(func(context.Context, types.NamespacedName) (runtime.Object, error) {
		if obj, ok := r.pinnedFor(job); ok {
			return obj, nil
		}
		return nil, apierrors.NewNotFound(r.resource.GroupResource(), job.Name)
	}).GetCached(ctx, r.withUID(job))
}

// Swap implements lifecycle.Store.
func (r *resources[T]) Swap(ctx context.Context, job grouping.Job, old lifecycle.Record, next lifecycle.Status) (lifecycle.Record, error) {
	return r.store.WithMirror(func(_ grouping.Job, next lifecycle.Status) map[string]any { return r.mirror(ctx, job, next) }).Swap(ctx, r.withUID(job), old, next)
}

// mirror gives a resource that does not decode as far as it did, so that its own status can say so.
func (r *resources[T]) mirror(ctx context.Context, job grouping.Job, next lifecycle.Status) map[string]any {
	obj, ok := r.pinnedFor(job)
	if !ok || r.opts.Mirror == nil {
		return nil
	}
	decoded, _ := decode[T](obj)
	// After a panic, which is logged, the status is written without them. Otherwise the resource could not even be deleted.
	fields, _ := recovering(ctx, func() (map[string]any, error) { return r.opts.Mirror(decoded, next), nil })
	return fields
}
