// Sparksubmit runs the Spark operator's SparkApplications on package controller. See README.md.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/podtest"
)

func main() {
	kubeconfig := flag.String("kubeconfig", "", "serve the cluster in this `file`; without it, run one application in-process")
	namespace := flag.String("namespace", "default", "the applications' namespace")
	program := flag.String("spark-submit", "spark-submit", "the submit `command`")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if *kubeconfig == "" {
		must(0, demo(ctx, *namespace))
		return
	}
	config := must(clientcmd.BuildConfigFromFlags("", *kubeconfig))
	config.QPS, config.Burst = 50, 100
	submit := sparkSubmit(must(exec.LookPath(*program)), *kubeconfig, config.Host)
	must(0, run(ctx, must(kubernetes.NewForConfig(config)), must(dynamic.NewForConfig(config)), *namespace, submit))
}

// must ends the program on an error in setting it up.
func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// demo serves an in-process cluster for three seconds. Its pods run for half a second.
func demo(ctx context.Context, namespace string) error {
	ctx, stop := context.WithTimeout(ctx, 3*time.Second)
	defer stop()
	cluster := must(podtest.New(podtest.Options{}))
	go func() { _ = cluster.Run(ctx) }()
	app := map[string]any{"apiVersion": "sparkoperator.k8s.io/v1beta2", "kind": "SparkApplication", "metadata": map[string]any{"name": "pi"}}
	must(cluster.Dynamic().Resource(applications).Namespace(namespace).Create(ctx, &unstructured.Unstructured{Object: app}, metav1.CreateOptions{}))
	return run(ctx, cluster, cluster.Dynamic(), namespace, func(ctx context.Context, _ *application, s grouping.Submission) error {
		driver := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "pi-driver"}}
		driver.Spec = corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "spark-kubernetes-driver", Image: "spark"}}}
		_, err := cluster.CoreV1().Pods(namespace).Create(ctx, must(driver, scheme.Stamp(driver, s, "driver")), metav1.CreateOptions{})
		return err
	})
}
