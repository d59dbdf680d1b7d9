package podcache_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreinformers "k8s.io/client-go/informers/core/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/podcache"
	"github.com/podsteward/podsteward/podtest"
)

// These tests are of what the cache gives those who account for its pods, or judge them.

func TestOnUpdateFollowsOnRemoveAndPrecedesSubscribers(t *testing.T) {
	var calls []string
	note := func(what string) func(podcache.Entry) {
		return func(e podcache.Entry) {
			calls = append(calls, fmt.Sprint(what, " ", e.Pod.UID, " ", e.Pod.Status.Phase))
		}
	}
	c, err := podcache.New(&server{}, podcache.Options{OnUpdate: note("update"), OnRemove: note("remove")})
	require.NoError(t, err)
	feed := &informer{}
	require.NoError(t, c.Attach(feed))
	c.Subscribe(func(grouping.Job) { calls = append(calls, "wake") })
	_, err = c.Create(t.Context(), []*corev1.Pod{newPod(serve, "s", 0)})
	require.NoError(t, err)
	feed.show(withoutKeys(newPod(train, "s", 1)))
	require.Empty(t, calls, "neither a create nor a stranger is an update")

	pod := withUID(newPod(train, "s", 0), "old")
	feed.show(inPhase(pod, corev1.PodPending))
	feed.show(inPhase(pod, corev1.PodRunning))
	require.Equal(t, []string{"update old Pending", "wake", "update old Running", "wake"}, calls)
	calls = nil
	feed.show(inPhase(withUID(pod, "new"), corev1.PodPending))
	require.Equal(t, []string{"remove old Running", "update new Pending", "wake"}, slices.Compact(calls))
}

func TestAllYieldsEveryJobsPodsAsOfTheCall(t *testing.T) {
	f := newFixture(t)
	require.Empty(t, slices.Collect(f.All()))
	f.informer.show(f.store(newPod(train, "s", 0)))
	f.create(newPod(serve, "s", 0))
	states := map[string]podcache.State{}
	for entry := range f.All() {
		states[entry.Pod.Name] = entry.State
		f.informer.show(f.store(newPod(train, "s", len(states)))) // no lock is held
	}
	require.Equal(t, map[string]podcache.State{"train-0": podcache.Observed, "serve-0": podcache.Assumed}, states)
	require.Len(t, slices.Collect(f.All()), 4)
}

func TestForgetDropsAnAssumedPodAndNoOther(t *testing.T) {
	f := newFixture(t)
	f.informer.show(f.store(newPod(train, "s", 0)))
	f.create(newPod(serve, "s", 0))
	f.server.failCreates(errTimeout)
	f.create(newPod(serve, "s", 1))
	f.Forget(types.NamespacedName{Namespace: "elsewhere", Name: "serve-0"})
	require.Equal(t, podcache.Stats{Assumed: 2, Observed: 1}, f.Stats())
	for _, name := range []string{"train-0", "serve-0", "serve-1", "unknown"} {
		f.Forget(types.NamespacedName{Namespace: "ns", Name: name})
	}
	require.Equal(t, podcache.Stats{Observed: 1}, f.Stats())
	require.Zero(t, f.expireAfter(assumeTTL))
	require.Empty(t, f.expiries, "no read is left to make")
}

func TestForgetLeavesACreateInFlight(t *testing.T) {
	cluster, err := podtest.New(podtest.Options{})
	require.NoError(t, err)
	c, err := podcache.New(cluster.CoreV1(), podcache.Options{})
	require.NoError(t, err)
	require.NoError(t, c.Attach(&informer{}))
	cluster.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
		c.Forget(types.NamespacedName{Namespace: r.Namespace, Name: "train-0"})
		assert.Len(t, c.Job(train), 1)
		return next()
	})
	_, err = c.Create(t.Context(), []*corev1.Pod{runnablePod()})
	require.NoError(t, err)
	require.Equal(t, podcache.Stats{Assumed: 1}, c.Stats())
}

func runnablePod() *corev1.Pod {
	return edited(newPod(train, "s", 0), func(pod *corev1.Pod) {
		pod.Spec = corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "main", Image: "trainer"}}}
	})
}

func TestTrimKeepsThatAContainerCanBeKilledAndTheGenerations(t *testing.T) {
	exec := &corev1.ExecAction{Command: []string{"check"}}
	probe, handler := &corev1.Probe{ProbeHandler: corev1.ProbeHandler{Exec: exec}}, &corev1.LifecycleHandler{Exec: exec}
	whole := []corev1.Container{
		{LivenessProbe: probe}, {StartupProbe: probe}, {Lifecycle: &corev1.Lifecycle{PostStart: handler, PreStop: handler}},
		{ReadinessProbe: probe, Lifecycle: &corev1.Lifecycle{PreStop: handler}},
	}
	kept := []corev1.Container{
		{LivenessProbe: &corev1.Probe{}}, {StartupProbe: &corev1.Probe{}}, {Lifecycle: &corev1.Lifecycle{PostStart: &corev1.LifecycleHandler{}}}, {},
	}
	podOf := func(containers []corev1.Container) *corev1.Pod {
		return &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "train-", Generation: 3},
			Spec:       corev1.PodSpec{InitContainers: containers, Containers: containers},
			Status:     corev1.PodStatus{ObservedGeneration: 2},
		}
	}
	trimmed, err := podcache.Trim(podOf(whole))
	require.NoError(t, err)
	require.Equal(t, podOf(kept), trimmed)
}

// The pod's last state alone can look like a success, above all by a node's clock that is behind.
func TestADeletedPodThatExits0IsNoSuccessForTheCachesReaders(t *testing.T) {
	for name, c := range map[string]struct {
		script    podtest.Script
		nodeClock time.Duration
		trim      bool
		finished  bool
	}{
		"it stops at once":           {script: podtest.Script{Fate: podtest.Runs}},
		"it stops in time":           {script: podtest.Script{Fate: podtest.Runs, StopAfter: 5 * time.Second}},
		"the node's clock is behind": {script: podtest.Script{Fate: podtest.Runs, StopAfter: 5 * time.Second}, nodeClock: -5 * time.Minute},
		"trimmed":                    {script: podtest.Script{Fate: podtest.Runs, StopAfter: 5 * time.Second}, nodeClock: -5 * time.Minute, trim: true},
		"it had just finished":       {script: podtest.Script{After: time.Hour - 2*time.Second}, trim: true, finished: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cluster, err := podtest.New(podtest.Options{Kubelet: func(*corev1.Pod) podtest.Script { return c.script }})
				require.NoError(t, err)
				require.NoError(t, cluster.SetNodeClock("node-1", c.nodeClock))
				go func() { assert.NoError(t, cluster.Run(t.Context())) }()
				removed := make(chan *corev1.Pod, 1)
				pods, err := podcache.New(cluster.CoreV1(), podcache.Options{OnRemove: func(last podcache.Entry) { removed <- last.Pod }})
				require.NoError(t, err)
				feed := coreinformers.NewPodInformer(cluster, "ns", 0, nil)
				if c.trim {
					require.NoError(t, feed.SetTransform(podcache.Trim))
				}
				require.NoError(t, pods.Attach(feed))
				go feed.RunWithContext(t.Context())
				time.Sleep(time.Second)

				_, err = pods.Create(t.Context(), []*corev1.Pod{runnablePod()})
				require.NoError(t, err)
				time.Sleep(time.Hour)
				require.NoError(t, cluster.CoreV1().Pods("ns").Delete(t.Context(), "train-0", metav1.DeleteOptions{}))
				last := <-removed
				require.Equal(t, corev1.PodSucceeded, last.Status.Phase)
				if issue := issues.Classify(last, nil, time.Now()); c.finished {
					require.Zero(t, issue.Kind)
				} else {
					require.Equal(t, issues.ActionRetry, issue.Action, "%+v", issue)
				}
			})
		})
	}
}
