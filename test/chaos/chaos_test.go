package chaos_test

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/test/internal/process"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

const (
	patience = 5 * time.Minute
	poll     = 250 * time.Millisecond
	runTime  = 4 * time.Second
)

func TestJobsEndRightlyThroughARestartCutConnectionsAndSIGKILL(t *testing.T) {
	cluster := realcluster.Shared()
	namespace := cluster.Namespace(t)
	jobs := jobsIn(namespace)
	store, err := lifecycle.NewConfigMapStore(cluster.Client.CoreV1(), lifecycle.ConfigMapOptions{})
	require.NoError(t, err)
	guard, err := lifecycle.NewGuard(store, lifecycle.GuardOptions{})
	require.NoError(t, err)
	cluster.Kubelet().Play(t, namespace, realcluster.Behavior{Exit: func(pod *corev1.Pod) (int32, bool) {
		return 0, time.Since(pod.CreationTimestamp.Time) > runTime
	}})
	proxy := cluster.Proxy(t, cluster.Login(t, "runner", "system:masters"))
	self, err := os.Executable()
	require.NoError(t, err)
	startRunner := func() *process.Process {
		return process.Run(t, self, "-runner-kubeconfig", proxy.Kubeconfig, "-runner-namespace", namespace)
	}
	runner := startRunner()

	// Half of the jobs get an abort, at a random time around their pods' exit.
	aborted := make([]bool, len(jobs))
	var aborts sync.WaitGroup
	rng := rand.New(rand.NewPCG(1, 2))
	for _, i := range rng.Perm(len(jobs))[:len(jobs)/2] {
		delay := time.Duration(rng.Int64N(int64(4 * runTime)))
		aborts.Go(func() { aborted[i] = abortAfter(t, guard, jobs[i], delay) })
	}

	// Each fault strikes once the jobs have got that far, so that it always finds work under way.
	records := func() (all []corev1.ConfigMap, ended int) {
		list, err := cluster.Client.CoreV1().ConfigMaps(namespace).List(t.Context(), metav1.ListOptions{})
		if err != nil {
			return nil, 0
		}
		for _, cm := range list.Items {
			if stateOf(t, cm).Terminal() {
				ended++
			}
		}
		return list.Items, ended
	}
	// After a restart or a kill, the runner may not have connected yet.
	cut := func() { require.Eventually(t, func() bool { return proxy.Cut() > 0 }, patience, poll) }
	kill := func() { runner.Kill(); runner = startRunner() }
	for _, fault := range []struct {
		progress int // jobs started, plus jobs ended
		strike   func()
	}{
		{20, cut}, {60, kill}, {110, func() { require.NoError(t, cluster.RestartAPIServer()) }}, {180, cut}, {240, kill}, {300, cut},
	} {
		require.Eventually(t, func() bool { all, ended := records(); return len(all)+ended >= fault.progress }, patience, poll)
		fault.strike()
	}
	aborts.Wait()
	require.Eventually(t, func() bool { _, ended := records(); return ended == len(jobs) }, patience, time.Second)
	require.NoError(t, runner.Signal(syscall.SIGTERM))
	assert.Zero(t, runner.Wait(t, 2*time.Minute), "the runner leaked a goroutine")

	counts := map[lifecycle.State]int{}
	all, _ := records()
	for _, cm := range all {
		submission, _ := grouping.Scheme{}.Read(&cm)
		counts[stateOf(t, cm)]++
		checkJob(t, cluster, submission.Job, cm, aborted[slices.Index(jobs, submission.Job)])
	}
	t.Logf("outcomes: %v", counts)
	assert.Positive(t, counts[lifecycle.Aborted])
	assert.Equal(t, len(jobs), counts[lifecycle.Aborted]+counts[lifecycle.Succeeded])

	creates, err := cluster.Requests(realcluster.Request{Username: "runner", Verb: "create", Resource: "pods", Code: http.StatusCreated})
	require.NoError(t, err)
	names := map[string]bool{}
	for _, create := range creates {
		assert.False(t, names[create.Name], "pod %s was created twice", create.Name)
		names[create.Name] = true
	}
	assert.GreaterOrEqual(t, len(names), counts[lifecycle.Succeeded]*members*9/10, "the audit log misses only what the restart cut off")
}

func statusOf(t *testing.T, cm corev1.ConfigMap) (status lifecycle.Status) {
	assert.NoError(t, json.Unmarshal([]byte(cm.Data["status"]), &status))
	return status
}

func stateOf(t *testing.T, cm corev1.ConfigMap) lifecycle.State { return statusOf(t, cm).State }

// abortAfter aborts a job some time after it has started, and reports whether that was in time.
func abortAfter(t *testing.T, guard *lifecycle.Guard, job grouping.Job, delay time.Duration) (accepted bool) {
	var started time.Time
	assert.Eventually(t, func() bool {
		if started.IsZero() {
			if record, err := guard.Get(t.Context(), job); err != nil || record.Status.State == "" {
				return false
			}
			started = time.Now()
		}
		if time.Since(started) < delay {
			return false
		}
		_, err := guard.Apply(t.Context(), job, lifecycle.Abort{})
		accepted = err == nil
		return accepted || errors.Is(err, lifecycle.ErrBackward)
	}, patience, time.Second)
	return accepted
}

func checkJob(t *testing.T, cluster *realcluster.Cluster, job grouping.Job, record corev1.ConfigMap, aborted bool) {
	t.Helper()
	selector, err := grouping.Scheme{}.JobSelector(job)
	require.NoError(t, err)
	list := func(opts metav1.ListOptions) []corev1.Pod {
		opts.LabelSelector = selector.String()
		pods, err := cluster.Client.CoreV1().Pods(job.Namespace).List(t.Context(), opts)
		require.NoError(t, err)
		return pods.Items
	}
	status, pods := statusOf(t, record), list(metav1.ListOptions{})
	assert.Equal(t, int32(1), status.Attempt, "%s: an API error costs no retry", job)
	if aborted {
		assert.Equal(t, lifecycle.Aborted, status.State, job)
		assert.Empty(t, pods, job)
		// Pods and ConfigMaps share one etcd here, so this is the moment that Aborted was written.
		assert.Empty(t, list(metav1.ListOptions{ResourceVersion: record.ResourceVersion, ResourceVersionMatch: metav1.ResourceVersionMatchExact}),
			"%s had pods when it became Aborted", job)
		return
	}
	assert.Equal(t, lifecycle.Succeeded, status.State, job)
	assert.Len(t, pods, members, job)
	for _, pod := range pods {
		assert.Equal(t, corev1.PodSucceeded, pod.Status.Phase, pod.Name)
	}
}
