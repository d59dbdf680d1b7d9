package podtest

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	policyv1beta1 "k8s.io/api/policy/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
)

type podClient struct {
	resourceClient[*corev1.Pod]
	fakePods
}

// fakePods sits one level deeper than resourceClient, so it supplies only the
// methods that are defined nowhere else, such as those of a newer client-go.
type fakePods struct{ typedcorev1.PodInterface }

func (c podClient) List(ctx context.Context, opts metav1.ListOptions) (*corev1.PodList, error) {
	p, err := c.list(ctx, opts)
	return &corev1.PodList{ListMeta: p.ListMeta, Items: values(p.items)}, err
}

func (c podClient) Bind(ctx context.Context, binding *corev1.Binding, opts metav1.CreateOptions) error {
	if binding == nil {
		return errNoObject
	}
	name, uid, node := binding.Name, binding.UID, binding.Target.Name
	return do(ctx, c.client, c.request("create", name, "binding"), func() error {
		pod, err := c.table.get(c.namespace, name)
		switch {
		case err != nil:
			return err
		case node == "":
			return apierrors.NewBadRequest("the binding names no node")
		case pod.Spec.NodeName != "", pod.DeletionTimestamp != nil, len(pod.Spec.SchedulingGates) > 0, uid != "" && uid != pod.UID:
			return apierrors.NewConflict(corev1.Resource("pods/binding"), name, fmt.Errorf("pod %s is bound, gated, being deleted or has another UID", name))
		case len(opts.DryRun) == 0:
			c.client.cluster.bind(c.client.name, pod, node)
		}
		return nil
	})
}

func (c podClient) EvictV1(ctx context.Context, eviction *policyv1.Eviction) error {
	if eviction == nil {
		return errNoObject
	}
	request := c.request("create", eviction.Name, "eviction")
	if eviction.DeleteOptions != nil {
		eviction.DeleteOptions.DeepCopyInto(&request.DeleteOptions)
	}
	return do(ctx, c.client, request, func() error {
		pod, err := c.table.get(c.namespace, request.Name)
		if err != nil {
			return err
		}
		opts := request.DeleteOptions
		if err := c.table.check(pod, opts.Preconditions); err != nil || len(opts.DryRun) > 0 {
			return err
		}
		return c.client.cluster.disrupt(c.client.name, pod, "EvictionByEvictionAPI", "Eviction API: evicting", opts.GracePeriodSeconds)
	})
}

func (c podClient) EvictV1beta1(ctx context.Context, eviction *policyv1beta1.Eviction) error {
	if eviction == nil {
		return errNoObject
	}
	return c.EvictV1(ctx, &policyv1.Eviction{ObjectMeta: eviction.ObjectMeta, DeleteOptions: eviction.DeleteOptions})
}

func (c podClient) Evict(ctx context.Context, eviction *policyv1beta1.Eviction) error {
	return c.EvictV1beta1(ctx, eviction)
}

// evictionClient takes the namespace from the eviction, as client-go's does.
type evictionClient struct{ core typedcorev1.PodsGetter }

func (c evictionClient) Evict(ctx context.Context, eviction *policyv1.Eviction) error {
	if eviction == nil {
		return errNoObject
	}
	return c.core.Pods(eviction.Namespace).EvictV1(ctx, eviction)
}

func (podClient) Apply(context.Context, *applycorev1.PodApplyConfiguration, metav1.ApplyOptions) (*corev1.Pod, error) {
	return &corev1.Pod{}, unsupported("server-side apply")
}

func (c podClient) ApplyStatus(ctx context.Context, pod *applycorev1.PodApplyConfiguration, opts metav1.ApplyOptions) (*corev1.Pod, error) {
	return c.Apply(ctx, pod, opts)
}

func (podClient) UpdateEphemeralContainers(context.Context, string, *corev1.Pod, metav1.UpdateOptions) (*corev1.Pod, error) {
	return &corev1.Pod{}, unsupported("ephemeral containers")
}

func (podClient) UpdateResize(context.Context, string, *corev1.Pod, metav1.UpdateOptions) (*corev1.Pod, error) {
	return &corev1.Pod{}, unsupported("resizing")
}
