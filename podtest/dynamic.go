package podtest

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
)

// Dynamic returns a dynamic client with this client's name and faults. It serves
// the modelled resources and any namespaced custom resource, which needs no
// definition and has a status subresource. It refuses other built-in resources.
func (c *Client) Dynamic() dynamic.Interface { return dynamicClient{c} }

type dynamicClient struct{ client *Client }

// IsWatchListSemanticsUnSupported tells informers to list and then watch.
func (dynamicClient) IsWatchListSemanticsUnSupported() bool { return true }

func (d dynamicClient) Resource(resource schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	c := d.client.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	var t anyTable
	switch i := slices.IndexFunc(c.tables, func(t anyTable) bool { return t.groupResource() == resource.GroupResource() }); {
	case i >= 0:
		t = c.tables[i]
	case scheme.Scheme.IsGroupRegistered(resource.Group):
		return d.refusing(resource)
	default:
		t = &table[*unstructured.Unstructured]{cluster: c, kind: newCustomKind(resource.GroupResource())}
		c.tables = append(c.tables, t)
	}
	return namespaceable{t.dynamicClient(d.client, resource.Version, metav1.NamespaceAll), t, d.client, resource.Version}
}

// refusing returns a client for a resource that only the plain fake stores.
// Serving it from a second store would hide what typed clients have written.
func (d dynamicClient) refusing(resource schema.GroupVersionResource) namespaceable {
	what := resource.GroupResource().String()
	if resource.GroupResource() == jobKind.groupResource() || resource.GroupResource() == serviceKind.groupResource() {
		what += " without Options.Controllers"
	}
	refuse := Fail("", "", -1, unsupported(what))
	client := &Client{cluster: d.client.cluster, interceptors: []*Interceptor{&refuse}}
	t := &table[*unstructured.Unstructured]{kind: newCustomKind(resource.GroupResource())}
	return namespaceable{t.dynamicClient(client, resource.Version, metav1.NamespaceAll), t, client, resource.Version}
}

type namespaceable struct {
	dynamic.ResourceInterface
	table   anyTable
	client  *Client
	version string
}

func (n namespaceable) Namespace(namespace string) dynamic.ResourceInterface {
	return n.table.dynamicClient(n.client, n.version, namespace)
}

func (t *table[T]) dynamicClient(client *Client, version, namespace string) dynamic.ResourceInterface {
	return dynamicResource[T]{resourceClient[T]{client, t, namespace}, version}
}

// dynamicResource is a resourceClient that takes and returns unstructured objects.
type dynamicResource[T object[T]] struct {
	resourceClient[T]
	version string
}

func viaJSON(sent, received runtime.Object) error {
	data, err := json.Marshal(sent)
	if err != nil {
		return err
	}
	return utiljson.Unmarshal(data, received)
}

// present converts a client's own copy of an object.
func (r dynamicResource[T]) present(obj T, err error) (*unstructured.Unstructured, error) {
	if err != nil {
		return nil, err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err != nil {
		return nil, err
	}
	u := &unstructured.Unstructured{Object: content}
	if !r.table.kind.custom {
		u.SetGroupVersionKind(r.table.groupKind().WithVersion(r.version))
	}
	return u, nil
}

// convert returns what to send for u, with no subresource or with the status.
func (r dynamicResource[T]) convert(u *unstructured.Unstructured, subresources []string) (T, error) {
	obj := r.table.kind.empty()
	switch path := strings.Join(subresources, "/"); {
	case u == nil:
		return obj, errNoObject
	case path != "" && (path != "status" || !r.table.kind.hasStatus):
		return obj, unsupported("the subresource " + path)
	}
	if err := viaJSON(u, obj); err != nil {
		return obj, apierrors.NewBadRequest(err.Error())
	}
	return obj, nil
}

func noSubresource(subresources []string) error {
	if len(subresources) == 0 {
		return nil
	}
	return unsupported("this call on the subresource " + strings.Join(subresources, "/"))
}

func (r dynamicResource[T]) Create(ctx context.Context, u *unstructured.Unstructured, opts metav1.CreateOptions, subresources ...string) (*unstructured.Unstructured, error) {
	obj, err := r.convert(u, nil)
	if err = cmp.Or(noSubresource(subresources), err); err != nil {
		return nil, err
	}
	return r.present(r.resourceClient.Create(ctx, obj, opts))
}

func (r dynamicResource[T]) Update(ctx context.Context, u *unstructured.Unstructured, opts metav1.UpdateOptions, subresources ...string) (*unstructured.Unstructured, error) {
	obj, err := r.convert(u, subresources)
	if err != nil {
		return nil, err
	}
	return r.present(r.send(ctx, "update", r.write(strings.Join(subresources, "/"), opts.DryRun), obj, r.table.update))
}

func (r dynamicResource[T]) UpdateStatus(ctx context.Context, u *unstructured.Unstructured, opts metav1.UpdateOptions) (*unstructured.Unstructured, error) {
	return r.Update(ctx, u, opts, "status")
}

func (r dynamicResource[T]) Delete(ctx context.Context, name string, opts metav1.DeleteOptions, subresources ...string) error {
	if err := noSubresource(subresources); err != nil {
		return err
	}
	return r.resourceClient.Delete(ctx, name, opts)
}

func (r dynamicResource[T]) Get(ctx context.Context, name string, opts metav1.GetOptions, subresources ...string) (*unstructured.Unstructured, error) {
	if err := noSubresource(subresources); err != nil {
		return nil, err
	}
	return r.present(r.resourceClient.Get(ctx, name, opts))
}

func (r dynamicResource[T]) List(ctx context.Context, opts metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	p, err := r.list(ctx, opts)
	if err != nil {
		return nil, err
	}
	list := &unstructured.UnstructuredList{}
	list.SetResourceVersion(p.ResourceVersion)
	list.SetContinue(p.Continue)
	for _, obj := range p.items {
		u, err := r.present(obj.DeepCopy(), nil)
		if err != nil {
			return nil, err
		}
		list.Items = append(list.Items, *u)
	}
	return list, nil
}

func (r dynamicResource[T]) Watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	return r.watchAs(ctx, opts, func(obj T) runtime.Object {
		u, _ := r.present(obj, nil) // What was stored has been converted before, or is an API type.
		return u
	})
}

func (r dynamicResource[T]) Patch(ctx context.Context, name string, patchType types.PatchType, data []byte, opts metav1.PatchOptions, subresources ...string) (*unstructured.Unstructured, error) {
	return r.present(r.resourceClient.Patch(ctx, name, patchType, data, opts, subresources...))
}

func (dynamicResource[T]) Apply(context.Context, string, *unstructured.Unstructured, metav1.ApplyOptions, ...string) (*unstructured.Unstructured, error) {
	return nil, unsupported("server-side apply")
}

func (r dynamicResource[T]) ApplyStatus(ctx context.Context, name string, u *unstructured.Unstructured, opts metav1.ApplyOptions) (*unstructured.Unstructured, error) {
	return r.Apply(ctx, name, u, opts)
}
