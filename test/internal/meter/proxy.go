package meter

import (
	"crypto/rand"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"

	"k8s.io/client-go/rest"
)

// Proxy stands in front of an API server, on loopback, and meters every request.
type Proxy struct {
	// Config reaches the server through the proxy, with no rate limit of its own.
	Config *rest.Config

	server *httptest.Server
}

// NewProxy returns a proxy that acts as upstream's user. meterOf is given each
// request's namespace, which may be empty. The caller must Close the proxy.
func NewProxy(upstream *rest.Config, meterOf func(namespace string) *Meter) (*Proxy, error) {
	target, err := url.Parse(upstream.Host)
	if err != nil {
		return nil, err
	}
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorLog = log.New(io.Discard, "", 0) // The client sees each error, and most are canceled watches.
	if forward.Transport, err = rest.TransportFor(upstream); err != nil {
		return nil, err
	}
	token := rand.Text()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			http.Error(w, "the proxy's token is missing", http.StatusUnauthorized)
			return
		}
		r.Header.Del("Authorization")
		call, namespace := classify(r)
		m := meterOf(namespace)
		if err := m.admit(r.Context(), call); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		if call.IsEventWrite() {
			forward.ServeHTTP(w, r)
			return
		}
		m.addBytes(int(max(r.ContentLength, 0)))
		forward.ServeHTTP(countingWriter{w, m}, r)
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	config := &rest.Config{Host: server.URL, BearerToken: token, QPS: -1, TLSClientConfig: rest.TLSClientConfig{CAData: authority}}
	return &Proxy{Config: config, server: server}, nil
}

// Close ends the open requests and stops the proxy.
func (p *Proxy) Close() {
	p.server.CloseClientConnections()
	p.server.Close()
}

// resourcePath captures a namespace, a resource, and a name with its subresource.
var resourcePath = regexp.MustCompile(`^/(?:api|apis/[^/]+)/[^/]+(?:/namespaces/([^/]+))?/([^/]+)(/.+)?$`)

// classify gives a request that is for no resource, such as discovery, its path as the resource.
func classify(r *http.Request) (call Call, namespace string) {
	call = Call{Verb: strings.ToLower(r.Method), Resource: r.URL.Path}
	parts := resourcePath.FindStringSubmatch(r.URL.Path)
	if parts == nil {
		return call, ""
	}
	call.Resource = parts[2]
	switch {
	case r.Method == http.MethodPost:
		call.Verb = "create"
	case r.Method == http.MethodPut:
		call.Verb = "update"
	case r.URL.Query().Has("watch"):
		call.Verb = "watch"
	case r.Method == http.MethodGet && parts[3] == "":
		call.Verb = "list"
	}
	return call, parts[1]
}

type countingWriter struct {
	http.ResponseWriter
	meter *Meter
}

func (w countingWriter) Write(b []byte) (int, error) {
	w.meter.addBytes(len(b))
	return w.ResponseWriter.Write(b)
}

// Unwrap lets the proxy flush a watch's events.
func (w countingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
