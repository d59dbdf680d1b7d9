package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
)

// checkTries allows for an API server that has just started, and for a moment refuses what it should allow.
const checkTries = 3

// right is a verb on a resource.
type right authorizationv1.ResourceAttributes

func rightsTo(resource schema.GroupResource, subresource string, verbs ...string) (rights []right) {
	for _, verb := range verbs {
		rights = append(rights, right{Verb: verb, Group: resource.Group, Resource: resource.Resource, Subresource: subresource})
	}
	return rights
}

// String has the words of the server's own denial.
func (r right) String() string {
	return fmt.Sprintf("cannot %s resource %q in API group %q", r.Verb, path.Join(r.Resource, r.Subresource), r.Group)
}

// Check returns an error that names each right that the Role lacks, or a kind that is not served, or else why the server
// does not answer. [Controller.Run] calls it, unless it has succeeded before.
func (c *Controller[T]) Check(ctx context.Context) (err error) {
	if c.checked.Load() {
		return nil
	}
	stopped := wait.ExponentialBackoffWithContext(ctx, wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Steps: checkTries}, func(ctx context.Context) (bool, error) {
		err = c.check(ctx)
		return err == nil, nil
	})
	if stopped != nil {
		return fmt.Errorf("controller %s: %w", c.name, cmp.Or(err, stopped))
	}
	c.checked.Store(true)
	return nil
}

func (c *Controller[T]) check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	pods := corev1.Resource("pods")
	create, patch := rightsTo(pods, "", "create")[0], rightsTo(pods, "", "patch")[0]
	needed := slices.Concat(rightsTo(pods, "", "get", "list", "watch", "delete"), c.source.rights)
	if c.records != nil {
		needed = append(needed, rightsTo(corev1.Resource("configmaps"), "", "create", "get", "list", "watch", "patch", "delete")...)
	}
	denied, err := c.denied(ctx, append(needed, create, patch))
	if err != nil {
		return fmt.Errorf("check the controller's rights: %w", err)
	}
	if missing := slices.DeleteFunc(needed, func(r right) bool { return !denied.Has(r) }); len(missing) > 0 {
		where := "namespace " + c.namespace
		if c.namespace == "" {
			where = "all namespaces (Options.Namespace would narrow that)"
		}
		names := make([]string, len(missing))
		for i, r := range missing {
			names[i] = r.String()
		}
		return fmt.Errorf("its Role lacks rights in %s: it %s", where, strings.Join(names, ", and "))
	}
	if c.source.probe != nil {
		if err := c.source.probe(ctx); err != nil {
			return err
		}
	}
	log := klog.FromContext(ctx).WithValues("controller", c.name)
	c.tracks = !c.opts.NoTracking && !denied.Has(patch)
	if denied.Has(create) {
		log.Info("The Role lacks a right, so only jobs whose pods something else creates can run", "right", create.String())
	} else if !c.tracks && !c.opts.NoTracking {
		log.Info("The Role lacks a right, so pods are not tracked", "right", patch.String())
	}
	return nil
}

// denied asks the server. A real one lets anyone ask, so one that says no even to that cannot tell, as a fake cannot.
func (c *Controller[T]) denied(ctx context.Context, rights []right) (denied sets.Set[right], err error) {
	denied = sets.New[right]()
	for i, r := range append([]right{{Verb: "create", Group: authorizationv1.GroupName, Resource: "selfsubjectaccessreviews"}}, rights...) {
		attributes := authorizationv1.ResourceAttributes(r)
		if i > 0 {
			attributes.Namespace = c.namespace
		}
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &attributes}}
		review, err = c.client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		switch {
		case isUnanswered(err):
			return nil, err
		case err == nil && review.Status.Allowed:
		case i == 0:
			return denied, nil
		case err != nil:
			return nil, err
		default:
			denied.Insert(r)
		}
	}
	return denied, nil
}

// isUnanswered reports whether err is that of a connection, a login or a server that is not well.
func isUnanswered(err error) bool {
	var connection *url.Error
	return errors.As(err, &connection) || apierrors.IsUnauthorized(err) || apierrors.IsServiceUnavailable(err) || apierrors.IsTooManyRequests(err)
}
