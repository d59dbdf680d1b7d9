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
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/podsteward/podsteward/test/internal/process"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

const runLabel = "armada_job_run_id"

func TestTheExecutorsDefaultRunIsLeasedAgainAfterAPreemption(t *testing.T) {
	t.Parallel()
	executor := process.Run(t, executorBinary)
	assert.Zero(t, executor.Wait(t, patience))
	assert.Regexp(t, `^{RunID:run-0 State:Failed Reason:Disrupted .* Retryable:true}\n{RunID:run-1 State:Succeeded .*}\n$`, executor.Stdout())
	assert.Empty(t, executor.Stderr())
}

// The executor leaves its mark only through writes and reports, so to kill it on both
// sides of each is to kill it at every point that can be told apart.
func TestAnExecutorKilledAtAnyWriteReportsEveryRunAndRepeatsNoPod(t *testing.T) {
	t.Parallel()
	user := userOf(t, "executor", "")
	realcluster.Shared().Node(t, 1)
	undisturbed := &killer{}
	t.Run("never", func(t *testing.T) { assert.Equal(t, 2, runOneJob(t, user, undisturbed)) })
	require.False(t, t.Failed())
	require.Greater(t, undisturbed.writes, 20)

	var kills atomic.Int32
	t.Run("killed", func(t *testing.T) {
		for write := 1; write <= undisturbed.writes+1; write++ { // a slower run may merge fewer writes
			for side, lands := range map[string]bool{"before": false, "after": true} {
				t.Run(fmt.Sprint(side, " write ", write), func(t *testing.T) {
					t.Parallel()
					k := &killer{at: write, lands: lands}
					assert.LessOrEqual(t, runOneJob(t, user, k), 3, "a crash costs at most the run that it was launching")
					if k.process.Exited() {
						kills.Add(1)
					}
				})
			}
		}
	})
	t.Logf("%d writes, %d kills", undisturbed.writes, kills.Load())
	assert.Greater(t, kills.Load(), int32(2*20))
}

// runOneJob has a job's first pod evicted and its second succeed, and returns how many runs that took.
func runOneJob(t *testing.T, user realcluster.Access, k *killer) (runs int) {
	cluster := realcluster.Shared()
	namespace := cluster.Namespace(t)
	pods, services := watchCreates(t, namespace, podsResource, runLabel), watchCreates(t, namespace, servicesResource, runLabel)
	var evicted atomic.Pointer[types.UID]
	cluster.Kubelet().Play(t, namespace, realcluster.Behavior{Scheduled: true, Exit: func(pod *corev1.Pod) (int32, bool) {
		if evicted.CompareAndSwap(nil, &pod.UID) {
			eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, Namespace: namespace}}
			assert.NoError(t, cluster.Client.CoreV1().Pods(namespace).EvictV1(t.Context(), eviction))
		}
		return 0, *evicted.Load() != pod.UID
	}})
	s := &scheduler{reports: map[string][]report{}}
	start := func(kubeconfig string, scheduler http.Handler) *process.Process {
		return process.Run(t, executorBinary,
			"-kubeconfig", kubeconfig, "-scheduler", serve(t, scheduler), "-namespace", namespace, "-launch-timeout", "8s")
	}
	kubeconfig := kubeconfigFor(t, serve(t, k.guard(proxyFor(t, user))))
	func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.process = start(kubeconfig, k.guard(s))
	}()

	restart := sync.OnceFunc(func() { start(user.Kubeconfig, s) })
	waitUntil(t, "the job is done and nothing is left", func() bool {
		if k.process.Exited() {
			restart()
		}
		return s.done.Load() && len(names(t, namespace, "", podsResource, servicesResource, configMapsResource)) == 0
	})

	k.mu.Lock()
	defer k.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	assert.Equal(t, k.at > 0 && k.writes >= k.at, k.process.Exited(), "it ends only when it is killed")
	assert.Len(t, s.reports, s.retries+1, "no report names a run that was not leased")
	for i := range s.retries + 1 {
		run, want := runID(i), report{runID(i), "Failed", true}
		if i == s.retries {
			want.State, want.Retryable = "Succeeded", false
			assert.Len(t, pods(run), 1)
		}
		assert.GreaterOrEqual(t, len(s.reports[run]), 2, "the refused report of %s is repeated", run)
		for _, got := range s.reports[run] {
			assert.Equal(t, want, got)
		}
		if len(pods(run)) > 0 && assert.Len(t, pods(run), 1, run) && assert.Len(t, services(run), 1, run) {
			assert.Less(t, services(run)[0], pods(run)[0], "the Service of %s comes first", run)
		}
	}
	return s.retries + 1
}

type report struct {
	RunID, State string
	Retryable    bool
}

// scheduler leases one job until a run's outcome is not retryable. It refuses each run's first report.
type scheduler struct {
	done atomic.Bool

	mu      sync.Mutex
	retries int
	reports map[string][]report
}

func runID(retries int) string { return fmt.Sprint("run-", retries) }

func (s *scheduler) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	reply := "[]"
	var r report
	switch {
	case request.URL.Path == "/leases" && !s.done.Load():
		reply = fmt.Sprintf(`[{"queue": "vision", "jobID": "train", "runID": %q, "attempt": %d, "ports": [{"port": 80}],
			"pod": {"containers": [{"name": "main", "image": "trainer"}]}}]`, runID(s.retries), s.retries+1)
	case request.URL.Path == "/reports" && json.NewDecoder(request.Body).Decode(&r) == nil:
		reply, s.reports[r.RunID] = "{}", append(s.reports[r.RunID], r)
		switch {
		case len(s.reports[r.RunID]) == 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.RunID != runID(s.retries):
		case r.Retryable:
			s.retries++
		default:
			s.done.Store(true)
		}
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
		if request.Method == http.MethodGet || request.URL.Path == "/leases" {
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
