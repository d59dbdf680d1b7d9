package main

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// scripts says what a pod does, by its image.
var scripts = map[string]podtest.Script{
	"succeeds": {After: time.Minute},
	"fails":    {After: time.Second, ExitCode: 1},
	"runs":     {Fate: podtest.Runs, StopAfter: 20 * time.Second}, // and exits with 0 when it is deleted
	"hangs":    {Fate: podtest.Runs, WillNotStop: true},
}

type fixture struct {
	t       *testing.T
	cluster *podtest.Cluster
	store   store
	created atomic.Int32

	replica http.Handler
	stop    context.CancelFunc
}

func test(t *testing.T, body func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, store: tempStore(t, "runs.db")}
		f.cluster = must(podtest.New(podtest.Options{Controllers: true, Kubelet: func(pod *corev1.Pod) podtest.Script {
			f.created.Add(1)
			return scripts[pod.Spec.Containers[0].Image]
		}}))
		go func() { assert.NoError(t, f.cluster.Run(t.Context())) }()
		f.start()
		body(t, f)
	})
}

// start adds a replica, which gets the requests from now on.
func (f *fixture) start() {
	s := &service{client: f.cluster, namespace: "default", store: f.store}
	ctx, stop := context.WithCancel(f.t.Context())
	s.start(ctx)
	f.replica, f.stop = s.handler(), stop
}

func (f *fixture) call(method, path, body string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	f.replica.ServeHTTP(reply, httptest.NewRequest(method, "http://127.0.0.1:8080/runs/vision/"+path, strings.NewReader(body)))
	return reply
}

func (f *fixture) ok(method, path, body string) (status lifecycle.Status) {
	f.t.Helper()
	reply := f.call(method, path, body)
	require.Equal(f.t, http.StatusOK, reply.Code, reply.Body.String())
	require.NoError(f.t, json.Unmarshal(reply.Body.Bytes(), &status))
	return status
}

func (f *fixture) assertIs(uid string, state lifecycle.State, reason string) {
	f.t.Helper()
	status := f.ok("GET", uid, "")
	assert.Equal(f.t, state, status.State, uid)
	assert.Equal(f.t, reason, status.Reason, uid)
}

func (f *fixture) jobs() []batchv1.Job {
	return must(f.cluster.BatchV1().Jobs("default").List(f.t.Context(), metav1.ListOptions{})).Items
}

func (f *fixture) assertNothingIsLeft() {
	f.t.Helper()
	assert.Empty(f.t, f.jobs())
	assert.Empty(f.t, must(f.cluster.CoreV1().Pods("default").List(f.t.Context(), metav1.ListOptions{})).Items)
}

// assertOnlyLogsAreLeft expects that many finished pods, for an hour.
func (f *fixture) assertOnlyLogsAreLeft(pods int) {
	f.t.Helper()
	assert.Empty(f.t, f.jobs())
	assert.Len(f.t, must(f.cluster.CoreV1().Pods("default").List(f.t.Context(), metav1.ListOptions{})).Items, pods)
	time.Sleep(time.Hour)
	f.assertNothingIsLeft()
}

func TestTheJobGivesTheVerdict(t *testing.T) {
	test(t, func(t *testing.T, f *fixture) {
		f.start()
		f.ok("POST", "good", `{"image": "succeeds"}`)
		f.ok("POST", "bad", `{"image": "fails", "retries": 2}`)
		time.Sleep(5 * time.Second)
		f.assertIs("bad", lifecycle.Running, "")
		time.Sleep(5 * time.Minute)
		f.assertIs("good", lifecycle.Succeeded, "CompletionsReached")
		f.assertIs("bad", lifecycle.Failed, "BackoffLimitExceeded")
		assert.EqualValues(t, 1+3, f.created.Load(), "two replicas launch a run once")
		f.assertOnlyLogsAreLeft(1 + 3)
	})
}

func TestEachRunHasItsOwnTimeout(t *testing.T) {
	test(t, func(_ *testing.T, f *fixture) {
		f.ok("POST", "short", `{"image": "runs", "timeoutSeconds": 60}`)
		f.ok("POST", "long", `{"image": "runs", "timeoutSeconds": 300}`)
		time.Sleep(2 * time.Minute)
		f.assertIs("short", lifecycle.Failed, "DeadlineExceeded")
		f.assertIs("long", lifecycle.Running, "")
		time.Sleep(4 * time.Minute)
		f.assertIs("long", lifecycle.Failed, "DeadlineExceeded")
		f.assertNothingIsLeft()
	})
}

func TestAJobThatFinishedWhileNoReplicaRanHasNotTimedOut(t *testing.T) {
	test(t, func(_ *testing.T, f *fixture) {
		f.ok("POST", "train", `{"image": "succeeds", "timeoutSeconds": 120}`)
		time.Sleep(5 * time.Second)
		f.stop()
		time.Sleep(time.Hour)
		f.start()
		time.Sleep(time.Minute)
		f.assertIs("train", lifecycle.Succeeded, "CompletionsReached")
	})
}

func TestAnAbortReturnsOnceThePodsAreGone(t *testing.T) {
	test(t, func(t *testing.T, f *fixture) {
		f.ok("POST", "train", `{"image": "runs", "retries": 5}`)
		time.Sleep(time.Minute)
		f.start()
		assert.Equal(t, lifecycle.Aborted, f.ok("POST", "train/abort", "").State)
		f.assertNothingIsLeft()

		time.Sleep(5 * time.Minute)
		assert.Equal(t, lifecycle.Aborted, f.ok("POST", "train/abort", "").State, "the pod's exit with 0 is no success")
		assert.EqualValues(t, 1, f.created.Load())
	})
}

func TestAnAbortThatCannotFinishSaysSo(t *testing.T) {
	test(t, func(t *testing.T, f *fixture) {
		f.ok("POST", "train", `{"image": "hangs"}`)
		time.Sleep(time.Minute)
		assert.Equal(t, http.StatusServiceUnavailable, f.call("POST", "train/abort", "").Code)
		assert.Equal(t, lifecycle.Aborting, f.ok("GET", "train", "").State)
	})
}

func TestARunWhoseJobIsDeletedGetsAnother(t *testing.T) {
	test(t, func(t *testing.T, f *fixture) {
		f.ok("POST", "train", `{"image": "succeeds"}`)
		time.Sleep(5 * time.Second)
		orphan := metav1.DeleteOptions{PropagationPolicy: ptr.To(metav1.DeletePropagationOrphan)}
		require.NoError(t, f.cluster.BatchV1().Jobs("default").Delete(t.Context(), f.jobs()[0].Name, orphan))
		time.Sleep(5 * time.Minute)
		f.assertIs("train", lifecycle.Succeeded, "CompletionsReached")
		assert.EqualValues(t, 2, f.ok("GET", "train", "").Attempt)
		f.assertOnlyLogsAreLeft(1)
	})
}

func TestARunOutlivesTheReplicaThatTookIt(t *testing.T) {
	test(t, func(_ *testing.T, f *fixture) {
		dying, stop := f.replica, f.stop
		f.start()
		stop()
		synctest.Wait()
		f.replica = dying
		f.ok("POST", "train", `{"image": "succeeds"}`)
		time.Sleep(2 * time.Minute)
		f.assertIs("train", lifecycle.Succeeded, "CompletionsReached")
	})
}

func TestBadRequestsAreRefusedAndChangeNothing(t *testing.T) {
	test(t, func(t *testing.T, f *fixture) {
		f.ok("POST", "done", `{"image": "succeeds"}`)
		time.Sleep(2 * time.Minute)
		for _, c := range []struct {
			method, path, body string
			code               int
			says               string
		}{
			{"POST", "x", ``, 400, "unexpected end"},
			{"POST", "x", `{}`, 400, "image"},
			{"POST", "x", `{"image": "a", "timeout": 5}`, 400, `unknown field "timeout"`},
			{"POST", "x", `{"image": "a", "timeoutSeconds": 0}`, 400, "timeoutSeconds from 1"},
			{"POST", "x", `{"image": "a", "timeoutSeconds": 1e99}`, 400, "timeoutSeconds"},
			{"POST", "x", `{"image": "a", "retries": -1}`, 400, "retries from 0"},
			{"POST", "x", `{"image": "a"} {"image": "b"}`, 400, "after top-level value"},
			{"POST", "x", `{"image": "a"}, "command": ["b"]}`, 400, "after top-level value"},
			{"POST", "x", `{"image": "a"}}`, 400, "after top-level value"},
			{"POST", "x", `{"image": "a"}] and more`, 400, "after top-level value"},
			{"POST", "x", `{"image": "a"}` + strings.Repeat(" ", 64<<10) + "b", 400, "too large"},
			{"POST", "x", `{"image": "a", "command": ["b"], "command": ["c"]}`, 400, `duplicate field "command"`},
			{"POST", "x", `{"image": "a", "command": ["b"], "Command": ["c"]}`, 400, `unknown field "Command"`},
			{"POST", "x", "{\"image\": \"a\", \"command\": [\"caf\xe9\"]}", 400, "not UTF-8"},
			{"POST", "x", "\xff\xfe{\x00}\x00", 400, "not UTF-8"},
			{"POST", "x", `{"image": "a", "command": ["\ud83d"]}`, 400, "half a surrogate pair"},
			{"POST", "x", `{"image": "` + strings.Repeat("a", 64<<10) + `"}`, 400, "too large"},
			{"POST", "a,b=c", `{"image": "a"}`, 400, "job name"},
			{"POST", "'%20OR%201=1--/abort", ``, 400, "job name"},
			{"GET", "'%20OR%201=1--", ``, 404, "not found"},
			{"POST", "x/abort", ``, 404, "not found"},
			{"GET", "x", ``, 404, "not found"},
			{"POST", "done", `{"image": "fails"}`, 409, "the run exists"},
			{"POST", "done/abort", ``, 409, "Succeeded"},
		} {
			reply := f.call(c.method, c.path, c.body)
			assert.Equal(t, c.code, reply.Code, "%s %s %.60s", c.method, c.path, c.body)
			assert.Contains(t, reply.Body.String(), c.says)
		}
		time.Sleep(time.Minute)
		f.assertIs("done", lifecycle.Succeeded, "CompletionsReached")
		assert.EqualValues(t, 1, f.created.Load())
	})
}

func TestTheCommandReachesTheJobAsItWasSent(t *testing.T) {
	test(t, func(t *testing.T, f *fixture) {
		f.ok("POST", "train", `{"image": "runs", "command": ["café", "\ud83d\ude00", "\\ud83d > }"]}`+"\r\n")
		time.Sleep(time.Second)
		assert.Equal(t, []string{"café", "😀", `\ud83d > }`}, f.jobs()[0].Spec.Template.Spec.Containers[0].Command)
	})
}

func TestARowWithCapitalizedKeysIsRead(t *testing.T) {
	s := tempStore(t, "runs.db")
	must(s.Exec(`INSERT INTO runs (project, uid, spec, token) VALUES ('p', 'u', '{"Image":"a","Command":["b"],"TimeoutSeconds":5,"Retries":1}', 't')`))
	r, _, err := s.read(t.Context(), grouping.Job{Project: "p", Name: "u"})
	require.NoError(t, err)
	assert.Equal(t, run{Image: "a", Command: []string{"b"}, TimeoutSeconds: 5, Retries: 1}, r)
}

func TestAWebPageCannotSubmitARun(t *testing.T) {
	test(t, func(t *testing.T, f *fixture) {
		for want, change := range map[int]func(*http.Request){
			http.StatusForbidden: func(r *http.Request) { r.Header.Set("Sec-Fetch-Site", "cross-site") },
			http.StatusNotFound:  func(r *http.Request) { r.Host = "rebound.test:8080" },
		} {
			request, reply := httptest.NewRequest("POST", "http://127.0.0.1:8080/runs/vision/x", strings.NewReader(`{"image": "a"}`)), httptest.NewRecorder()
			change(request)
			f.replica.ServeHTTP(reply, request)
			assert.Equal(t, want, reply.Code)
		}
		assert.Equal(t, http.StatusNotFound, f.call("GET", "x", "").Code)
	})
}
