// Package server asks the API server about itself, through the REST client inside a typed client.
// Neither question needs a permission.
package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
)

// Server is the API server behind a client. Its zero value stands for one that cannot be asked.
type Server struct{ client *rest.RESTClient }

// Of returns the client's server. That of a fake clientset, or of a wrapper that has only Pods, cannot be asked.
func Of(pods typedcorev1.PodsGetter) Server {
	if core, ok := pods.(interface{ RESTClient() rest.Interface }); ok {
		if client, _ := core.RESTClient().(*rest.RESTClient); client != nil && client.Client != nil {
			return Server{client}
		}
	}
	return Server{}
}

// Time returns the server's time in whole seconds, or zero if it does not tell.
func (s Server) Time(ctx context.Context) (time.Time, error) {
	if s.client == nil {
		return time.Time{}, nil
	}
	// Any reply has a date, but a rest.Result hides its headers.
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.client.Get().AbsPath("/version").URL().String(), nil)
	if err != nil {
		return time.Time{}, err
	}
	response, err := s.client.Client.Do(request)
	if err != nil {
		return time.Time{}, fmt.Errorf("read the API server's clock: %w", err)
	}
	date, _ := http.ParseTime(response.Header.Get("Date"))
	return date, response.Body.Close()
}

// NotFoundError is a 404 for a list. A kind that is not installed gets one, but so do a version
// that is not served, a kind that has no namespace, and anything behind a proxy that has lost its route.
type NotFoundError struct {
	Resource schema.GroupResource
	Err      error
}

func (e *NotFoundError) Error() string { return e.Err.Error() }
func (e *NotFoundError) Unwrap() error { return e.Err }

// UnlessUnserved returns the error of a list, or nil if discovery confirms that the server has no such kind.
func (s Server) UnlessUnserved(ctx context.Context, listErr error) error {
	var notFound *NotFoundError
	if s.client == nil || !errors.As(listErr, &notFound) || notFound.Resource.Group == "" {
		return listErr
	}
	switch version, err := s.servedVersion(ctx, notFound.Resource); {
	case err != nil:
		return fmt.Errorf("%w; and discovery failed: %v", listErr, err) //nolint:errorlint // the list's error is what the caller acts on
	case version != "":
		return fmt.Errorf("%w; the server has that kind in %s, so check the version, the plural name, and that the kind is namespaced", listErr, version)
	}
	klog.FromContext(ctx).V(2).Info("A kind is not installed, so it has no objects", "resource", notFound.Resource)
	return nil
}

// servedVersion returns a group version that has the resource, by any of its names, or "".
func (s Server) servedVersion(ctx context.Context, resource schema.GroupResource) (string, error) {
	groups, err := discover[metav1.APIGroupList](ctx, s.client, "/apis", "APIGroupList")
	i := slices.IndexFunc(groups.Groups, func(g metav1.APIGroup) bool { return g.Name == resource.Group })
	if err != nil || i < 0 {
		return "", err
	}
	isMeant := func(r metav1.APIResource) bool {
		return strings.EqualFold(r.Name, resource.Resource) || strings.EqualFold(r.Kind, resource.Resource) || slices.Contains(r.ShortNames, resource.Resource)
	}
	for _, version := range groups.Groups[i].Versions {
		list, err := discover[metav1.APIResourceList](ctx, s.client, "/apis/"+version.GroupVersion, "APIResourceList")
		if err != nil || slices.ContainsFunc(list.APIResources, isMeant) {
			return version.GroupVersion, err
		}
	}
	return "", nil
}

// discover checks the document's kind, since a proxy's own page would read as an empty list.
func discover[T metav1.APIGroupList | metav1.APIResourceList](ctx context.Context, client *rest.RESTClient, path, kind string) (document T, err error) {
	body, err := client.Get().AbsPath(path).SetHeader("Accept", "application/json").DoRaw(ctx)
	if err != nil {
		return document, err
	}
	var meta metav1.TypeMeta
	if json.Unmarshal(body, &meta) != nil || meta.Kind != kind {
		return document, fmt.Errorf("the reply to %s is no %s", path, kind)
	}
	err = json.Unmarshal(body, &document)
	return document, err
}
