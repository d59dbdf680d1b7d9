// Sqlruns is an HTTP service that keeps its runs in SQL and runs each as a batch Job, as MLRun does.
package main

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	strictjson "sigs.k8s.io/json"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

func main() {
	kubeconfig := flag.String("kubeconfig", "", "the cluster; without it, one in this process")
	namespace := flag.String("namespace", "default", "where the Jobs run")
	db := flag.String("db", "runs.db", "the SQLite file, which replicas share")
	port := flag.Int("port", 8080, "the port on 127.0.0.1; 0 picks one")
	flag.Parse()
	ctx, s := context.Background(), &service{namespace: *namespace, store: openStore(*db)}
	if *kubeconfig == "" {
		cluster := must(podtest.New(podtest.Options{Controllers: true}))
		go func() { check(cluster.Run(ctx)) }()
		s.client = cluster
	} else {
		config := must(clientcmd.BuildConfigFromFlags("", *kubeconfig))
		config.QPS, config.Burst = 50, 100
		s.client = must(kubernetes.NewForConfig(config))
	}
	s.start(ctx)
	listener := must(net.Listen("tcp", fmt.Sprint("127.0.0.1:", *port)))
	fmt.Printf("http://%s\n", listener.Addr())
	check((&http.Server{Handler: s.handler(), ReadTimeout: 10 * time.Second}).Serve(listener))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T { check(err); return value }

type run struct {
	Image          string   `json:"image"`
	Command        []string `json:"command"`
	TimeoutSeconds int32    `json:"timeoutSeconds"`
	Retries        int32    `json:"retries"`
}

// handler names the host and checks the origin, so that no web page can reach the port.
func (s *service) handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST 127.0.0.1/runs/{project}/{uid}", s.answer(s.submit))
	mux.Handle("POST 127.0.0.1/runs/{project}/{uid}/abort", s.answer(s.abort))
	mux.Handle("GET 127.0.0.1/runs/{project}/{uid}", s.answer(func(*http.Request, grouping.Job) error { return nil }))
	return http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(mux, 64<<10))
}

// answer acts on the run that the path names, and replies with its status.
func (s *service) answer(act func(*http.Request, grouping.Job) error) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		job := grouping.Job{Namespace: s.namespace, Project: request.PathValue("project"), Name: request.PathValue("uid")}
		err := act(request, job)
		record, readErr := s.store.Get(request.Context(), job)
		switch err = cmp.Or(err, readErr); {
		case errors.Is(err, lifecycle.ErrInvalid):
			http.Error(w, err.Error(), http.StatusBadRequest)
		case errors.Is(err, sql.ErrNoRows):
			http.NotFound(w, request)
		case errors.Is(err, lifecycle.ErrConflict), errors.Is(err, lifecycle.ErrBackward):
			http.Error(w, fmt.Sprintf("too late: the run exists, and its state is %q", record.Status.State), http.StatusConflict)
		case err != nil:
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		default:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(record.Status) // it fails only if the client has gone
		}
	}
}

func (s *service) submit(request *http.Request, job grouping.Job) error {
	r := run{TimeoutSeconds: 3600}
	body, readErr := io.ReadAll(request.Body)
	badFields, err := strictjson.UnmarshalStrict(body, &r)
	if readErr == nil && strings.ContainsRune(fmt.Sprint(string(body), r), '\uFFFD') { // it stands for whatever is not Unicode
		return fmt.Errorf("%w run: the body is not UTF-8, or has half a surrogate pair or U+FFFD", lifecycle.ErrInvalid)
	} else if err := cmp.Or(scheme.Validate(job), readErr, err, errors.Join(badFields...)); err != nil {
		return fmt.Errorf("%w run: %w", lifecycle.ErrInvalid, err)
	} else if r.Image == "" || r.TimeoutSeconds < 1 || r.Retries < 0 {
		return fmt.Errorf("%w run: send an image, timeoutSeconds from 1 and retries from 0", lifecycle.ErrInvalid)
	}
	defer s.runs.Enqueue(job, 0)
	return s.store.insert(request.Context(), job, r)
}

// abort returns once the run is Aborted, which either replica writes when the Job and its pods are gone.
func (s *service) abort(request *http.Request, job grouping.Job) error {
	return wait.PollUntilContextTimeout(request.Context(), 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		status, err := s.runs.Steward.Abort(ctx, job, lifecycle.RunRef{}, "Aborted by the user.") // a repeat only reads
		return status.State.Terminal(), err
	})
}
