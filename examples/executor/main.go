// Executor runs the jobs that a scheduler leases to it, as Armada's executor does.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/podsteward/podsteward/podtest"
)

// lease is one run of a job. A retry is a lease with a new RunID.
type lease struct {
	Queue, JobID, RunID        string
	Pod                        corev1.PodSpec
	Ports                      []corev1.ServicePort
	found, canceled, preempted bool // found says that its pod was there first
}

// holdings is what the executor posts each second, and changes the answer.
type holdings struct {
	Runs  []string
	Usage map[string]int
}

type changes struct {
	Start           []lease
	Cancel, Preempt []string
}

type report struct {
	RunID, State, Reason, Message, Node string
	Containers                          []corev1.ContainerStatus
	Retryable                           bool
}

func main() {
	e := &executor{http: &http.Client{Timeout: 10 * time.Second}}
	kubeconfig := flag.String("kubeconfig", "", "the cluster; without it, run a demonstration in this process")
	flag.StringVar(&e.scheduler, "scheduler", "", "the scheduler's URL")
	flag.StringVar(&e.namespace, "namespace", "default", "where the pods run")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if *kubeconfig == "" {
		e.demonstrate(ctx, stop)
	} else {
		config := must(clientcmd.BuildConfigFromFlags("", *kubeconfig))
		config.QPS, config.Burst = 50, 100
		e.client = must(kubernetes.NewForConfig(config))
	}
	must(0, e.run(ctx))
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

// demonstrate plays a cluster, and a scheduler that leases one run.
func (e *executor) demonstrate(ctx context.Context, stop func()) {
	cluster, mux := must(podtest.New(podtest.Options{Controllers: true})), http.NewServeMux()
	go func() { must(0, cluster.Run(ctx)) }()
	mux.HandleFunc("/leases", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `{"start": [{"queue": "vision", "jobID": "train", "runID": "run-0", "pod": {"containers": [{"name": "main", "image": "trainer"}]}}]}`)
	})
	mux.HandleFunc("/reports", func(w http.ResponseWriter, request *http.Request) {
		fmt.Printf("%s\n", must(io.ReadAll(request.Body)))
		_, _ = fmt.Fprint(w, "{}")
		stop()
	})
	e.client, e.scheduler = cluster, httptest.NewServer(mux).URL
}
