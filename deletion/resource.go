package deletion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/pager"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/internal/kube/apierr"
	"github.com/podsteward/podsteward/internal/kube/server"
	"github.com/podsteward/podsteward/internal/nilcheck"
)

// A Resource is a namespaced kind of object, other than pods, that takes part in a teardown.
type Resource interface {
	// List reads from the API server, never from a cache. The selector may select everything.
	List(ctx context.Context, namespace string, selector labels.Selector) ([]metav1.Object, error)
	// Delete deletes an object that List returned, and no later object of the same name.
	// It returns nil if the object is already gone.
	Delete(ctx context.Context, obj metav1.Object) error
}

// Dynamic returns the Resource for gvr, such as Services, batch Jobs or a custom resource.
// It deletes with a UID precondition and background propagation, because the default for some
// kinds, Jobs among them, is to orphan their pods. In a teardown, a kind that is not installed has no
// objects, once discovery has confirmed that through the pod client.
func Dynamic(client dynamic.Interface, gvr schema.GroupVersionResource) Resource {
	r := &clientResource{name: gvr.GroupResource().String(), resource: gvr.GroupResource()}
	if nilcheck.IsNil(client) {
		r.invalid = fmt.Errorf("deletion: the dynamic client for %s is nil", r.name)
	} else if gvr.Version == "" || gvr.Resource == "" {
		r.invalid = fmt.Errorf("deletion: %q lacks a version or a resource", gvr)
	}
	r.list = func(ctx context.Context, namespace string, opts metav1.ListOptions) (runtime.Object, error) {
		return client.Resource(gvr).Namespace(namespace).List(ctx, opts)
	}
	r.delete = func(ctx context.Context, obj metav1.Object, opts metav1.DeleteOptions) error {
		return client.Resource(gvr).Namespace(obj.GetNamespace()).Delete(ctx, obj.GetName(), opts)
	}
	return r
}

// Typed is [Dynamic] for any typed client, the fake clientset's too:
//
//	deletion.Typed(client.CoreV1().Services)
func Typed[List runtime.Object, Client interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Delete(context.Context, string, metav1.DeleteOptions) error
}](in func(namespace string) Client) Resource {
	_, kind, _ := strings.Cut(reflect.TypeFor[List]().String(), ".")
	r := &clientResource{name: strings.TrimSuffix(kind, "List")}
	if in == nil {
		r.invalid = fmt.Errorf("deletion: the client for %s is nil", r.name)
	}
	r.list = func(ctx context.Context, namespace string, opts metav1.ListOptions) (runtime.Object, error) {
		return in(namespace).List(ctx, opts)
	}
	r.delete = func(ctx context.Context, obj metav1.Object, opts metav1.DeleteOptions) error {
		return in(obj.GetNamespace()).Delete(ctx, obj.GetName(), opts)
	}
	return r
}

type clientResource struct {
	name     string
	resource schema.GroupResource // zero for a typed client, which does not tell
	list     func(ctx context.Context, namespace string, opts metav1.ListOptions) (runtime.Object, error)
	delete   func(context.Context, metav1.Object, metav1.DeleteOptions) error
	invalid  error
}

func (r *clientResource) List(ctx context.Context, namespace string, selector labels.Selector) ([]metav1.Object, error) {
	if r.invalid != nil {
		return nil, r.invalid
	}
	list, _, err := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		return r.list(ctx, namespace, opts)
	}).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if apierr.Code(err) == http.StatusNotFound {
		err = &server.NotFoundError{Resource: cmp.Or(r.resource, resourceIn(err)), Err: err}
	}
	if err != nil {
		return nil, fmt.Errorf("list %s in namespace %q: %w", r.name, namespace, err)
	}
	var objects []metav1.Object
	err = meta.EachListItemWithAlloc(list, func(item runtime.Object) error {
		obj, err := meta.Accessor(item)
		objects = append(objects, obj)
		return err
	})
	return objects, err
}

// resourceIn returns the resource that a typed client has named in its error.
func resourceIn(err error) schema.GroupResource {
	var status apierrors.APIStatus
	if errors.As(err, &status) && status.Status().Details != nil {
		return schema.GroupResource{Group: status.Status().Details.Group, Resource: status.Status().Details.Kind}
	}
	return schema.GroupResource{}
}

func (r *clientResource) Delete(ctx context.Context, obj metav1.Object) error {
	if r.invalid != nil {
		return r.invalid
	}
	err := r.delete(ctx, obj, metav1.DeleteOptions{Preconditions: sameUID(obj), PropagationPolicy: ptr.To(metav1.DeletePropagationBackground)})
	if err != nil && !apierr.IsGone(err) {
		return fmt.Errorf("delete %s %s: %w", r.name, klog.KObj(obj), err)
	}
	return nil
}
