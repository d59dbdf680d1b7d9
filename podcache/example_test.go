package podcache_test

import (
	"context"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/cache"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/podcache"
)

// A controller that reconciles twice in a row creates each pod once, however far
// its informer lags.
func Example() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	client := fake.NewClientset()
	factory := informers.NewSharedInformerFactoryWithOptions(client, 0, informers.WithTransform(podcache.Trim))

	pods, err := podcache.New(client.CoreV1(), podcache.Options{})
	if err != nil {
		panic(err)
	}
	if err := pods.Attach(factory.Core().V1().Pods().Informer()); err != nil {
		panic(err)
	}
	factory.Start(ctx.Done())
	cache.WaitForCacheSync(ctx.Done(), pods.HasSynced)

	job := grouping.Job{Namespace: "default", Project: "vision", Name: "train"}
	reconcile := func() error {
		if _, err := pods.Expire(ctx); err != nil {
			return err
		}
		var wanted []*corev1.Pod
		for i := range 3 {
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("train-", i)}}
			if err := (grouping.Scheme{}).Stamp(pod, grouping.Submission{Job: job, ID: "first"}, strconv.Itoa(i)); err != nil {
				return err
			}
			wanted = append(wanted, pod)
		}
		_, err := pods.Create(ctx, wanted)
		return err
	}
	for range 2 {
		if err := reconcile(); err != nil {
			panic(err)
		}
	}

	creates := 0
	for _, action := range client.Actions() {
		if action.Matches("create", "pods") {
			creates++
		}
	}
	fmt.Println(len(pods.Job(job)), "pods,", creates, "creates")
	// Output: 3 pods, 3 creates
}
