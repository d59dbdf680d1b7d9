// Buildrunner runs CI builds on podsteward's packages alone, with phases and labels of its own.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/podtest"
)

func main() {
	kubeconfig, namespace := flag.String("kubeconfig", "", "the cluster"), flag.String("namespace", "default", "where the builds run")
	image, shards := flag.String("image", "", "the image of a new build"), flag.Int("shards", 0, "its number of pods")
	flag.Parse()
	ctx, job := context.Background(), grouping.Job{Namespace: *namespace, Project: flag.Arg(1), Name: flag.Arg(2)}
	if *kubeconfig == "" && flag.NArg() == 0 {
		demonstrate(ctx, os.Stdout)
		return
	}
	config := must(clientcmd.BuildConfigFromFlags("", *kubeconfig))
	config.QPS, config.Burst = 50, 100
	switch r := newRunner(must(kubernetes.NewForConfig(config))); flag.Arg(0) {
	case "serve":
		check(r.serve(ctx, *namespace))
	case "submit", "retry":
		fmt.Println("attempt", must(r.submit(ctx, job, *image, *shards)).Attempt)
	case "cancel":
		fmt.Println(must(r.cancel(ctx, job)).Phase)
	case "list":
		r.watch(ctx, *namespace, nil)
		r.list(ctx, os.Stdout)
	default:
		log.Fatal("usage: buildrunner [flags] serve | list | submit PIPELINE BUILD | cancel PIPELINE BUILD | retry PIPELINE BUILD")
	}
}

func (r *runner) list(ctx context.Context, out io.Writer) {
	for _, pipeline := range r.index.Snapshot().Projects {
		must(fmt.Fprintf(out, "pipeline %q\n", pipeline.Name))
		for _, job := range pipeline.Jobs {
			b := must(r.builds.Get(ctx, job.Job))
			must(fmt.Fprintf(out, "  build %q, attempt %d: %s %q\n", job.Name, b.Attempt, b.Phase, b.Message))
			for _, obj := range r.index.Job(job.Job) {
				must(fmt.Fprintf(out, "    %T %s\n", obj, obj.GetName()))
			}
		}
	}
}

func demonstrate(ctx context.Context, out io.Writer) {
	cluster := must(podtest.New(podtest.Options{Controllers: true, Kubelet: func(*corev1.Pod) podtest.Script { return podtest.Script{Fate: podtest.Runs} }}))
	r, job := newRunner(cluster), grouping.Job{Namespace: "default", Project: "web", Name: "41"}
	go func() { check(cluster.Run(ctx)) }()
	go func() { check(r.serve(ctx, job.Namespace)) }()
	show := func(_ build, err error) { check(err); time.Sleep(2 * time.Second); r.list(ctx, out) }
	show(r.submit(ctx, job, "tests", 2))
	show(r.cancel(ctx, job))
	show(r.submit(ctx, job, "", 0))
}

func must[T any](value T, err error) T { check(err); return value }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
