package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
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

	mu      sync.Mutex
	leases  []lease
	down    string // a path that answers 503
	usage   map[string]int
	reports []report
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
		f.usage = nil
		err = errors.Join(json.NewDecoder(request.Body).Decode(&f.usage), json.NewEncoder(reply).Encode(f.leases))
	case "/reports":
		var r report
		err = errors.Join(json.NewDecoder(request.Body).Decode(&r), json.NewEncoder(reply).Encode(struct{}{}))
		r.Message = ""
		f.reports = append(f.reports, r)
	}
	return reply.Result(), err
}

// start runs an executor until stop is called or the test ends.
func (f *fixture) start() (client *podtest.Client, stop func()) {
	client = f.cluster.NewClient("executor")
	e := &executor{client: client, dynamic: client.Dynamic(), http: &http.Client{Transport: f}, scheduler: "http://127.0.0.1", namespace: "default"}
	ctx, cancel := context.WithCancel(f.t.Context())
	var wg sync.WaitGroup
	wg.Go(func() { assert.NoError(f.t, e.run(ctx)) })
	stop = func() { cancel(); wg.Wait() }
	f.t.Cleanup(stop)
	return client, stop
}

// lease makes these the only leases, and lets time pass.
func (f *fixture) lease(wait time.Duration, leases ...lease) {
	f.with(func() { f.leases = leases })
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

func leaseOf(job, run string, attempt int64) lease {
	return lease{
		Queue: "vision", JobID: job, RunID: run, Attempt: attempt,
		Pod: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "trainer"}}}, Ports: []corev1.ServicePort{{Port: 80}},
	}
}

func TestEachOutcomeIsReportedAsRetryableOrFatal(t *testing.T) {
	test(t, map[string]podtest.Script{
		"a": {After: time.Second}, "b": {After: time.Second, ExitCode: 1}, "c": {Fate: podtest.Preempted, After: time.Second},
		"d": {Fate: podtest.Waits, Reason: "InvalidImageName"}, "e": {Fate: podtest.Unschedulable},
	}, func(_ *testing.T, f *fixture) {
		f.start()
		invalid := leaseOf("Not_A_Name", "f", 1)
		invalid.Ports = nil
		f.lease(31*time.Minute, leaseOf("a", "a", 1), leaseOf("b", "b", 1), leaseOf("c", "c", 1), leaseOf("d", "d", 1), leaseOf("e", "e", 1),
			invalid, leaseOf("Nor_A_Service", "g", 1))
		f.assertSoFar([]string{"a", "b", "c", "d", "e"},
			report{RunID: "a", State: "Succeeded"},
			report{RunID: "b", State: "Failed", Reason: "Failed"},
			report{RunID: "c", State: "Failed", Reason: "Disrupted", Retryable: true},
			report{RunID: "d", State: "Failed", Reason: "BadImage"},
			report{RunID: "e", State: "Failed", Reason: "Unschedulable", Retryable: true},
			report{RunID: "f", State: "Failed", Reason: "LaunchFailed"},
			report{RunID: "g", State: "Failed", Reason: "InvalidPod"})
	})
}

func TestAFullQuotaIsRetryable(t *testing.T) {
	test(t, nil, func(_ *testing.T, f *fixture) {
		f.cluster.SetQuota("default", 0)
		f.start()
		f.lease(time.Minute, leaseOf("train", "first", 1))
		f.assertSoFar(nil, report{RunID: "first", State: "Failed", Reason: "LaunchFailed", Retryable: true})
	})
}

func TestARetryWaitsForTheReportAndTakesOverTheNames(t *testing.T) {
	test(t, map[string]podtest.Script{"first": {Fate: podtest.Evicted, After: time.Second}}, func(t *testing.T, f *fixture) {
		f.down = "/reports"
		_, stop := f.start()
		f.lease(time.Minute, leaseOf("train", "first", 1))
		f.lease(time.Minute, leaseOf("train", "second", 2))
		f.assertSoFar([]string{"first"})

		stop()
		f.with(func() { f.down = "" })
		f.start()
		time.Sleep(time.Minute)
		f.assertSoFar([]string{"first", "second"}, report{RunID: "first", State: "Failed", Reason: "Disrupted", Retryable: true})
		assert.Equal(t, []string{"pod armada-train-0 second", "service armada-train-0 second", "record"}, f.objects())
	})
}

func TestAWithdrawnLeaseIsReportedOnceItsPodIsGone(t *testing.T) {
	test(t, nil, func(t *testing.T, f *fixture) {
		f.start()
		f.lease(time.Minute, leaseOf("train", "first", 1))
		f.lease(15 * time.Second)
		f.assertSoFar([]string{"first"})
		time.Sleep(time.Minute)
		f.assertSoFar([]string{"first"}, report{RunID: "first", State: "Aborted", Reason: "AbortRequested"})
		assert.Empty(t, f.objects())
	})
}

func TestALeaseThatEndedWhileNoExecutorRanLeavesNothing(t *testing.T) {
	test(t, map[string]podtest.Script{"first": {Fate: podtest.Preempted, After: time.Second}}, func(t *testing.T, f *fixture) {
		_, stop := f.start()
		f.lease(time.Minute, leaseOf("train", "first", 1))
		stop()
		require.Equal(t, []string{"record"}, f.objects())
		f.lease(0)
		f.start()
		time.Sleep(time.Minute)
		assert.Empty(t, f.objects())
	})
}

func TestASchedulerThatIsDownCostsNoPod(t *testing.T) {
	test(t, nil, func(t *testing.T, f *fixture) {
		_, stop := f.start()
		f.lease(time.Minute, leaseOf("train", "first", 1))
		stop()
		f.with(func() { f.down = "/leases" })
		f.start()
		time.Sleep(5 * time.Second)
		f.assertSoFar([]string{"first"})
		assert.Contains(t, f.objects(), "pod armada-train-0 first")
	})
}

func TestUsageCountsAPodBeforeTheInformerShowsIt(t *testing.T) {
	test(t, map[string]podtest.Script{"a": {After: time.Minute}}, func(t *testing.T, f *fixture) {
		client, _ := f.start()
		client.SetLag(30 * time.Second)
		f.lease(5*time.Second, leaseOf("a", "a", 1), leaseOf("b", "b", 1))
		f.with(func() { assert.Equal(t, map[string]int{"vision": 2}, f.usage) })
		time.Sleep(2 * time.Minute)
		f.with(func() { assert.Equal(t, map[string]int{"vision": 1}, f.usage) })
	})
}

func TestALaterLeaseReplacesThePodOfTheOldExecutor(t *testing.T) {
	test(t, nil, func(t *testing.T, f *fixture) {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "armada-train-0"}, Spec: leaseOf("train", "first", 1).Pod}
		require.NoError(t, scheme.Stamp(pod, grouping.Submission{Job: grouping.Job{Namespace: "default", Project: "vision", Name: "train"}, ID: "first"}, "0"))
		_, err := f.cluster.CoreV1().Pods("default").Create(t.Context(), pod, metav1.CreateOptions{})
		require.NoError(t, err)
		f.start()
		f.lease(2*time.Minute, leaseOf("train", "second", 2))
		f.assertSoFar([]string{"first", "second"})
		assert.Equal(t, []string{"pod armada-train-0 second", "service armada-train-0 second", "record"}, f.objects())
	})
}

func TestThePodsOfTheOldExecutorAreKept(t *testing.T) {
	test(t, map[string]podtest.Script{"leased": {After: time.Minute}}, func(t *testing.T, f *fixture) {
		for _, name := range []string{"leased", "unknown"} {
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: leaseOf(name, name, 1).Pod}
			run := grouping.Submission{Job: grouping.Job{Namespace: "default", Project: "vision", Name: name}, ID: name}
			require.NoError(t, scheme.Stamp(pod, run, "0"))
			_, err := f.cluster.CoreV1().Pods("default").Create(t.Context(), pod, metav1.CreateOptions{})
			require.NoError(t, err)
		}
		f.with(func() { f.leases = []lease{leaseOf("leased", "leased", 3)} })
		f.start()
		time.Sleep(2 * time.Minute)
		f.assertSoFar([]string{"leased", "unknown"}, report{RunID: "leased", State: "Succeeded"})
		assert.Equal(t, []string{"pod leased leased", "pod unknown unknown", "record"}, f.objects())
	})
}
