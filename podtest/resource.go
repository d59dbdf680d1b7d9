package podtest

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

var (
	errNoName   = errors.New("resource name may not be empty")
	errNoObject = errors.New("the object may not be nil")
)

// resourceClient has the methods that all typed clients share.
type resourceClient[T object[T]] struct {
	client    *Client
	table     *table[T]
	namespace string
}

func (r resourceClient[T]) request(verb, name, subresource string) Request {
	return Request{Verb: verb, Resource: r.table.kind.resource, Subresource: subresource, Namespace: r.namespace, Name: name}
}

func (r resourceClient[T]) write(subresource string, dryRun []string) write {
	return write{client: r.client.name, namespace: r.namespace, subresource: subresource, dryRun: len(dryRun) > 0}
}

// object makes a call that returns one object. Like client-go, it returns an
// empty object with an error, not nil.
func (r resourceClient[T]) object(ctx context.Context, request Request, perform func() (T, error)) (T, error) {
	if request.Name == "" && request.Verb != "create" {
		return r.table.kind.empty(), errNoName
	}
	obj, err := call(ctx, r.client, request, perform)
	if err != nil {
		return r.table.kind.empty(), err
	}
	return obj.DeepCopy(), nil
}

// send makes a call that carries an object.
func (r resourceClient[T]) send(ctx context.Context, verb string, w write, obj T, perform func(write, T) (T, error)) (T, error) {
	if isNil(obj) {
		return r.table.kind.empty(), errNoObject
	}
	sent := obj.DeepCopy()
	request := r.request(verb, sent.GetName(), w.subresource)
	request.Object, request.DryRun = sent, w.dryRun
	// Copied again because encoding writes to quantities, and interceptors may be reading.
	return r.object(ctx, request, func() (T, error) { return perform(w, sent.DeepCopy()) })
}

func (r resourceClient[T]) Create(ctx context.Context, obj T, opts metav1.CreateOptions) (T, error) {
	return r.send(ctx, "create", r.write("", opts.DryRun), obj, r.table.create)
}

func (r resourceClient[T]) Update(ctx context.Context, obj T, opts metav1.UpdateOptions) (T, error) {
	return r.send(ctx, "update", r.write("", opts.DryRun), obj, r.table.update)
}

func (r resourceClient[T]) UpdateStatus(ctx context.Context, obj T, opts metav1.UpdateOptions) (T, error) {
	return r.send(ctx, "update", r.write("status", opts.DryRun), obj, r.table.update)
}

func (r resourceClient[T]) Get(ctx context.Context, name string, _ metav1.GetOptions) (T, error) {
	return r.object(ctx, r.request("get", name, ""), func() (T, error) { return r.table.get(r.namespace, name) })
}

func (r resourceClient[T]) Patch(ctx context.Context, name string, patchType types.PatchType, data []byte, opts metav1.PatchOptions, subresources ...string) (T, error) {
	w := r.write(strings.Join(subresources, "/"), opts.DryRun)
	request := r.request("patch", name, w.subresource)
	request.Patch, request.DryRun = slices.Clone(data), w.dryRun
	return r.object(ctx, request, func() (none T, _ error) {
		switch {
		case w.subresource == "":
		case !r.table.kind.hasStatus:
			return none, apierrors.NewNotFound(r.table.kind.groupResource(), name+"/"+w.subresource)
		case w.subresource != "status":
			return none, unsupported("the subresource " + w.subresource)
		}
		return r.table.patch(w, name, patchType, request.Patch)
	})
}

func (r resourceClient[T]) Delete(ctx context.Context, name string, opts metav1.DeleteOptions) error {
	if name == "" {
		return errNoName
	}
	request := r.request("delete", name, "")
	opts.DeepCopyInto(&request.DeleteOptions)
	return do(ctx, r.client, request, func() error {
		return r.table.delete(r.client.name, r.namespace, name, request.DeleteOptions)
	})
}

func (r resourceClient[T]) DeleteCollection(ctx context.Context, opts metav1.DeleteOptions, list metav1.ListOptions) error {
	request := r.request("deletecollection", "", "")
	request.ListOptions = list
	opts.DeepCopyInto(&request.DeleteOptions)
	return do(ctx, r.client, request, func() error {
		return r.table.deleteCollection(r.client.name, r.namespace, request.DeleteOptions, list)
	})
}

func (r resourceClient[T]) list(ctx context.Context, opts metav1.ListOptions) (page[T], error) {
	request := r.request("list", "", "")
	request.ListOptions = opts
	return call(ctx, r.client, request, func() (page[T], error) { return r.table.list(r.namespace, opts) })
}

func (r resourceClient[T]) Watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	return r.watchAs(ctx, opts, func(obj T) runtime.Object { return obj })
}

// watchAs opens a watch whose events carry what present makes of each object.
func (r resourceClient[T]) watchAs(ctx context.Context, opts metav1.ListOptions, present func(T) runtime.Object) (watch.Interface, error) {
	request := r.request("watch", "", "")
	request.ListOptions = opts
	// Ending this context also ends any watch that an interceptor opened and
	// then kept from the caller.
	watchCtx, cancel := context.WithCancel(ctx)
	result, err := call(ctx, r.client, request, func() (<-chan watch.Event, error) {
		return r.table.watch(watchCtx, r.client, r.namespace, opts, present)
	})
	if err != nil {
		cancel()
		return nil, err
	}
	return openWatch{result, cancel}, nil
}

type openWatch struct {
	result <-chan watch.Event
	stop   context.CancelFunc
}

func (w openWatch) ResultChan() <-chan watch.Event { return w.result }

func (w openWatch) Stop() { w.stop() }
