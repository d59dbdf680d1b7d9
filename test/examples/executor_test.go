package examples_test

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/podsteward/podsteward/test/internal/process"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

const runLabel = "armada_job_run_id"

func TestTheExecutorsDefaultRunSucceeds(t *testing.T) {
	t.Parallel()
	executor := process.Run(t, executorBinary)
	assert.Zero(t, executor.Wait(t, patience))
	assert.Regexp(t, `^{"RunID":"run-0","State":"Succeeded",.*"Retryable":false}\n$`, executor.Stdout())
}

// The executor leaves its mark only through writes and reports, so to kill it on both
// sides of each is to kill it at every point that can be told apart.
func TestAnExecutorKilledAtAnyWriteRunsTheWorkOnceAndLeavesNoService(t *testing.T) {
	t.Parallel()
	user := userOf(t, "executor", "")
	realcluster.Shared().Node(t, 1)
	undisturbed := &killer{}
	t.Run("never", func(t *testing.T) {
		s := runOneJob(t, user, undisturbed)
		failed, succeeded := report{"run-0", "Failed", true}, report{"run-1", "Succeeded", false}
		assert.Equal(t, map[string][]report{"run-0": {failed, failed}, "run-1": {succeeded, succeeded}}, s.reports, "a refused report is repeated")
	})
	require.False(t, t.Failed())
	require.Greater(t, undisturbed.writes, 8)

	var kills atomic.Int32
	t.Run("killed", func(t *testing.T) {
		for write := 1; write <= undisturbed.writes+1; write++ { // a slower run may merge fewer writes
			for side, lands := range map[string]bool{"before": false, "after": true} {
				t.Run(fmt.Sprint(side, " write ", write), func(t *testing.T) {
					t.Parallel()
					k := &killer{at: write, lands: lands}
					assert.LessOrEqual(t, runOneJob(t, user, k).retries, 2, "a crash costs at most the run that it was launching")
					if k.process.Exited() {
						kills.Add(1)
					}
				})
			}
		}
	})
	t.Logf("%d writes, %d kills", undisturbed.writes, kills.Load())
	assert.Greater(t, kills.Load(), int32(2*8))
}

// runOneJob has the first run's pod rejected by its kubelet, and a later run's succeed.
func runOneJob(t *testing.T, user realcluster.Access, k *killer) *scheduler {
	cluster := realcluster.Shared()
	namespace := cluster.Namespace(t)
	pods, services := watchCreates(t, namespace, podsResource, runLabel), watchCreates(t, namespace, servicesResource, runLabel)
	cluster.Kubelet().Play(t, namespace, realcluster.Behavior{Scheduled: true, Exit: realcluster.Succeed, Frozen: func(pod *corev1.Pod) bool {
		isRejected := pod.Labels[runLabel] == runID(0) && pod.Spec.NodeName != "" && pod.Status.Phase == corev1.PodPending
		if isRejected {
			_ = cluster.Kubelet().UpdateStatus(t.Context(), pod, func(s *corev1.PodStatus) { s.Phase, s.Reason = corev1.PodFailed, "OutOfcpu" }) // it may have gone
		}
		return isRejected
	}})
	s := &scheduler{reports: map[string][]report{}}
	start := func(kubeconfig string, scheduler http.Handler) *process.Process {
		return process.Run(t, executorBinary, "-kubeconfig", kubeconfig, "-scheduler", serve(t, scheduler), "-namespace", namespace)
	}
	kubeconfig := kubeconfigFor(t, serve(t, k.guard(proxyFor(t, user))))
	func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.process = start(kubeconfig, k.guard(s))
	}()

	restart := sync.OnceFunc(func() { start(user.Kubeconfig, s) })
	waitUntil(t, "the job is done and no Service is left", func() bool {
		if k.process.Exited() {
			restart()
		}
		return s.done.Load() && len(names(t, namespace, "", servicesResource, configMapsResource)) == 0
	})

	k.mu.Lock()
	defer k.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	assert.Equal(t, k.at > 0 && k.writes >= k.at, k.process.Exited(), "it ends only when it is killed")
	last := runID(s.retries)
	for _, got := range s.reports[last] {
		assert.Equal(t, report{last, "Succeeded", false}, got)
	}
	if assert.Len(t, pods(last), 1) && assert.NotEmpty(t, services(last)) {
		assert.Less(t, services(last)[0], pods(last)[0], "the Service comes first")
	}
	for i := 1; i < s.retries; i++ {
		assert.Empty(t, pods(runID(i)), "a run that had a pod was lost")
	}
	return s
}

type report struct {
	RunID, State string
	Retryable    bool
}

// scheduler leases one job until a run succeeds. It refuses each run's first report.
type scheduler struct {
	done atomic.Bool

	mu      sync.Mutex
	retries int
	// wasHeld says that the executor has listed the present run.
	wasHeld bool
	reports map[string][]report
}

func runID(retries int) string { return fmt.Sprint("run-", retries) }

func (s *scheduler) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var body struct {
		report
		Runs []string
	}
	if err := json.NewDecoder(request.Body).Decode(&body); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	reply, run := "{}", runID(s.retries)
	switch {
	case request.URL.Path == "/reports":
		if s.reports[body.RunID] = append(s.reports[body.RunID], body.report); len(s.reports[body.RunID]) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else if body.State == "Succeeded" {
			s.done.Store(true)
		} else if body.RunID == run {
			s.retries, s.wasHeld = s.retries+1, false
		}
	case s.done.Load():
	case slices.Contains(body.Runs, run):
		s.wasHeld = true
	case s.wasHeld: // and is lost
		s.retries, s.wasHeld = s.retries+1, false
	default:
		reply = fmt.Sprintf(`{"start": [{"queue": "vision", "jobID": "train", "runID": %q, "ports": [{"port": 80}],
			"pod": {"containers": [{"name": "main", "image": "trainer"}]}}]}`, run)
	}
	_, _ = io.WriteString(w, reply)
}

// killer kills a process at one of its writes, counted from 1, before it has the answer.
type killer struct {
	at    int
	lands bool

	mu      sync.Mutex // Writes pass one at a time, so none is in flight at the kill.
	writes  int
	process *process.Process
}

func (k *killer) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodGet || request.URL.Path == "/leases" || strings.HasSuffix(request.URL.Path, "accessreviews") {
			next.ServeHTTP(w, request)
			return
		}
		k.mu.Lock()
		defer k.mu.Unlock()
		switch k.writes++; {
		case k.at == 0 || k.writes < k.at:
			next.ServeHTTP(w, request)
		case k.writes == k.at:
			if k.lands {
				next.ServeHTTP(httptest.NewRecorder(), request)
			}
			k.process.Kill()
		}
	})
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func proxyFor(t *testing.T, user realcluster.Access) http.Handler {
	server, err := url.Parse(user.Config.Host)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(server)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.Transport, err = rest.TransportFor(user.Config)
	require.NoError(t, err)
	return proxy
}

// kubeconfigFor writes a kubeconfig with no credentials.
func kubeconfigFor(t *testing.T, server string) string {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	text := `{"clusters": [{"name": "c", "cluster": {"server": %q}}], "contexts": [{"name": "c", "context": {"cluster": "c"}}], "current-context": "c"}`
	require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, text, server), 0o600))
	return path
}
