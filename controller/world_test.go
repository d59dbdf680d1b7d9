package controller_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/klog/v2"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/controller"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

func init() { klog.SetLogger(logr.Discard()) }

var (
	template = corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "image"}}}}
	sweeps   = schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "sweeps"}
)

func tasks(n int) podsteward.Spec {
	return podsteward.Spec{Groups: []podsteward.Group{{Name: "task", Size: n, Slice: 1, Template: template}}}
}

func jobNamed(name string) grouping.Job {
	return grouping.Job{Namespace: "ns", Project: "project", Name: name}
}

// world is a cluster in virtual time, whose pods run for a minute.
type world struct {
	*podtest.Cluster
	t *testing.T
}

func inWorld(t *testing.T, story func(*testing.T, world)) {
	synctest.Test(t, func(t *testing.T) {
		cluster, err := podtest.New(podtest.Options{Kubelet: func(*corev1.Pod) podtest.Script { return podtest.Script{After: time.Minute} }})
		require.NoError(t, err)
		go func() { assert.NoError(t, cluster.Run(t.Context())) }()
		story(t, world{cluster, t})
	})
}

// start runs a controller until the test ends, or until stop, which waits for it.
func start[T any](w world, name string, source controller.Source[T], specOf controller.SpecFunc[T], opts controller.Options[T]) (c *controller.Controller[T], stop func()) {
	c, err := controller.New(name, w.Cluster, source, specOf, opts)
	require.NoError(w.t, err)
	ctx, cancel := context.WithCancel(w.t.Context())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(w.t, c.Run(ctx)) })
	stop = func() { cancel(); running.Wait() }
	w.t.Cleanup(stop)
	return c, stop
}

func asGiven(_ context.Context, spec podsteward.Spec) (podsteward.Spec, error) { return spec, nil }

type specOptions = controller.Options[podsteward.Spec]

func (w world) after(d time.Duration, steward *podsteward.Steward, job grouping.Job) lifecycle.Status {
	time.Sleep(d)
	synctest.Wait()
	status, err := steward.Status(w.t.Context(), job)
	require.NoError(w.t, err)
	return status
}

func (w world) pods() []corev1.Pod {
	list, err := w.CoreV1().Pods("").List(w.t.Context(), metav1.ListOptions{})
	require.NoError(w.t, err)
	return list.Items
}

func (w world) records() []corev1.ConfigMap {
	list, err := w.CoreV1().ConfigMaps("").List(w.t.Context(), metav1.ListOptions{})
	require.NoError(w.t, err)
	return list.Items
}

// sweep is a custom resource.
type sweep struct{ Spec struct{ Tasks int } }

func specOfSweep(_ context.Context, s sweep) (podsteward.Spec, error) {
	return tasks(s.Spec.Tasks), nil
}

func (w world) sweeps() dynamic.ResourceInterface {
	return w.Dynamic().Resource(sweeps).Namespace("ns")
}

// addSweep takes the tasks as JSON.
func (w world) addSweep(name, tasks string) grouping.Job {
	obj := &unstructured.Unstructured{}
	require.NoError(w.t, obj.UnmarshalJSON(fmt.Appendf(nil, `{"apiVersion": "example.com/v1", "kind": "Sweep", "metadata": {"name": %q}, "spec": {"tasks": %s}}`, name, tasks)))
	obj, err := w.sweeps().Create(w.t.Context(), obj, metav1.CreateOptions{})
	require.NoError(w.t, err)
	return grouping.JobOf(obj)
}
