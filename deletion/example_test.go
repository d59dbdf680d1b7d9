package deletion_test

import (
	"context"
	"fmt"
	"log"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/grouping"
)

func worker(name string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, Labels: map[string]string{"example.com/run": "train"}}}
}

// A controller with labels of its own deletes a job's pods and waits for them.
func Example() {
	client := fake.NewClientset(worker("train-0"), worker("train-1"))

	scheme, err := grouping.NewScheme(grouping.Layout{Job: []grouping.Source{grouping.Label("example.com/run")}})
	if err != nil {
		log.Fatal(err)
	}
	deleter, err := deletion.New(client.CoreV1(), deletion.Options{Scheme: scheme})
	if err != nil {
		log.Fatal(err)
	}

	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	target := deletion.Job(grouping.Job{Namespace: "default", Name: "train"}, nil).
		WithProgress(func(r deletion.Result) { fmt.Println(r) })
	if _, err := deleter.Delete(ctx, target); err != nil {
		fmt.Println("not aborted yet:", err)
		return
	}
	fmt.Println("Aborted")
	// Output:
	// 0 of 2 pods gone; 2 not yet terminating
	// 2 of 2 pods gone
	// Aborted
}

// A reconciler makes one step each time it is called, and requeues until the result is done.
func ExampleDeleter_Step() {
	pod := worker("train-0")
	deleter, err := deletion.New(fake.NewClientset(pod).CoreV1(), deletion.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for range 2 {
		result, err := deleter.Step(context.Background(), deletion.Pods(pod))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(result.Done(), result.RequeueAfter)
	}
	// Output:
	// false 1s
	// true 0s
}
