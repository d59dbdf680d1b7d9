package podsteward_test

import (
	"context"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A whole controller, on the in-process cluster.
func Example() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	cluster, err := podtest.New(podtest.Options{})
	check(err)
	go func() { check(cluster.Run(ctx)) }()
	var client kubernetes.Interface = cluster
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "trainer"}}}}
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[grouping.Job]())
	defer queue.ShutDown()

	store, err := lifecycle.NewConfigMapStore(client.CoreV1(), lifecycle.ConfigMapOptions{})
	check(err)
	steward, err := podsteward.New(client.CoreV1(), store, podsteward.Options{})
	check(err)
	factory := informers.NewSharedInformerFactory(client, 0)
	check(steward.Attach(factory.Core().V1().Pods().Informer(), queue.Add))
	factory.Start(ctx.Done())
	cache.WaitForCacheSync(ctx.Done(), steward.HasSynced)

	queue.Add(grouping.Job{Namespace: "default", Project: "vision", Name: "train"})
	for {
		job, _ := queue.Get()
		result, err := steward.Sync(ctx, job, podsteward.Spec{
			Members: 8,
			Pod:     func(context.Context, podsteward.Member) (*corev1.Pod, error) { return pod, nil },
		})
		queue.Done(job)
		if err != nil {
			queue.AddRateLimited(job)
			continue
		}
		queue.Forget(job)
		if result.RequeueAfter > 0 {
			queue.AddAfter(job, result.RequeueAfter)
		}
		if result.Status.State.Terminal() {
			fmt.Println(job, result.Status.State)
			break
		}
	}
	// Output: default/vision/train Succeeded
}

// A unit test on client-go's plain fake plays the kubelet and steps the job by
// hand. Inside testing/synctest, synctest.Wait can stand in for the channel.
func Example_fakeClientset() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	client := fake.NewClientset()
	steward, err := podsteward.New(client.CoreV1(), &lifecycle.MemoryStore{}, podsteward.Options{})
	check(err)
	changed := make(chan grouping.Job, 100)
	factory := informers.NewSharedInformerFactory(client, 0)
	check(steward.Attach(factory.Core().V1().Pods().Informer(), func(job grouping.Job) { changed <- job }))
	factory.Start(ctx.Done())
	// The fake loses what is written between an informer's list and its watch.
	cache.WaitForCacheSync(ctx.Done(), steward.HasSynced, func() bool { return len(client.Actions()) >= 2 })

	job := grouping.Job{Namespace: "default", Project: "vision", Name: "train"}
	spec := podsteward.Spec{Members: 1, Pod: func(context.Context, podsteward.Member) (*corev1.Pod, error) { return &corev1.Pod{}, nil }}
	result, err := steward.Sync(ctx, job, spec)
	check(err)
	fmt.Println(result.Status.State)

	member := podsteward.Member{Submission: grouping.Submission{Job: job, ID: result.Status.Submission}, Index: 0}
	pod, err := client.CoreV1().Pods(job.Namespace).Get(ctx, member.PodName(), metav1.GetOptions{})
	check(err)
	pod.Status.Phase = corev1.PodSucceeded
	_, err = client.CoreV1().Pods(job.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	check(err)

	for !result.Status.State.Terminal() {
		result, err = steward.Sync(ctx, <-changed, spec)
		check(err)
	}
	fmt.Println(result.Status.State)
	// Output:
	// Pending
	// Succeeded
}
