package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/pager"
)

const pageTimeout = time.Minute

// readCluster lists pods and, if it may, their events and their jobs' records.
func readCluster(ctx context.Context, opts options, inv *inventory, warn func(error)) error {
	client, namespace, err := connect(opts)
	if err != nil {
		return err
	}
	if err := eachItem(ctx, client.Pods(namespace).List, metav1.ListOptions{}, inv.addPod); err != nil {
		return fmt.Errorf("list pods: %w", err)
	}
	err = eachItem(ctx, client.Events(namespace).List, metav1.ListOptions{FieldSelector: "involvedObject.kind=Pod"},
		func(event *corev1.Event) error { return inv.addEvent(*event) })
	if apierrors.IsForbidden(err) {
		warn(fmt.Errorf("going on without events: %w", err))
	} else if err != nil {
		return fmt.Errorf("list events: %w", err)
	}
	if err := eachItem(ctx, client.ConfigMaps(namespace).List, metav1.ListOptions{LabelSelector: recordSelector}, inv.addRecord); err != nil {
		warn(fmt.Errorf("going on without job records, so refused creates do not show: %w", err))
	}
	return nil
}

func connect(opts options) (client typedcorev1.CoreV1Interface, namespace string, err error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = opts.kubeconfig
	rules.MigrationRules = nil // they write files
	var overrides clientcmd.ConfigOverrides
	overrides.Context.Namespace = opts.namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &overrides)

	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("no cluster is configured; give -kubeconfig, or a saved dump with -f")
	} else if err != nil {
		return nil, "", fmt.Errorf("load kubeconfig: %w", err)
	}
	if !opts.allNamespaces {
		if namespace, _, err = loader.Namespace(); err != nil {
			return nil, "", fmt.Errorf("load kubeconfig: %w", err)
		}
	}
	config.Timeout = pageTimeout
	config.QPS, config.Burst = 50, 50
	client, err = typedcorev1.NewForConfig(config)
	return client, namespace, err
}

// eachItem holds a few pages at a time, never the whole list.
func eachItem[List, Item runtime.Object](ctx context.Context, list func(context.Context, metav1.ListOptions) (List, error),
	opts metav1.ListOptions, add func(Item) error,
) error {
	pages := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) { return list(ctx, opts) })
	pages.PageBufferSize = 1
	return pages.EachListItem(ctx, opts, func(obj runtime.Object) error {
		item, ok := obj.(Item)
		if !ok {
			return fmt.Errorf("the list holds a %T", obj)
		}
		return add(item)
	})
}
