package examples_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/test/internal/process"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

const uidLabel = "mlrun/uid"

type replica struct {
	*process.Process
	t   *testing.T
	url string
}

func startReplica(t *testing.T, db string, args ...string) replica {
	p := process.Run(t, sqlrunsBinary, append(args, "-db", db, "-port", "0")...)
	waitUntil(t, "the replica listens", func() bool { return strings.HasSuffix(p.Stdout(), "\n") || p.Exited() })
	require.Regexp(t, `^http://127\.0\.0\.1:\d+\n$`, p.Stdout())
	return replica{p, t, strings.TrimSpace(p.Stdout()) + "/runs/vision/"}
}

// call may be used from any goroutine.
func (r replica) call(method, path, body string) (status lifecycle.Status, err error) {
	request, err := http.NewRequestWithContext(r.t.Context(), method, r.url+path, strings.NewReader(body))
	if err != nil {
		return status, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return status, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body)
		return status, fmt.Errorf("%s: %s", response.Status, text)
	}
	err = json.NewDecoder(response.Body).Decode(&status)
	return status, err
}

func (r replica) submit(uid, body string) {
	_, err := r.call(http.MethodPost, uid, body)
	require.NoError(r.t, err)
}

func (r replica) waitFor(uid string, state lifecycle.State) (status lifecycle.Status) {
	r.t.Helper()
	waitUntil(r.t, uid+" is "+string(state), func() bool {
		var err error
		status, err = r.call(http.MethodGet, uid, "")
		require.NoError(r.t, err)
		return status.State == state || status.State.Terminal()
	})
	require.Equal(r.t, state, status.State, "%+v", status)
	return status
}

// pair is two replicas on one database and one namespace.
type pair struct {
	a, b       replica
	namespace  string
	jobs, pods func(uid string) []int
}

func startPair(t *testing.T, kubelet realcluster.Behavior) pair {
	t.Parallel()
	cluster := realcluster.Shared()
	p := pair{namespace: cluster.Namespace(t)}
	cluster.Node(t, 1)
	kubelet.Scheduled = true
	cluster.Kubelet().Play(t, p.namespace, kubelet)
	p.jobs, p.pods = watchCreates(t, p.namespace, jobsResource, uidLabel), watchCreates(t, p.namespace, podsResource, uidLabel)
	db, args := filepath.Join(t.TempDir(), "runs.db"), []string{"-kubeconfig", userOf(t, "sqlruns", p.namespace).Kubeconfig, "-namespace", p.namespace}
	p.a, p.b = startReplica(t, db, args...), startReplica(t, db, args...)
	return p
}

func (p pair) left(t *testing.T, uid string) []string {
	return names(t, p.namespace, uidLabel+"="+uid, jobsResource, podsResource)
}

func TestSqlrunsServesARunWithNoCluster(t *testing.T) {
	t.Parallel()
	r := startReplica(t, filepath.Join(t.TempDir(), "runs.db"))
	r.submit("train", `{"image": "trainer"}`)
	r.waitFor("train", lifecycle.Succeeded)
}

func TestTwoReplicasLaunchEachRunOnceAndTakeTheJobsVerdict(t *testing.T) {
	var flaky atomic.Pointer[types.UID]
	p := startPair(t, realcluster.Behavior{Exit: func(pod *corev1.Pod) (int32, bool) {
		uid := pod.Labels[uidLabel]
		if uid == "flaky" {
			flaky.CompareAndSwap(nil, &pod.UID)
		}
		if uid == "broken" || uid == "flaky" && *flaky.Load() == pod.UID {
			return 1, true
		}
		return 0, uid != "slow"
	}})
	p.a.submit("flaky", `{"image": "trainer", "retries": 1}`)
	p.b.submit("broken", `{"image": "trainer"}`)
	p.a.submit("slow", `{"image": "trainer", "timeoutSeconds": 8}`)
	uids := []string{"flaky", "broken", "slow"}
	for i := range 10 {
		uids = append(uids, fmt.Sprint("run-", i))
		[]replica{p.a, p.b}[i%2].submit(fmt.Sprint("run-", i), `{"image": "trainer"}`)
	}

	assert.Equal(t, "BackoffLimitExceeded", p.a.waitFor("broken", lifecycle.Failed).Reason)
	assert.Equal(t, "DeadlineExceeded", p.b.waitFor("slow", lifecycle.Failed).Reason)
	for _, uid := range append(uids[3:], "flaky") {
		p.b.waitFor(uid, lifecycle.Succeeded)
	}
	assert.Len(t, p.pods("flaky"), 2, "the Job controller replaced the pod")
	for _, uid := range uids {
		assert.Len(t, p.jobs(uid), 1, uid)
		kept := cmp.Or(map[string]int{"flaky": 2}[uid], 1)
		if uid == "slow" {
			kept = 0
		}
		waitUntil(t, "only the finished pods of "+uid+" are left", func() bool { return len(p.left(t, uid)) == kept })
	}
}

func TestAnAbortWaitsForThePodThatTheJobMadeAgain(t *testing.T) {
	var held atomic.Bool
	p := startPair(t, realcluster.Behavior{
		Frozen: func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil && held.Load() },
		Exit: func(pod *corev1.Pod) (int32, bool) {
			return 0, pod.DeletionTimestamp != nil && pod.Annotations["victim"] == ""
		},
	})
	pods := realcluster.Shared().Client.CoreV1().Pods(p.namespace)
	running := func() (name string) {
		waitUntil(t, "a pod runs", func() bool {
			list, err := pods.List(t.Context(), metav1.ListOptions{FieldSelector: "status.phase=Running"})
			require.NoError(t, err)
			for _, pod := range list.Items {
				if pod.DeletionTimestamp == nil {
					name = pod.Name
				}
			}
			return name != ""
		})
		return name
	}
	p.a.submit("train", `{"image": "trainer", "retries": 5}`)
	first := running()
	_, err := pods.Patch(t.Context(), first, types.MergePatchType, []byte(`{"metadata": {"annotations": {"victim": "yes"}}}`), metav1.PatchOptions{})
	require.NoError(t, err)
	require.NoError(t, pods.Delete(t.Context(), first, metav1.DeleteOptions{}))
	second := running()
	require.NotEqual(t, first, second)

	// The replica that launched the run dies, and the other has its abort.
	p.a.Kill()
	held.Store(true)
	var status lifecycle.Status
	answered := make(chan error, 1)
	go func() {
		var err error
		status, err = p.b.call(http.MethodPost, "train/abort", "")
		answered <- err
	}()
	waitUntil(t, "the Job is gone and its pod is terminating", func() bool {
		pod, err := pods.Get(t.Context(), second, metav1.GetOptions{})
		require.NoError(t, err)
		return pod.DeletionTimestamp != nil && len(pod.Finalizers) == 0 && len(p.left(t, "train")) == 1
	})
	p.b.waitFor("train", lifecycle.Aborting)
	require.Empty(t, answered)

	held.Store(false) // and the pod exits with 0
	require.NoError(t, <-answered)
	assert.Equal(t, lifecycle.Aborted, status.State)
	assert.Empty(t, p.left(t, "train"))
	assert.Len(t, p.jobs("train"), 1)
	assert.Len(t, p.pods("train"), 2)
}
