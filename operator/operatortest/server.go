package operatortest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/podsteward/podsteward/podtest"
)

// modelled are the built-in resources that podtest serves.
var modelled = sets.New("pods", "configmaps", "secrets", "persistentvolumeclaims", "events", "services", "jobs.batch")

// server is the REST API in front of a podtest client.
type server struct {
	cluster, others dynamic.Interface
	mapper          meta.RESTMapper
}

func newServer(cluster *podtest.Client, mapper meta.RESTMapper) *server {
	return &server{cluster.Dynamic(), dynamicfake.NewSimpleDynamicClient(clientgoscheme.Scheme), mapper}
}

// RoundTrip implements http.RoundTripper.
func (s *server) RoundTrip(r *http.Request) (*http.Response, error) {
	response := &http.Response{StatusCode: http.StatusOK, Request: r, Header: http.Header{
		"Content-Type": {runtime.ContentTypeJSON}, "Date": {time.Now().UTC().Format(http.TimeFormat)},
	}}
	var answer runtime.Object = &metav1.Status{} // of the version, only the date is of use
	c, err := s.route(r)
	switch {
	case r.URL.Path == "/version":
		err = nil
	case err != nil:
	case r.URL.Query().Get("watch") == "true":
		if response.Body, err = c.watch(r.Context()); err == nil {
			return response, nil
		}
	default:
		answer, err = c.perform(r.Context(), r.Method, types.PatchType(r.Header.Get("Content-Type")))
	}
	if refusal := apierrors.APIStatus(nil); errors.As(err, &refusal) {
		status := refusal.Status()
		status.APIVersion, status.Kind = "v1", "Status"
		answer, response.StatusCode = &status, int(status.Code)
	} else if err != nil {
		return nil, err
	}
	body, err := json.Marshal(answer)
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, err
}

var resourcePath = regexp.MustCompile(`^/(?:api|apis/([^/]+))/([^/]+)(?:/namespaces/([^/]+))?/([^/]+)(?:/([^/]+))?(?:/([^/]+))?$`)

// call is one request about a resource.
type call struct {
	client       dynamic.ResourceInterface
	kind         schema.GroupVersionKind
	name         string
	subresources []string
	query        url.Values
	body         []byte
}

func (s *server) route(r *http.Request) (c call, err error) {
	if r.Body != nil {
		if c.body, err = io.ReadAll(r.Body); cmp.Or(err, r.Body.Close()) != nil {
			return c, apierrors.NewBadRequest("the body cannot be read")
		}
	}
	parts := resourcePath.FindStringSubmatch(r.URL.Path)
	if parts == nil {
		return c, apierrors.NewBadRequest("operatortest does not serve " + r.URL.Path)
	}
	resource := schema.GroupVersionResource{Group: parts[1], Version: parts[2], Resource: parts[4]}
	kinds, err := s.mapper.KindsFor(resource)
	i := slices.IndexFunc(kinds, func(kind schema.GroupVersionKind) bool { return kind.Group == resource.Group })
	if i < 0 {
		return c, apierrors.NewBadRequest(fmt.Sprintf("the manager's scheme has no kind for %s: %v", resource, err))
	}
	store := s.cluster
	if clientgoscheme.Scheme.IsGroupRegistered(resource.Group) && !modelled.Has(resource.GroupResource().String()) {
		store = s.others
	}
	c.client, c.kind, c.name, c.query = store.Resource(resource).Namespace(parts[3]), kinds[i], parts[5], r.URL.Query()
	if parts[6] != "" {
		c.subresources = parts[6:]
	}
	return c, nil
}

// optionsOf decodes the query as an API server does.
func optionsOf[T any, Pointer interface {
	*T
	runtime.Object
}](c call) (opts T) {
	_ = clientgoscheme.ParameterCodec.DecodeParameters(c.query, corev1.SchemeGroupVersion, Pointer(&opts)) // client-go has encoded it
	return opts
}

func (c call) perform(ctx context.Context, method string, patchType types.PatchType) (runtime.Object, error) {
	switch {
	case method == http.MethodGet && c.name == "":
		return c.list(ctx, optionsOf[metav1.ListOptions](c))
	case method == http.MethodGet:
		return c.client.Get(ctx, c.name, optionsOf[metav1.GetOptions](c), c.subresources...)
	case method == http.MethodPatch:
		return c.client.Patch(ctx, c.name, patchType, c.body, optionsOf[metav1.PatchOptions](c), c.subresources...)
	case method == http.MethodDelete:
		return &metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusSuccess}, c.delete(ctx)
	}
	obj := &unstructured.Unstructured{}
	if err := obj.UnmarshalJSON(c.body); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	if method == http.MethodPost {
		if c.kind.Kind == "Event" { // a recorder names each by the time, which in a bubble many share
			obj.SetName(obj.GetName() + "." + utilrand.String(5))
		}
		return c.client.Create(ctx, obj, optionsOf[metav1.CreateOptions](c), c.subresources...)
	}
	return c.client.Update(ctx, obj, optionsOf[metav1.UpdateOptions](c), c.subresources...)
}

func (c call) list(ctx context.Context, opts metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	list, err := c.client.List(ctx, opts)
	if err == nil {
		list.SetGroupVersionKind(c.kind.GroupVersion().WithKind(c.kind.Kind + "List"))
	}
	return list, err
}

func (c call) delete(ctx context.Context) error {
	var opts metav1.DeleteOptions
	if len(c.body) > 0 {
		if err := json.Unmarshal(c.body, &opts); err != nil {
			return apierrors.NewBadRequest(err.Error())
		}
	}
	if c.name == "" {
		return c.client.DeleteCollection(ctx, opts, optionsOf[metav1.ListOptions](c))
	}
	return c.client.Delete(ctx, c.name, opts, c.subresources...)
}
