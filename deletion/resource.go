package deletion

import (
	"context"
	"fmt"
	"net/http"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/pager"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/internal/apierr"
	"github.com/podsteward/podsteward/internal/nilcheck"
	"github.com/podsteward/podsteward/internal/server"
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
	return dynamicResource{client, gvr}
}

type dynamicResource struct {
	client dynamic.Interface
	gvr    schema.GroupVersionResource
}

func (r dynamicResource) check() error {
	if nilcheck.IsNil(r.client) {
		return fmt.Errorf("deletion: the dynamic client for %s is nil", r.gvr.GroupResource())
	}
	if r.gvr.Version == "" || r.gvr.Resource == "" {
		return fmt.Errorf("deletion: %q lacks a version or a resource", r.gvr)
	}
	return nil
}

func (r dynamicResource) List(ctx context.Context, namespace string, selector labels.Selector) ([]metav1.Object, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	list, _, err := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		return r.client.Resource(r.gvr).Namespace(namespace).List(ctx, opts)
	}).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if apierr.Code(err) == http.StatusNotFound {
		err = &server.NotFoundError{Resource: r.gvr.GroupResource(), Err: err}
	}
	if err != nil {
		return nil, fmt.Errorf("list %s in namespace %q: %w", r.gvr.GroupResource(), namespace, err)
	}
	var objects []metav1.Object
	err = meta.EachListItemWithAlloc(list, func(item runtime.Object) error {
		obj, err := meta.Accessor(item)
		objects = append(objects, obj)
		return err
	})
	return objects, err
}

func (r dynamicResource) Delete(ctx context.Context, obj metav1.Object) error {
	if err := r.check(); err != nil {
		return err
	}
	err := r.client.Resource(r.gvr).Namespace(obj.GetNamespace()).Delete(ctx, obj.GetName(), metav1.DeleteOptions{
		Preconditions:     sameUID(obj),
		PropagationPolicy: ptr.To(metav1.DeletePropagationBackground),
	})
	if err != nil && !apierr.IsGone(err) {
		return fmt.Errorf("delete %s %s: %w", r.gvr.GroupResource(), klog.KObj(obj), err)
	}
	return nil
}
