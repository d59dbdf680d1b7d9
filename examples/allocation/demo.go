package main

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/podtest"
)

// demonstrate runs for five seconds on an in-process cluster with three pods. One
// starts, one starts after a recovery, and the kubelet of the third never answers.
func (s *scheduler) demonstrate(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	cluster, err := podtest.New(podtest.Options{Kubelet: func(pod *corev1.Pod) podtest.Script {
		if pod.Name == "healthy" {
			return podtest.Script{Fate: podtest.Runs}
		}
		return podtest.Script{Fate: podtest.Unreported}
	}})
	if err != nil {
		return err
	}
	cluster.Intercept(func(_ context.Context, request podtest.Request, next func() error) error {
		if err := next(); err != nil || request.Verb != "patch" || request.Name != "recovers" {
			return err
		}
		return cluster.Play(request.Namespace, request.Name, podtest.Script{Fate: podtest.Runs})
	})
	s.client, s.namespace, s.grace, s.backoff = cluster, "default", time.Second, 200*time.Millisecond
	for _, name := range []string{"healthy", "recovers", "stuck"} {
		if _, err := cluster.CoreV1().Pods(s.namespace).Create(ctx, newPod(name), metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return cluster.Run(ctx) })
	group.Go(func() error { return s.run(ctx) })
	return group.Wait()
}

func newPod(name string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{appLabel: "etl"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "worker"}}},
	}
}
