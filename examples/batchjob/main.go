// Batchjob runs the Indexed batch/v1 Jobs whose managedBy is podsteward.dev/batchjob, in the Job controller's place.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/podtest"
)

func main() {
	kubeconfig := flag.String("kubeconfig", "", "the cluster; without it, a small array runs on podtest")
	qps, track := flag.Int("qps", 50, "the most requests a second"), flag.Bool("track", true, "keep each pod until its result is recorded")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if *kubeconfig == "" {
		check(demonstrate(ctx, os.Stdout))
		return
	}
	config := must(clientcmd.BuildConfigFromFlags("", *kubeconfig))
	config.QPS, config.Burst = float32(*qps), 2**qps
	check(serve(ctx, must(kubernetes.NewForConfig(config)), *track))
}

// demonstrate runs five indexes, two at a time. Index 3 always fails.
func demonstrate(ctx context.Context, out io.Writer) error {
	cluster := must(podtest.New(podtest.Options{Controllers: true, Kubelet: func(pod *corev1.Pod) (script podtest.Script) {
		if script.After = 200 * time.Millisecond; pod.Labels[indexKey] == "3" {
			script.ExitCode = 1
		}
		return script
	}}))
	go func() { check(cluster.Run(ctx)) }()
	go func() { check(serve(ctx, cluster, true)) }()
	jobs := cluster.BatchV1().Jobs("default")
	job, err := jobs.Create(ctx, &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "sweep"}, Spec: batchv1.JobSpec{
		ManagedBy: ptr.To(managedBy), CompletionMode: ptr.To(batchv1.IndexedCompletion),
		Completions: ptr.To[int32](5), Parallelism: ptr.To[int32](2), BackoffLimitPerIndex: ptr.To[int32](0),
		Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "main", Image: "sweep"}}}},
	}}, metav1.CreateOptions{})
	for ; err == nil; job, err = jobs.Get(ctx, job.Name, metav1.GetOptions{}) {
		if end := conditionOf(job, batchv1.JobComplete, batchv1.JobFailed); end != nil {
			_, err = fmt.Fprintf(out, "%s (%s): completed %s, failed %s\n", end.Type, end.Reason, job.Status.CompletedIndexes, *job.Status.FailedIndexes)
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	return err
}

func must[T any](value T, err error) T { check(err); return value }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
