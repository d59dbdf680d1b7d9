package apierr_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/podsteward/podsteward/internal/kube/apierr"
)

var pods = corev1.Resource("pods")

func status(code int32, reason metav1.StatusReason, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message}}
}

func forbidden(why string) error { return apierrors.NewForbidden(pods, "p", errors.New(why)) }
func conflict(why string) error  { return apierrors.NewConflict(pods, "p", errors.New(why)) }
func internal(why string) error  { return apierrors.NewInternalError(errors.New(why)) }

func invalid(path *field.Path, why string) error {
	return apierrors.NewInvalid(schema.GroupKind{Kind: "Pod"}, "p", field.ErrorList{field.Invalid(path, "x", why)})
}

// webhook is a denial, whose code and reason the webhook picks.
func webhook(code int32, reason metav1.StatusReason, why string) error {
	return status(code, reason, `admission webhook "check.example.com" denied the request`+why)
}

// proxy is what client-go makes of a reply that is no Status.
func proxy(code int) error {
	return apierrors.NewGenericServerResponse(code, http.MethodGet, pods, "p", "<html>", 0, true)
}

func transport(err error) error {
	return &url.Error{Op: "Post", URL: "https://cluster.example", Err: err}
}

func terminatingNamespace() error {
	err := apierrors.NewForbidden(pods, "p", errors.New("unable to create new content in namespace ns because it is being terminated"))
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: corev1.NamespaceTerminatingCause}}
	return err
}

func TestWhatAnErrorMeans(t *testing.T) {
	type meaning struct {
		kind                          apierr.Kind
		gone, conflict, quota, closed bool
	}
	for name, test := range map[string]struct {
		err  error
		want meaning
	}{
		"no such pod":       {apierrors.NewNotFound(pods, "p"), meaning{kind: apierr.Absent, gone: true}},
		"no such namespace": {apierrors.NewNotFound(corev1.Resource("namespaces"), "ns"), meaning{kind: apierr.Absent, gone: true, closed: true}},

		"a bad field":            {invalid(field.NewPath("spec", "containers"), "must not be empty"), meaning{kind: apierr.Invalid}},
		"a patch of another UID": {invalid(field.NewPath("metadata", "uid"), "field is immutable"), meaning{kind: apierr.Invalid, gone: true}},
		"a bad request":          {apierrors.NewBadRequest("cannot be handled as a Pod"), meaning{kind: apierr.Invalid}},
		"too large a body":       {apierrors.NewRequestEntityTooLargeError("limit is 3145728"), meaning{kind: apierr.Invalid}},
		"too large for etcd":     {status(500, "", "etcdserver: request is too large"), meaning{kind: apierr.Invalid}},
		"too large for gRPC": {
			status(500, "", "rpc error: code = ResourceExhausted desc = trying to send message larger than max (2200000 vs. 2097152)"),
			meaning{kind: apierr.Invalid},
		},

		"a quota":                 {forbidden("exceeded quota: q, requested: pods=1, used: pods=2, limited: pods=2"), meaning{kind: apierr.Denied, quota: true}},
		"a quota's missing limit": {forbidden("failed quota: q: must specify limits.cpu for: main"), meaning{kind: apierr.Denied}},
		"Pod Security":            {forbidden(`violates PodSecurity "restricted:latest": runAsNonRoot != true`), meaning{kind: apierr.Denied}},
		"a terminating namespace": {terminatingNamespace(), meaning{kind: apierr.Denied, closed: true}},
		"a silent webhook":        {webhook(400, "", " without explanation"), meaning{kind: apierr.Denied}},
		"a webhook's 404":         {webhook(404, metav1.StatusReasonNotFound, ": no such queue"), meaning{kind: apierr.Denied}},
		"a webhook's 409":         {webhook(409, metav1.StatusReasonConflict, ": that UID is protected"), meaning{kind: apierr.Denied}},
		"a webhook's 500":         {webhook(500, "", ": policy store is down"), meaning{kind: apierr.Denied}},
		"a webhook's missing right": {
			webhook(403, metav1.StatusReasonForbidden, `: User "w" cannot get resource "queues"`), meaning{kind: apierr.Denied},
		},
		"an admission policy": {
			status(422, metav1.StatusReasonInvalid, `pods "p" is forbidden: ValidatingAdmissionPolicy 'v' with binding 'b' denied request: failed expression: has(object.metadata.uid)`),
			meaning{kind: apierr.Denied},
		},

		"no token": {apierrors.NewUnauthorized("Unauthorized"), meaning{kind: apierr.NoPermission}},
		"RBAC":     {forbidden(`User "u" cannot patch resource "pods" in API group "" in the namespace "ns"`), meaning{kind: apierr.NoPermission}},
		"an owner reference": {
			forbidden("cannot set an ownerRef on a resource you can't delete: , <nil>"), meaning{kind: apierr.NoPermission},
		},
		"a blocking owner reference": {
			forbidden("cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on: , <nil>"),
			meaning{kind: apierr.NoPermission},
		},

		"a lost write": {conflict("the object has been modified; please apply your changes to the latest version and try again"), meaning{kind: apierr.Transient, conflict: true}},
		"a delete of another UID": {
			conflict("the UID in the precondition (a) does not match the UID in record (b). The object might have been deleted and then recreated"),
			meaning{kind: apierr.Transient, conflict: true, gone: true},
		},
		"the same from storage": {
			conflict("Precondition failed: UID in precondition: a, UID in object meta: b"), meaning{kind: apierr.Transient, conflict: true, gone: true},
		},
		"a taken name":           {apierrors.NewAlreadyExists(pods, "p"), meaning{kind: apierr.Transient}},
		"a taken generated name": {apierrors.NewGenerateNameConflict(pods, "p", 1), meaning{kind: apierr.Transient}},
		"throttling":             {apierrors.NewTooManyRequests("try again later", 1), meaning{kind: apierr.Transient}},
		"an expired list":        {apierrors.NewResourceExpired("too old resource version"), meaning{kind: apierr.Transient}},
		"a proxy's 404":          {proxy(404), meaning{kind: apierr.Transient}},
		"a webhook that is down": {internal(`failed calling webhook "check.example.com": connection refused`), meaning{kind: apierr.Transient}},
		"a failed dial":          {transport(&net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}), meaning{kind: apierr.Transient}},
		"the client's rate limit": {
			fmt.Errorf("client rate limiter Wait returned an error: %w", context.DeadlineExceeded), meaning{kind: apierr.Transient},
		},

		"an etcd timeout":    {status(500, "", "etcdserver: request timed out"), meaning{kind: apierr.Unanswered}},
		"a server timeout":   {apierrors.NewTimeoutError("request did not complete", 0), meaning{kind: apierr.Unanswered}},
		"a proxy's 502":      {proxy(502), meaning{kind: apierr.Unanswered}},
		"a proxy's 408":      {proxy(408), meaning{kind: apierr.Unanswered}},
		"a reset connection": {transport(&net.OpError{Op: "read", Err: syscall.ECONNRESET}), meaning{kind: apierr.Unanswered}},
		"a cut reply":        {transport(io.ErrUnexpectedEOF), meaning{kind: apierr.Unanswered}},
		"our own deadline":   {transport(context.DeadlineExceeded), meaning{kind: apierr.Unanswered}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, err := range []error{test.err, fmt.Errorf("create pod p: %w", test.err)} {
				got := meaning{apierr.Of(err), apierr.IsGone(err), apierr.IsConflict(err), apierr.IsQuota(err), apierr.IsNamespaceClosed(err)}
				assert.Equal(t, test.want, got)
				assert.Equal(t, test.want.kind == apierr.Absent, apierr.IsAbsent(err))
			}
		})
	}
}

func TestNoErrorMeansNothing(t *testing.T) {
	assert.Equal(t, apierr.None, apierr.Of(nil))
	assert.False(t, apierr.Of(nil).IsTransient() || apierr.IsGone(nil) || apierr.IsConflict(nil) || apierr.IsQuota(nil) || apierr.IsNamespaceClosed(nil))
}
