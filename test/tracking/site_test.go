// Package tracking_test tests Spec.TrackPods and Spec.GatedStart on a real API server, beside its
// scheduler and its quota and namespace controllers. The kubelet is played.
package tracking_test

import (
	"context"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

const (
	finalizer   = "podsteward.dev/tracking"
	gate        = "podsteward.dev/start"
	jobLabel    = "podsteward.dev/job"
	memberLabel = "podsteward.dev/member"

	patience = 90 * time.Second
	tick     = 100 * time.Millisecond
)

func TestMain(m *testing.M) {
	os.Exit(realcluster.Main(m, realcluster.Options{
		APIServerFlags: []string{"--enable-admission-plugins=OwnerReferencesPermissionEnforcement"},
		Controllers:    []string{"resourcequota-controller", "namespace-controller"},
		Scheduler:      true,
	}))
}

var (
	podRights   = rule("pods", "create", "get", "list", "watch", "delete")
	patchRight  = rule("pods", "patch")
	storeRights = rule("configmaps", "create", "get", "patch")
)

func rule(resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{resource}, Verbs: verbs}
}

// prepare adds a node, and returns a user with the rights that tracking and gates need.
func prepare(t *testing.T) realcluster.Access {
	realcluster.Shared().Node(t, 100)
	return realcluster.Shared().User(t, "", podRights, patchRight, storeRights)
}

// site is a namespace with a kubelet, and the jobs that a controller is to run there.
type site struct {
	t         *testing.T
	user      realcluster.Access
	namespace string
	// podClient and store are the administrator's.
	podClient typedcorev1.PodInterface
	store     *lifecycle.ConfigMapStore
	history   *history
	// finish makes every running pod exit with 0.
	finish atomic.Bool

	mu      sync.Mutex
	specs   map[grouping.Job]podsteward.Spec
	enqueue func(grouping.Job)
	lastErr error
}

func newSite(t *testing.T, user realcluster.Access) *site {
	cluster := realcluster.Shared()
	s := &site{t: t, user: user, namespace: cluster.Namespace(t), specs: map[grouping.Job]podsteward.Spec{}, enqueue: func(grouping.Job) {}}
	s.podClient = cluster.Client.CoreV1().Pods(s.namespace)
	s.history = watchPods(t, s.podClient)
	var err error
	s.store, err = lifecycle.NewConfigMapStore(cluster.Client.CoreV1(), lifecycle.ConfigMapOptions{})
	require.NoError(t, err)
	cluster.Kubelet().Play(t, s.namespace, realcluster.Behavior{
		Scheduled: true,
		Exit:      func(*corev1.Pod) (int32, bool) { return 0, s.finish.Load() },
	})
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("last error: %v\npods:\n%s", s.lastError(), s.history)
		}
	})
	return s
}

func template() *corev1.Pod {
	return &corev1.Pod{Spec: corev1.PodSpec{
		TerminationGracePeriodSeconds: new(int64(2)),
		Containers:                    []corev1.Container{{Name: "main", Image: "image"}},
	}}
}

// gang is a tracked and gated job.
func gang(members int, pod *corev1.Pod) podsteward.Spec {
	return podsteward.Spec{
		Members: members, TrackPods: true, GatedStart: true,
		Pod: func(context.Context, podsteward.Member) (*corev1.Pod, error) { return pod, nil },
	}
}

func (s *site) submit(name string, spec podsteward.Spec) grouping.Job {
	job := grouping.Job{Namespace: s.namespace, Project: "project", Name: name}
	s.edit(job, func(stored *podsteward.Spec) { *stored = spec })
	return job
}

func (s *site) edit(job grouping.Job, change func(*podsteward.Spec)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	spec := s.specs[job]
	change(&spec)
	s.specs[job] = spec
	s.enqueue(job)
}

// drop removes a job and its record, as when an owner goes without Finalize.
func (s *site) drop(job grouping.Job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.specs, job)
	require.NoError(s.t, s.store.Delete(s.t.Context(), job))
	s.enqueue(job)
}

func (s *site) lastError() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lastErr
}

func (s *site) awaitStatus(job grouping.Job, want func(lifecycle.Status) bool) (status lifecycle.Status) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		record, err := s.store.Get(s.t.Context(), job)
		require.NoError(c, err)
		status = record.Status
		assert.True(c, want(status), "status %+v", status)
	}, patience, tick)
	return status
}

func (s *site) await(job grouping.Job, state lifecycle.State) lifecycle.Status {
	s.t.Helper()
	status := s.awaitStatus(job, func(status lifecycle.Status) bool { return status.State == state || status.State.Terminal() })
	require.Equal(s.t, state, status.State, "status %+v", status)
	return status
}

func (s *site) pods() []corev1.Pod {
	s.t.Helper()
	list, err := s.podClient.List(s.t.Context(), metav1.ListOptions{})
	require.NoError(s.t, err)
	return list.Items
}

// awaitPods waits until there are exactly count pods, and each is as wanted.
func (s *site) awaitPods(count int, want func(*corev1.Pod) bool) (pods []corev1.Pod) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		list, err := s.podClient.List(s.t.Context(), metav1.ListOptions{})
		require.NoError(c, err)
		pods = list.Items
		assert.Len(c, pods, count)
		for _, pod := range pods {
			assert.True(c, want(&pod), describe(&pod))
		}
	}, patience, tick)
	return pods
}

func gatesOf(pod *corev1.Pod) (names []string) {
	for _, g := range pod.Spec.SchedulingGates {
		names = append(names, g.Name)
	}
	return names
}

func isFree(pod *corev1.Pod) bool    { return len(pod.Finalizers)+len(pod.Spec.SchedulingGates) == 0 }
func isRunning(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning }
