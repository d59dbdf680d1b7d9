package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/podtest"
)

// fixture is a cluster, and a scheduler that executors reach as their HTTP transport.
type fixture struct {
	t       *testing.T
	cluster *podtest.Cluster
	latest  *executor

	mu      sync.Mutex
	pending changes // sent once
	down    string  // a path that answers 503
	held    holdings
	reports []report
	last    report   // in full
	created []string // the run of each pod
}

// test gives each pod the script of its run, and by default lets it run on.
func test(t *testing.T, scripts map[string]podtest.Script, body func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t}
		var err error
		f.cluster, err = podtest.New(podtest.Options{Controllers: true, Kubelet: func(pod *corev1.Pod) podtest.Script {
			run := pod.Labels["armada_job_run_id"]
			f.with(func() { f.created = append(f.created, run) })
			if script, ok := scripts[run]; ok {
				return script
			}
			return podtest.Script{Fate: podtest.Runs, StopAfter: 20 * time.Second}
		}})
		require.NoError(t, err)
		go func() { assert.NoError(t, f.cluster.Run(t.Context())) }()
		body(t, f)
	})
}

func (f *fixture) with(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

func (f *fixture) RoundTrip(request *http.Request) (*http.Response, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	reply := httptest.NewRecorder()
	var err error
	switch request.URL.Path {
	case f.down:
		reply.WriteHeader(http.StatusServiceUnavailable)
	case "/leases":
		f.held = holdings{}
		err = errors.Join(json.NewDecoder(request.Body).Decode(&f.held), json.NewEncoder(reply).Encode(f.pending))
		f.pending = changes{}
	case "/reports":
		var r report
		err = errors.Join(json.NewDecoder(request.Body).Decode(&r), json.NewEncoder(reply).Encode(struct{}{}))
		f.last, r.Message, r.Node, r.Containers = r, "", "", nil
		f.reports = append(f.reports, r)
	}
	return reply.Result(), err
}

// start runs an executor until stop is called or the test ends.
func (f *fixture) start() (client *podtest.Client, stop func()) {
	client = f.cluster.NewClient("executor")
	e := &executor{client: client, http: &http.Client{Transport: f}, scheduler: "http://127.0.0.1", namespace: "default"}
	f.latest = e
	ctx, cancel := context.WithCancel(f.t.Context())
	var wg sync.WaitGroup
	wg.Go(func() { assert.NoError(f.t, e.run(ctx)) })
	stop = func() { cancel(); wg.Wait() }
	f.t.Cleanup(stop)
	return client, stop
}

// send answers the next request with the changes, and lets time pass.
func (f *fixture) send(wait time.Duration, c changes) {
	f.with(func() { f.pending = c })
	time.Sleep(wait)
}

func (f *fixture) assertSoFar(created []string, reports ...report) {
	f.t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	assert.ElementsMatch(f.t, created, f.created)
	assert.ElementsMatch(f.t, reports, f.reports)
}

// objects returns each pod and Service with its run, and a word for each record.
func (f *fixture) objects() (found []string) {
	core, ctx, all := f.cluster.CoreV1(), f.t.Context(), metav1.ListOptions{}
	pods, podsErr := core.Pods("default").List(ctx, all)
	services, servicesErr := core.Services("default").List(ctx, all)
	records, recordsErr := core.ConfigMaps("default").List(ctx, all)
	require.NoError(f.t, errors.Join(podsErr, servicesErr, recordsErr))
	for _, pod := range pods.Items {
		found = append(found, "pod "+pod.Name+" "+pod.Labels["armada_job_run_id"])
	}
	for _, service := range services.Items {
		found = append(found, "service "+service.Name+" "+service.Spec.Selector["armada_job_run_id"])
	}
	return append(found, slices.Repeat([]string{"record"}, len(records.Items))...)
}

func start(runs ...string) (c changes) {
	for _, run := range runs {
		pod := corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "trainer"}}}
		c.Start = append(c.Start, lease{Queue: "vision", JobID: "train", RunID: run, Pod: pod, Ports: []corev1.ServicePort{{Port: 80}}})
	}
	return c
}

func TestOnlyARunThatNeverStartedIsOfferedForRetry(t *testing.T) {
	test(t, map[string]podtest.Script{
		"a": {After: time.Second}, "b": {After: time.Second, ExitCode: 1}, "c": {Fate: podtest.Preempted, After: time.Second},
		"d": {Fate: podtest.Waits, Reason: "InvalidImageName"}, "e": {Fate: podtest.Unschedulable},
	}, func(t *testing.T, f *fixture) {
		f.start()
		f.send(41*time.Minute, start("a", "b", "c", "d", "e", "Not_A_Name"))
		f.assertSoFar([]string{"a", "b", "c", "d", "e"},
			report{RunID: "a", State: "Succeeded"},
			report{RunID: "b", State: "Failed", Reason: "Failed"},
			report{RunID: "c", State: "Failed", Reason: "Disrupted"},
			report{RunID: "d", State: "Failed", Reason: "BadImage"},
			report{RunID: "e", State: "Failed", Reason: "Unschedulable", Retryable: true},
			report{RunID: "Not_A_Name", State: "Failed", Reason: "LaunchFailed"})
		assert.Empty(t, f.objects())
		f.with(func() { assert.Empty(t, f.held.Runs) })
	})
}

func TestAFullQuotaIsRetryable(t *testing.T) {
	test(t, nil, func(_ *testing.T, f *fixture) {
		f.cluster.SetQuota("default", 0)
		f.start()
		f.send(time.Minute, start("a"))
		f.assertSoFar(nil, report{RunID: "a", State: "Failed", Reason: "LaunchFailed", Retryable: true})
	})
}

func TestAFailedPodStaysLongerThanOneThatSucceeded(t *testing.T) {
	test(t, map[string]podtest.Script{"a": {After: time.Second}, "b": {After: time.Second, ExitCode: 1}}, func(t *testing.T, f *fixture) {
		f.start()
		f.send(2*time.Minute, start("a", "b"))
		assert.Equal(t, []string{"pod armada-a-0 a", "pod armada-b-0 b"}, f.objects())
		time.Sleep(6 * time.Minute)
		assert.Equal(t, []string{"pod armada-b-0 b"}, f.objects())
	})
}

func TestACancelOrAPreemptionIsReportedOnceThePodIsGoneAndWithItsLastState(t *testing.T) {
	for want, c := range map[[2]string]changes{{"Aborted", "AbortRequested"}: {Cancel: []string{"a"}}, {"Failed", "Preempted"}: {Preempt: []string{"a"}}} {
		test(t, nil, func(t *testing.T, f *fixture) {
			f.start()
			f.send(time.Minute, start("a"))
			f.send(15*time.Second, c)
			f.assertSoFar([]string{"a"})
			time.Sleep(time.Minute)
			f.assertSoFar([]string{"a"}, report{RunID: "a", State: want[0], Reason: want[1]})
			assert.Empty(t, f.objects())
			f.with(func() {
				assert.Equal(t, "node-1", f.last.Node)
				require.Len(t, f.last.Containers, 1)
				assert.NotNil(t, f.last.Containers[0].State.Terminated)
			})
		})
	}
}

func TestARestartRebuildsFromThePodsThoughTheSchedulerIsDownOrLeasesARunAgain(t *testing.T) {
	test(t, map[string]podtest.Script{"ends": {After: 2 * time.Minute}}, func(t *testing.T, f *fixture) {
		_, stop := f.start()
		f.send(time.Minute, start("ends", "runs"))
		stop()
		time.Sleep(time.Hour)
		f.with(func() { f.down = "/leases" })
		f.start()
		f.send(time.Minute, start("runs"))
		f.with(func() { f.down = "" })
		time.Sleep(time.Hour)
		f.assertSoFar([]string{"ends", "runs"}, report{RunID: "ends", State: "Succeeded"})
		assert.Equal(t, []string{"pod armada-runs-0 runs", "service armada-runs-0 runs"}, f.objects())
		f.with(func() { assert.Equal(t, []string{"runs"}, f.held.Runs) })
	})
}

func TestAFinishedPodStaysUntilItsRunIsReported(t *testing.T) {
	test(t, map[string]podtest.Script{"a": {After: time.Second}}, func(t *testing.T, f *fixture) {
		f.down = "/reports"
		f.start()
		f.send(time.Hour, start("a"))
		assert.Equal(t, []string{"pod armada-a-0 a"}, f.objects())
		f.with(func() { f.down = "" })
		time.Sleep(time.Hour)
		f.assertSoFar([]string{"a"}, report{RunID: "a", State: "Succeeded"})
		assert.Empty(t, f.objects())
	})
}

func TestUsageCountsAPodBeforeTheInformerShowsIt(t *testing.T) {
	test(t, map[string]podtest.Script{"a": {After: time.Minute}}, func(t *testing.T, f *fixture) {
		client, _ := f.start()
		client.SetLag(30 * time.Second)
		f.send(5*time.Second, start("a", "b"))
		f.with(func() { assert.Equal(t, map[string]int{"vision": 2}, f.held.Usage) })
		time.Sleep(2 * time.Minute)
		f.with(func() { assert.Equal(t, map[string]int{"vision": 1}, f.held.Usage) })
	})
}

func TestALeaseWhoseIDsAreNotLabelValuesIsReportedAndNotHeld(t *testing.T) {
	test(t, nil, func(t *testing.T, f *fixture) {
		f.start()
		bad := start("a", "b")
		bad.Start[0].Queue, bad.Start[1].JobID = "team vision", "a b"
		f.send(time.Minute, bad)
		f.with(func() {
			assert.Empty(t, f.held.Runs)
			assert.Equal(t, 2, strings.Count(fmt.Sprint(f.reports), "InvalidLease"))
		})
	})
}

func TestARunIsForgottenOnceItsReportGetsThrough(t *testing.T) {
	test(t, nil, func(t *testing.T, f *fixture) {
		f.start()
		f.send(10*time.Second, start("a"))
		f.with(func() { f.down = "/reports" })
		f.send(time.Minute, changes{Cancel: []string{"a"}})
		f.with(func() { f.down = "" })
		time.Sleep(time.Hour)
		status, err := f.latest.runs.Steward.Status(t.Context(), grouping.Job{Namespace: "default", Project: "vision", Name: "a"})
		require.NoError(t, err)
		assert.Zero(t, status)
	})
}
