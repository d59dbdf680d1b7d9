package podtest

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Request describes one API call. What it points to is read-only.
type Request struct {
	// Verb is as in RBAC: "get", "list", "watch", "create", "update", "patch",
	// "delete" or "deletecollection".
	Verb string
	// Resource is the plural name, as in [Change], or a path such as "/version" for
	// a call of CoreV1's REST client. Subresource is empty, "status",
	// "eviction", "binding" or "log".
	Resource, Subresource string
	Namespace, Name       string
	// DryRun is set for a create, an update or a patch that is to store nothing.
	DryRun bool

	Object        metav1.Object        // of a create or an update
	Patch         []byte               // of a patch
	DeleteOptions metav1.DeleteOptions // of a delete, a deletecollection or an eviction
	ListOptions   metav1.ListOptions   // of a list, a watch or a deletecollection
}

// Interceptor stands between a client and the cluster. Calling next performs the
// request, and the caller gets the error that the interceptor returns.
//
// It runs in the caller's goroutine, outside all locks. It may block, call the
// cluster, skip next, or leave next to another goroutine: next works even after
// ctx has ended, like a request that is already on the wire. Returning nil is an
// error for the caller unless next has succeeded.
type Interceptor func(ctx context.Context, request Request, next func() error) error

// Intercept passes this client's calls through interceptor until remove is
// called. Of several interceptors, the one added first is outermost.
func (c *Client) Intercept(interceptor Interceptor) (remove func()) {
	if interceptor == nil {
		return func() {}
	}
	c.cluster.mu.Lock()
	defer c.cluster.mu.Unlock()
	// Calls in flight hold the old slice, so it is never changed in place.
	c.interceptors = append(slices.Clip(c.interceptors), &interceptor)
	return func() {
		c.cluster.mu.Lock()
		defer c.cluster.mu.Unlock()
		c.interceptors = slices.DeleteFunc(slices.Clone(c.interceptors), func(i *Interceptor) bool { return i == &interceptor })
	}
}

// Fail returns an Interceptor that answers the next n matching requests with err
// and does not perform them. An empty verb or resource matches all, a resource
// includes its subresources, and a negative n never runs out.
func Fail(verb, resource string, n int, err error) Interceptor {
	return limited(verb, resource, n, func(func() error) error { return err })
}

// LoseReply returns an Interceptor that performs the next n matching requests and
// then reports a timeout, whatever the result was. It matches as [Fail] does.
func LoseReply(verb, resource string, n int) Interceptor {
	return limited(verb, resource, n, func(next func() error) error {
		_ = next() // This is the reply that is lost.
		return apierrors.NewTimeoutError("request did not complete within the allotted timeout", 0)
	})
}

func limited(verb, resource string, n int, fault func(next func() error) error) Interceptor {
	var used atomic.Int64
	return func(_ context.Context, request Request, next func() error) error {
		matches := (verb == "" || verb == request.Verb) && (resource == "" || resource == request.Resource)
		if matches && (n < 0 || used.Add(1) <= int64(n)) {
			return fault(next)
		}
		return next()
	}
}

// SetLag delays every event on this client's watches, and so its informers, by
// lag. It also applies to events already on their way: SetLag(0) releases them.
// Gets and lists stay current.
func (c *Client) SetLag(lag time.Duration) {
	c.cluster.mu.Lock()
	defer c.cluster.mu.Unlock()
	c.lag = lag
	for _, s := range c.streams() {
		s.recheck()
	}
}

// Drop is a way to lose a watch.
type Drop int

const (
	// Closed ends the watch cleanly. A new one can resume where it stopped.
	Closed Drop = iota
	// Silenced leaves the watch open, but it delivers nothing more.
	Silenced
	// Expired ends the watch with 410, which makes an informer list again.
	Expired
)

// DropWatches breaks this client's open watches. Events that lag is holding back
// are lost with them. Later watches work.
func (c *Client) DropWatches(how Drop) {
	c.cluster.mu.Lock()
	defer c.cluster.mu.Unlock()
	for _, s := range c.streams() {
		s.drop(how)
	}
}

func (c *Client) streams() (streams []stream) {
	for _, t := range c.cluster.tables {
		streams = append(streams, t.streamsOf(c)...)
	}
	return streams
}
