package podtest_test

import (
	"context"
	"fmt"
	"log"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/podtest"
)

func Example() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	cluster, err := podtest.New(podtest.Options{
		Kubelet: func(*corev1.Pod) podtest.Script {
			return podtest.Script{After: 10 * time.Millisecond, ExitCode: 137, Reason: "OOMKilled"}
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	go func() { _ = cluster.Run(ctx) }()

	// The create is performed, but its caller hears of a timeout.
	cluster.Intercept(podtest.LoseReply("create", "pods", 1))
	pods := cluster.CoreV1().Pods("default")
	_, err = pods.Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "worker"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "trainer"}}},
	}, metav1.CreateOptions{})
	fmt.Println(err)

	failed, err := pods.Watch(ctx, metav1.ListOptions{FieldSelector: "status.phase=Failed"})
	if err != nil {
		log.Fatal(err)
	}
	defer failed.Stop()
	pod := (<-failed.ResultChan()).Object.(*corev1.Pod)
	fmt.Println(pod.Name, "on", pod.Spec.NodeName, "was", pod.Status.ContainerStatuses[0].State.Terminated.Reason)
	// Output:
	// Timeout: request did not complete within the allotted timeout
	// worker on node-1 was OOMKilled
}
