package podtest

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	typedbatchv1 "k8s.io/client-go/kubernetes/typed/batch/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	typedpolicyv1 "k8s.io/client-go/kubernetes/typed/policy/v1"
	"k8s.io/client-go/rest"
)

// clientset is embedded under this name so that the field is not exported.
type clientset = kubernetes.Interface

// Client is a kubernetes.Interface to a Cluster, with faults of its own. Get one
// from [Cluster.NewClient]. It is safe for concurrent use.
type Client struct {
	clientset // the fake, for whatever is not modelled

	cluster *Cluster
	name    string

	// Guarded by the cluster's lock.
	interceptors []*Interceptor
	lag          time.Duration
}

// CoreV1 returns the core API, whose pods, ConfigMaps, Secrets, volume claims and events are modelled.
func (c *Client) CoreV1() typedcorev1.CoreV1Interface { return coreClient{c.clientset.CoreV1(), c} }

// BatchV1 returns the batch API, whose Jobs are modelled under Options.Controllers.
func (c *Client) BatchV1() typedbatchv1.BatchV1Interface {
	return batchClient{c.clientset.BatchV1(), c}
}

// PolicyV1 returns the policy API, whose evictions are modelled.
func (c *Client) PolicyV1() typedpolicyv1.PolicyV1Interface {
	return policyClient{c.clientset.PolicyV1(), c}
}

// IsWatchListSemanticsUnSupported tells informers to list and then watch.
func (*Client) IsWatchListSemanticsUnSupported() bool { return true }

type coreClient struct {
	typedcorev1.CoreV1Interface
	client *Client
}

func (c coreClient) Pods(namespace string) typedcorev1.PodInterface {
	return podClient{
		resourceClient[*corev1.Pod]{c.client, &c.client.cluster.pods, namespace},
		fakePods{c.CoreV1Interface.Pods(namespace)},
	}
}

func (c coreClient) ConfigMaps(namespace string) typedcorev1.ConfigMapInterface {
	return configMapClient{resourceClient[*corev1.ConfigMap]{c.client, &c.client.cluster.configMaps, namespace}}
}

func (c coreClient) Secrets(namespace string) typedcorev1.SecretInterface {
	return secretClient{resourceClient[*corev1.Secret]{c.client, &c.client.cluster.secrets, namespace}}
}

func (c coreClient) PersistentVolumeClaims(namespace string) typedcorev1.PersistentVolumeClaimInterface {
	return claimClient{resourceClient[*corev1.PersistentVolumeClaim]{c.client, &c.client.cluster.claims, namespace}}
}

func (c coreClient) Events(namespace string) typedcorev1.EventInterface {
	return eventClient{resourceClient[*corev1.Event]{c.client, &c.client.cluster.events, namespace}}
}

func (c coreClient) Services(namespace string) typedcorev1.ServiceInterface {
	fake := c.CoreV1Interface.Services(namespace)
	if m := c.client.cluster.controllers; m != nil {
		return serviceClient{resourceClient[*corev1.Service]{c.client, &m.services, namespace}, fake}
	}
	return fake
}

type policyClient struct {
	typedpolicyv1.PolicyV1Interface
	client *Client
}

func (c policyClient) Evictions(string) typedpolicyv1.EvictionInterface {
	return evictionClient{c.client.CoreV1()}
}

// call sends a request through the client's interceptors, and performs it under
// the cluster's lock. An interceptor may do that never, twice or after call has
// returned, so perform must not use anything that the caller can still change.
func call[R any](ctx context.Context, c *Client, request Request, perform func() (R, error)) (R, error) {
	var none, result R
	if err := ctx.Err(); err != nil {
		return none, err
	}
	if err := checkPath(request); err != nil {
		return none, err
	}
	mu := &c.cluster.mu
	answered := false
	next := func() error {
		mu.Lock()
		defer mu.Unlock()
		r, err := perform()
		if err == nil {
			result, answered = r, true
		}
		return err
	}
	mu.Lock()
	interceptors := c.interceptors
	mu.Unlock()
	for i := len(interceptors) - 1; i >= 0; i-- {
		interceptor, inner := *interceptors[i], next
		next = func() error { return interceptor(ctx, request, inner) }
	}
	if err := next(); err != nil {
		return none, err
	}
	mu.Lock()
	defer mu.Unlock()
	if !answered {
		return none, errors.New("podtest: an interceptor returned nil for a request that has not succeeded")
	}
	return result, nil
}

// checkPath refuses a request for which client-go would make no URL.
func checkPath(r Request) error {
	if r.Namespace == "" && (r.Name != "" || r.Verb == "create") {
		return errors.New("an empty namespace may not be set when a resource is created or named")
	}
	if problems := rest.IsValidPathSegmentName(r.Namespace); len(problems) > 0 {
		return fmt.Errorf("invalid namespace %q: %v", r.Namespace, problems)
	}
	nameInBody := r.Verb == "create" && r.Subresource == ""
	if problems := rest.IsValidPathSegmentName(r.Name); len(problems) > 0 && !nameInBody {
		return fmt.Errorf("invalid resource name %q: %v", r.Name, problems)
	}
	return nil
}

// do is call for a request that has no result.
func do(ctx context.Context, c *Client, request Request, perform func() error) error {
	_, err := call(ctx, c, request, func() (struct{}, error) { return struct{}{}, perform() })
	return err
}
