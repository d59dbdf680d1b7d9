// Executor runs the jobs that a scheduler leases to it, as Armada's executor does.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/podsteward/podsteward/podtest"
)

// lease is one run of a job. A retry is a lease with a new RunID and a higher Attempt.
type lease struct {
	Queue, JobID, RunID string
	Attempt             int64
	Pod                 corev1.PodSpec
	Ports               []corev1.ServicePort
}

type report struct {
	RunID, State, Reason, Message string
	Retryable                     bool
}

func main() {
	e := &executor{http: &http.Client{Timeout: 10 * time.Second}}
	kubeconfig := flag.String("kubeconfig", "", "the cluster; without it, run a demonstration in this process")
	flag.StringVar(&e.scheduler, "scheduler", "", "the scheduler's URL")
	flag.StringVar(&e.namespace, "namespace", "default", "where the pods run")
	flag.DurationVar(&e.launchTimeout, "launch-timeout", time.Minute, "how long a pod may take to appear")
	flag.Parse()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	if *kubeconfig == "" {
		e.demonstrate(ctx, stop)
	} else {
		config := must(clientcmd.BuildConfigFromFlags("", *kubeconfig))
		config.QPS, config.Burst = 50, 100
		e.client, e.dynamic = must(kubernetes.NewForConfig(config)), must(dynamic.NewForConfig(config))
	}
	if err := e.run(ctx); err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// post is a call to the scheduler, with JSON both ways.
func post[Request, Reply any](ctx context.Context, e *executor, path string, body Request, reply *Reply) error {
	text, _ := json.Marshal(body) // strings and numbers cannot fail
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.scheduler+path, bytes.NewReader(text))
	if err != nil {
		return err
	}
	response, err := e.http.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("post %s: %s", request.URL, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(reply)
}

// demonstrate plays a cluster that preempts a job's first run, and a scheduler that leases it again.
func (e *executor) demonstrate(ctx context.Context, stop func()) {
	fates := map[string]podtest.Fate{"run-0": podtest.Preempted}
	cluster := must(podtest.New(podtest.Options{Controllers: true, Kubelet: func(pod *corev1.Pod) podtest.Script {
		return podtest.Script{Fate: fates[pod.Labels["armada_job_run_id"]], After: time.Second}
	}}))
	go func() { _ = cluster.Run(ctx) }() // it fails only on a bad script
	var retries atomic.Int64
	mux, pod := http.NewServeMux(), corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "trainer"}}}
	mux.HandleFunc("/leases", func(w http.ResponseWriter, _ *http.Request) {
		n := retries.Load()
		_ = json.NewEncoder(w).Encode([]lease{{"vision", "train", fmt.Sprint("run-", n), n, pod, []corev1.ServicePort{{Port: 80}}}})
	})
	mux.HandleFunc("/reports", func(w http.ResponseWriter, request *http.Request) {
		var r report
		_ = json.NewDecoder(request.Body).Decode(&r)
		fmt.Printf("%+v\n", r)
		if retries.Add(1); !r.Retryable {
			stop()
		}
		_, _ = fmt.Fprint(w, "{}")
	})
	e.client, e.dynamic, e.scheduler = cluster, cluster.Dynamic(), httptest.NewServer(mux).URL
}
