package layers_test

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/test/internal/crash"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

var (
	waitUntil = realcluster.Poll{Interval: 100 * time.Millisecond, Timeout: 2 * time.Minute}.Until
	template  = corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "image"}}}}
)

// rights are those that the manual lists for both layers together, and a lease's.
func rights() []rbacv1.PolicyRule {
	rule := func(group, resource string, verbs ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}
	}
	all := []string{"create", "get", "list", "watch", "patch", "delete"}
	return []rbacv1.PolicyRule{
		rule("", "pods", all...), rule("", "configmaps", all...), rule("", "events", "list"), rule("events.k8s.io", "events", "create", "patch"),
		rule(sweeps.Group, "sweeps", "get", "list", "watch", "patch"), rule(sweeps.Group, "sweeps/status", "patch"),
		rule("coordination.k8s.io", "leases", "create", "get", "update"),
	}
}

// site is a namespace with one sweep: a setup step, and then two tasks, which run until finish is set.
type site struct {
	layer
	t         *testing.T
	user      realcluster.Access
	namespace string
	spec      podsteward.Spec
	sweeps    dynamic.ResourceInterface
	records   lifecycle.Store
	job       grouping.Job
	finish    atomic.Bool
	// created counts the pods that there have been.
	created atomic.Int32
}

func newSite(t *testing.T, l layer, user realcluster.Access) *site {
	cluster := realcluster.Shared()
	objects := dynamic.NewForConfigOrDie(cluster.Config)
	s := &site{layer: l, t: t, user: user, namespace: cluster.Namespace(t), spec: podsteward.Spec{Groups: []podsteward.Group{
		{Name: "setup", Size: 1, Template: template}, {Name: "task", Size: 2, Slice: 1, Template: template, AfterSucceeded: []string{"setup"}},
	}}}
	s.sweeps = objects.Resource(sweeps).Namespace(s.namespace)
	cluster.Kubelet().Play(t, s.namespace, realcluster.Behavior{Exit: func(pod *corev1.Pod) (int32, bool) {
		return 0, s.finish.Load() || pod.Labels["podsteward.dev/group"] == "setup"
	}})
	sweep := &unstructured.Unstructured{}
	sweep.SetGroupVersionKind(sweeps.GroupVersion().WithKind("Sweep"))
	sweep.SetName("sweep")
	sweep, err := s.sweeps.Create(t.Context(), sweep, metav1.CreateOptions{})
	require.NoError(t, err)
	s.job = grouping.JobOf(sweep)
	s.records, err = l.store(cluster.Client, objects)
	require.NoError(t, err)
	s.watchPods()
	return s
}

// watchPods fails the test if a member ever has two pods, or a task starts before the setup has succeeded.
func (s *site) watchPods() {
	// The namespace is new, so the watch may start from any version.
	watcher, err := realcluster.Shared().Client.CoreV1().Pods(s.namespace).Watch(s.t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	require.NoError(s.t, err)
	var watching sync.WaitGroup
	s.t.Cleanup(watching.Wait)
	watching.Go(func() {
		present, isSetUp := map[string]bool{}, false
		for event := range watcher.ResultChan() {
			pod, ok := event.Object.(*corev1.Pod)
			if !ok {
				continue
			}
			group := pod.Labels["podsteward.dev/group"]
			member := group + pod.Labels["podsteward.dev/member"]
			if event.Type == watch.Added {
				s.created.Add(1)
				assert.False(s.t, present[member], "%s is its member's second pod", pod.Name)
				assert.True(s.t, group != "task" || isSetUp, "%s came before the setup had succeeded", pod.Name)
			}
			present[member], isSetUp = event.Type != watch.Deleted, isSetUp || pod.Status.Phase == corev1.PodSucceeded
		}
	})
}

// replica is a controller that runs until the test ends, or until stop, which waits for it.
type replica struct {
	steps atomic.Int32
	stop  func()
}

// start takes a nil crash for a replica that is not killed.
func (s *site) start(c *crash.Point, elect bool) *replica {
	ctx, cancel := context.WithCancel(s.t.Context())
	r, config := &replica{}, rest.CopyConfig(s.user.Config)
	if c != nil {
		c.Spares = regexp.MustCompile(`/(selfsubjectaccessreviews|events|leases)\b`)
		config.Wrap(c.Wrap(cancel))
	}
	var running sync.WaitGroup
	running.Go(func() {
		if err := s.run(ctx, life{config, s.namespace, s.spec, elect, &r.steps}); !errors.Is(err, context.Canceled) && (c == nil || !c.Happened.Load()) {
			assert.NoError(s.t, err)
		}
	})
	r.stop = func() { cancel(); running.Wait() }
	s.t.Cleanup(r.stop)
	return r
}

func (s *site) status() lifecycle.Status {
	record, err := s.records.Get(s.t.Context(), s.job)
	require.NoError(s.t, err)
	return record.Status
}

func (s *site) pods() []corev1.Pod {
	list, err := realcluster.Shared().Client.CoreV1().Pods(s.namespace).List(s.t.Context(), metav1.ListOptions{})
	require.NoError(s.t, err)
	return list.Items
}

func (s *site) runningTasks() []corev1.Pod {
	return slices.DeleteFunc(s.pods(), func(pod corev1.Pod) bool {
		return pod.Labels["podsteward.dev/group"] != "task" || pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil
	})
}

func (s *site) tasksRun() bool     { return len(s.runningTasks()) == 2 }
func (s *site) hasSucceeded() bool { return s.status().State == lifecycle.Succeeded }

func (s *site) deleteSweep() {
	require.NoError(s.t, s.sweeps.Delete(s.t.Context(), s.job.Name, metav1.DeleteOptions{}))
}

// nothingIsLeft covers finalizers too, since any would keep its object.
func (s *site) nothingIsLeft() bool {
	objects, err := s.sweeps.List(s.t.Context(), metav1.ListOptions{})
	require.NoError(s.t, err)
	records, err := realcluster.Shared().Client.CoreV1().ConfigMaps(s.namespace).List(s.t.Context(), metav1.ListOptions{})
	require.NoError(s.t, err)
	return len(objects.Items)+len(records.Items)+len(s.pods()) == 0
}
