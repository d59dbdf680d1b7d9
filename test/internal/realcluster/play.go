package realcluster

import (
	"context"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

const (
	playWorkers = 8
	playRecheck = 100 * time.Millisecond
	// sigterm is the exit code of a container that stops because its pod is deleted.
	sigterm = 143
)

// Behavior says what becomes of pods. With the zero value a pod is bound to
// [DefaultNode], runs until it is deleted, and then exits with 143 and goes.
//
// The functions are called concurrently, on each change of a pod and every
// 100 ms, so their answers may change with time. They must not change the pod.
type Behavior struct {
	// Scheduled leaves binding to the real scheduler.
	Scheduled bool
	// Frozen pods are left alone, deleted or not, as on a dead node.
	Frozen func(*corev1.Pod) bool
	// Waiting returns why a pod's containers cannot start, or nil to start them.
	Waiting func(*corev1.Pod) *corev1.ContainerStateWaiting
	// Exit says whether a running pod exits now, and with which code.
	Exit func(*corev1.Pod) (code int32, now bool)
}

// Succeed is a [Behavior.Exit] by which every pod exits with 0 as soon as it runs.
func Succeed(*corev1.Pod) (code int32, now bool) { return 0, true }

// Play serves a namespace's pods in the background until the test ends. An
// empty namespace means all of them.
func (k Kubelet) Play(t testing.TB, namespace string, behavior Behavior) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		k.Serve(t.Context(), namespace, behavior, func(err error) { t.Errorf("kubelet: %v", err) })
	}()
	t.Cleanup(func() { <-done })
}

// Serve is Play for a program that is not a test: it blocks until ctx ends.
// Failed writes are tried again; those that the server calls invalid also go to onInvalid.
func (k Kubelet) Serve(ctx context.Context, namespace string, behavior Behavior, onInvalid func(error)) {
	k.exact = true // A step chosen from a stale copy must not undo a later one.
	queue := workqueue.NewTypedDelayingQueue[string]()
	enqueue := func(obj any) { queue.Add(cache.MetaObjectToName(obj.(*corev1.Pod)).String()) }
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: k.listWatch(namespace),
		ObjectType:    &corev1.Pod{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, obj any) { enqueue(obj) }},
	})

	var wg sync.WaitGroup
	for range playWorkers {
		wg.Go(func() {
			for key, closed := queue.Get(); !closed; key, closed = queue.Get() {
				if obj, exists, _ := store.GetByKey(key); exists {
					if err := k.step(ctx, obj.(*corev1.Pod), behavior); apierrors.IsInvalid(err) {
						onInvalid(err)
					}
					queue.AddAfter(key, playRecheck)
				}
				queue.Done(key)
			}
		})
	}
	informer.RunWithContext(ctx)
	queue.ShutDown()
	wg.Wait()
}

// step moves a pod on by at most one write.
func (k Kubelet) step(ctx context.Context, pod *corev1.Pod, b Behavior) error {
	deleting := pod.DeletionTimestamp != nil
	switch {
	case b.Frozen != nil && b.Frozen(pod):
		return nil
	case pod.Spec.NodeName == "":
		if b.Scheduled || deleting || len(pod.Spec.SchedulingGates) > 0 {
			return nil
		}
		return k.Bind(ctx, pod, DefaultNode)
	case pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed:
		if deleting && *pod.DeletionGracePeriodSeconds > 0 {
			return k.FinishDeletion(ctx, pod)
		}
		return nil
	case pod.Status.Phase == corev1.PodPending && !deleting:
		return k.start(ctx, pod, b)
	}
	if pod.Status.Phase == corev1.PodRunning && b.Exit != nil {
		if code, now := b.Exit(pod); now {
			return k.Exit(ctx, pod, code)
		}
	}
	if deleting {
		return k.Exit(ctx, pod, sigterm)
	}
	return nil
}

func (k Kubelet) start(ctx context.Context, pod *corev1.Pod, b Behavior) error {
	var waiting *corev1.ContainerStateWaiting
	if b.Waiting != nil {
		waiting = b.Waiting(pod)
	}
	if waiting == nil {
		return k.Run(ctx, pod)
	}
	for _, container := range pod.Status.ContainerStatuses {
		if reported := container.State.Waiting; reported != nil && *reported == *waiting {
			return nil
		}
	}
	return k.Wait(ctx, pod, waiting.Reason, waiting.Message)
}

func (k Kubelet) listWatch(namespace string) cache.ListerWatcher {
	pods := k.pods.Pods(namespace)
	return cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			return pods.List(ctx, opts)
		},
		WatchFuncWithContext: func(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
			return pods.Watch(ctx, opts)
		},
	}, noStreaming{})
}

// noStreaming opts out of streaming lists, whose backoff ignores cancellation.
type noStreaming struct{}

func (noStreaming) IsWatchListSemanticsUnSupported() bool { return true }
