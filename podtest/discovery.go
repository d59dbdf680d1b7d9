package podtest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

// RESTClient answers only for the server's time, and for discovery outside the core group.
func (c coreClient) RESTClient() rest.Interface {
	content := rest.ClientContentConfig{
		GroupVersion: corev1.SchemeGroupVersion,
		Negotiator:   runtime.NewClientNegotiator(scheme.Codecs.WithoutConversion(), corev1.SchemeGroupVersion),
	}
	client, _ := rest.NewRESTClient(&url.URL{Scheme: "http", Host: "podtest.invalid"}, "/api/v1", content, nil, &http.Client{Transport: metaTransport{c.client}})
	return client // That call cannot fail.
}

// metaTransport opens no connection.
type metaTransport struct{ client *Client }

func (m metaTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	path := request.URL.Path
	return call(request.Context(), m.client, Request{Verb: "get", Resource: path}, func() (*http.Response, error) {
		document := m.client.cluster.document(path)
		if document == nil || request.Method != http.MethodGet {
			return nil, unsupported(request.Method + " " + path + " through the REST client")
		}
		body, err := json.Marshal(document)
		header := http.Header{"Content-Type": {runtime.ContentTypeJSON}, "Date": {time.Now().UTC().Format(http.TimeFormat)}}
		return &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(bytes.NewReader(body))}, err
	})
}

// document returns what a path serves, or nil. A custom resource needs no definition here, so
// it counts as installed, in version v1, while it has an object.
func (c *Cluster) document(path string) runtime.Object {
	var installed []schema.GroupResource
	for _, t := range c.tables {
		if resource := t.groupResource(); resource.Group != "" && (scheme.Scheme.IsGroupRegistered(resource.Group) || !t.isEmpty()) {
			installed = append(installed, resource)
		}
	}
	groups, resources := &metav1.APIGroupList{TypeMeta: metav1.TypeMeta{Kind: "APIGroupList"}}, &metav1.APIResourceList{TypeMeta: metav1.TypeMeta{Kind: "APIResourceList"}}
	for _, r := range installed {
		if !slices.ContainsFunc(groups.Groups, func(g metav1.APIGroup) bool { return g.Name == r.Group }) {
			groups.Groups = append(groups.Groups, metav1.APIGroup{Name: r.Group, Versions: []metav1.GroupVersionForDiscovery{{GroupVersion: r.Group + "/v1", Version: "v1"}}})
		}
		if path == "/apis/"+r.Group+"/v1" {
			resources.APIResources = append(resources.APIResources, metav1.APIResource{Name: r.Resource, Namespaced: true})
		}
	}
	switch {
	case path == "/version":
		return &metav1.Status{} // only its date is of use
	case path == "/apis":
		return groups
	case strings.HasPrefix(path, "/apis/") && len(resources.APIResources) > 0:
		return resources
	}
	return nil
}
