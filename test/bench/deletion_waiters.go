package main

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/parallel"
)

func deleterWaiter(deleter *deletion.Deleter) waiter {
	return func(ctx context.Context, job grouping.Job) error {
		_, err := deleter.Delete(ctx, deletion.Job(job, nil))
		return err
	}
}

func selectJob(job grouping.Job) metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: jobLabel + "=" + job.Name}
}

// listAndDelete is how both peers begin.
func (s *teardownStage) listAndDelete(ctx context.Context, job grouping.Job) (*corev1.PodList, error) {
	pods := s.client.CoreV1().Pods(job.Namespace)
	list, err := pods.List(ctx, selectJob(job))
	if err != nil {
		return nil, err
	}
	return list, parallel.ForEach(ctx, list.Items, parallel.Options{Limit: 16}, func(ctx context.Context, pod corev1.Pod) error {
		return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{})
	})
}

// pollEverySecond lists until the selector matches nothing. Real pods do not end in step with it,
// so the rounds spread its first pause evenly over the second.
func (s *teardownStage) pollEverySecond(ctx context.Context, job grouping.Job) error {
	list, err := s.listAndDelete(ctx, job)
	s.polls++
	for pause := time.Duration(s.polls%serverRounds) * time.Second / serverRounds; err == nil && len(list.Items) > 0; pause = time.Second {
		time.Sleep(pause)
		list, err = s.client.CoreV1().Pods(job.Namespace).List(ctx, selectJob(job))
	}
	return err
}

// listAndWatch counts delete events, and trusts each one. It resumes a watch that the server closes.
func (s *teardownStage) listAndWatch(ctx context.Context, job grouping.Job) error {
	list, err := s.listAndDelete(ctx, job)
	if err != nil {
		return err
	}
	left := len(list.Items)
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, list.ResourceVersion, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
			opts.LabelSelector = selectJob(job).LabelSelector
			return s.client.CoreV1().Pods(job.Namespace).Watch(ctx, opts)
		},
	})
	if err != nil {
		return err
	}
	_, err = watchtools.UntilWithoutRetry(ctx, watcher, func(e watch.Event) (bool, error) {
		if e.Type == watch.Error {
			return false, apierrors.FromObject(e.Object)
		}
		if e.Type == watch.Deleted {
			left--
		}
		return left == 0, nil
	})
	return err
}
