package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/cache"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/podcache"
)

// Objects returns a source in which each object of a kind is a job, for any typed or dynamic client:
//
//	controller.Objects[*batchv1.Job](client.BatchV1().Jobs)
//
// The job is that of [grouping.JobOf], without the UID if the scheme has no project. Spec.Revision defaults to the object's
// generation, and Spec.Owner to the object, if its type is in client-go's scheme.
// It needs list and watch on the kind, and puts no finalizer on the objects.
func Objects[T metav1.Object, List runtime.Object, Client listerWatcher[List]](in func(namespace string) Client) Source[T] {
	o := &objects[T]{}
	if in != nil {
		o.client = func(namespace string) *cache.ListWatch { return listWatch(in(namespace), "") }
	}
	return Source[T]{Get: o.get, Watch: o.watch, bind: o.bind, probe: o.probe, complete: o.complete, confirm: o.confirm}
}

// objects follows the objects of one kind.
type objects[T metav1.Object] struct {
	scope
	client func(namespace string) *cache.ListWatch
	// informer is nil unless someone else runs one.
	informer podcache.Informer
	keyless  bool

	mu sync.Mutex
	// current has what the informer shows, and pinned what each job's latest step began with.
	current, pinned map[grouping.Job]T
}

func (o *objects[T]) bind(s scope) error {
	if o.client == nil {
		return errors.New("the source's client is nil")
	}
	o.scope, o.keyless = s, len(s.scheme.Layout().Project) == 0
	o.current, o.pinned = map[grouping.Job]T{}, map[grouping.Job]T{}
	return nil
}

func (o *objects[T]) probe(ctx context.Context) error {
	client := o.client(o.namespace)
	list, err := client.ListWithContext(ctx, metav1.ListOptions{Limit: 1})
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("the CRD of the jobs' objects is not installed, or does not serve their version: %w", err)
	} else if err != nil {
		return fmt.Errorf("list the jobs' objects: %w", err)
	}
	version, _ := meta.NewAccessor().ResourceVersion(list) // without one, the watch only starts with more events
	watcher, err := client.WatchWithContext(ctx, metav1.ListOptions{ResourceVersion: version})
	if err != nil {
		return fmt.Errorf("watch the jobs' objects: %w", err)
	}
	watcher.Stop()
	return nil
}

func (o *objects[T]) jobOf(obj metav1.Object) grouping.Job {
	job := grouping.JobOf(obj)
	if o.keyless {
		job.Project = ""
	}
	return job
}

func (o *objects[T]) watch(ctx context.Context, changed func(grouping.Job)) error {
	informer := o.informer
	if informer == nil {
		informer = runInformer(ctx, o.client(o.namespace), o.scope.client, nil)
	}
	return follow(ctx, informer, func(obj T, exists bool) {
		job := o.jobOf(obj)
		o.mu.Lock()
		if o.current[job] = obj; !exists {
			delete(o.current, job)
		}
		o.mu.Unlock()
		changed(job)
	})
}

// get pins the object, so that all of a step is about the same one, though its name passes to another.
func (o *objects[T]) get(_ context.Context, job grouping.Job) (T, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	obj, exists := o.current[job]
	if o.pinned[job] = obj; !exists {
		delete(o.pinned, job)
	}
	if !exists || obj.GetDeletionTimestamp() != nil {
		return obj, ErrGone
	}
	return obj, nil
}

func (o *objects[T]) pinnedFor(job grouping.Job) (obj T, ok bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	obj, ok = o.pinned[job]
	return obj, ok
}

func (o *objects[T]) complete(job grouping.Job, spec *podsteward.Spec) {
	obj, ok := o.pinnedFor(job)
	if !ok {
		return
	}
	spec.Revision = cmp.Or(spec.Revision, obj.GetGeneration())
	typed, ok := metav1.Object(obj).(runtime.Object)
	if !ok || spec.Owner != nil || obj.GetUID() == "" {
		return
	}
	kinds, _, _ := clientgoscheme.Scheme.ObjectKinds(typed) // a typed client leaves the kind out of its objects
	if kind := append(kinds, typed.GetObjectKind().GroupVersionKind())[0]; kind.Kind != "" {
		spec.Owner = metav1.NewControllerRef(obj, kind)
	} else if o.orphans {
		spec.Err = cmp.Or(spec.Err, fmt.Errorf("with Options.Orphan the pods need an owner: set Spec.Owner, or add %T to client-go's scheme", obj))
	}
}

// confirm reads live, since the informer may have yet to show an object for which another replica has started a job.
func (o *objects[T]) confirm(ctx context.Context, job grouping.Job) (gone bool, err error) {
	if obj, exists := o.pinnedFor(job); exists && obj.GetDeletionTimestamp() != nil && !o.keyless {
		return true, nil
	}
	list, err := o.client(job.Namespace).ListWithContext(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", job.Name).String()})
	if err != nil {
		return false, fmt.Errorf("look for the job's object: %w", err)
	}
	gone = true
	err = meta.EachListItem(list, func(item runtime.Object) error {
		obj, err := meta.Accessor(item)
		gone = gone && (err != nil || o.jobOf(obj) != job || obj.GetDeletionTimestamp() != nil)
		return err
	})
	return gone && err == nil, err
}
