package deletion

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/podtest"
)

const (
	grace      = 30 * time.Second
	dropLabels = `{"metadata":{"labels":null}}`
)

var (
	train  = grouping.Job{Namespace: "ns", Project: "ml", Name: "train"}
	first  = grouping.Submission{Job: train, ID: "first"}
	second = grouping.Submission{Job: train, ID: "second"}

	errServer    = apierrors.NewInternalError(errors.New("etcd is down"))
	errForbidden = apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New("no"))
)

// A world is a cluster in virtual time, in which the test plays the kubelet.
type world struct {
	t       *testing.T
	cluster *podtest.Cluster
	admin   typedcorev1.PodInterface
	client  *podtest.Client // the deleter's, whose calls are counted
	mu      sync.Mutex
	counts  map[string]int
}

func inWorld(t *testing.T, story func(*testing.T, *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		cluster, err := podtest.New(podtest.Options{})
		require.NoError(t, err)
		w := &world{t: t, cluster: cluster, admin: cluster.CoreV1().Pods("ns"), client: cluster.NewClient("deleter"), counts: map[string]int{}}
		w.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
			w.mu.Lock()
			w.counts[r.Verb]++
			w.mu.Unlock()
			return next()
		})
		story(t, w)
	})
}

// eachSource tells the story with a watch of the wait's own, and with a plain and a filtered informer.
func eachSource(t *testing.T, opts Options, story func(*testing.T, *world, *Deleter)) {
	t.Helper()
	for name, attach := range map[string]func(*world, *Deleter){
		"own watch":         func(*world, *Deleter) {},
		"informer":          func(w *world, d *Deleter) { w.attach(d, "") },
		"filtered informer": func(w *world, d *Deleter) { w.attach(d, "podsteward.dev/job") },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				d := w.deleter(opts)
				attach(w, d)
				story(t, w, d)
			})
		})
	}
}

func (w *world) deleter(opts Options) *Deleter {
	d, err := New(w.client.CoreV1(), opts)
	require.NoError(w.t, err)
	return d
}

// attach returns the informer's client, which is its own.
func (w *world) attach(d *Deleter, selector string) *podtest.Client {
	client := w.cluster.NewClient("informer")
	factory := informers.NewSharedInformerFactoryWithOptions(client, 0,
		informers.WithTweakListOptions(func(opts *metav1.ListOptions) { opts.LabelSelector = selector }))
	require.NoError(w.t, d.Attach(factory.Core().V1().Pods().Informer()))
	factory.Start(w.t.Context().Done())
	w.t.Cleanup(factory.Shutdown)
	time.Sleep(time.Second)
	return client
}

func newPod(t *testing.T, sub grouping.Submission, name string, changes ...func(*corev1.Pod)) *corev1.Pod {
	t.Helper()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: sub.Job.Namespace, Name: name},
		Spec:       corev1.PodSpec{NodeName: "node-1", Containers: []corev1.Container{{Name: "main", Image: "image"}}},
	}
	require.NoError(t, grouping.Scheme{}.Stamp(pod, sub, ""))
	for _, change := range changes {
		change(pod)
	}
	return pod
}

func unbound(pod *corev1.Pod) { pod.Spec.NodeName = "" }
func held(pod *corev1.Pod)    { pod.Finalizers = []string{"example.com/hold"} }

func (w *world) create(sub grouping.Submission, name string, changes ...func(*corev1.Pod)) *corev1.Pod {
	pod, err := w.cluster.CoreV1().Pods(sub.Job.Namespace).Create(w.t.Context(), newPod(w.t, sub, name, changes...), metav1.CreateOptions{})
	require.NoError(w.t, err)
	return pod
}

func (w *world) createMany(n int, changes ...func(*corev1.Pod)) []*corev1.Pod {
	pods := make([]*corev1.Pod, n)
	for i := range pods {
		pods[i] = w.create(first, fmt.Sprint("p-", i), changes...)
	}
	return pods
}

func (w *world) get(name string) *corev1.Pod {
	pod, err := w.admin.Get(w.t.Context(), name, metav1.GetOptions{})
	require.NoError(w.t, err)
	return pod
}

func (w *world) patch(name, patch string, subresource ...string) {
	_, err := w.admin.Patch(w.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	require.NoError(w.t, err)
}

// release does what a kubelet does once the pods' containers have stopped.
func (w *world) release(names ...string) {
	for _, name := range names {
		require.NoError(w.t, w.admin.Delete(w.t.Context(), name, *metav1.NewDeleteOptions(0)))
	}
}

func (w *world) calls(verb string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.counts[verb]
}

// A call is a Delete in the background.
type call struct {
	t        *testing.T
	returned chan struct{}
	result   Result
	err      error
}

func (w *world) start(d *Deleter, target Target) *call {
	c := &call{t: w.t, returned: make(chan struct{})}
	go func() {
		defer close(c.returned)
		c.result, c.err = d.Delete(w.t.Context(), target)
	}()
	synctest.Wait()
	return c
}

func (c *call) requireWaiting() {
	c.t.Helper()
	synctest.Wait()
	select {
	case <-c.returned:
		require.Failf(c.t, "the wait has ended", "%v, %v", c.result, c.err)
	default:
	}
}

// requireDone lets no time pass.
func (c *call) requireDone() Result {
	c.t.Helper()
	synctest.Wait()
	select {
	case <-c.returned:
	default:
		require.Fail(c.t, "the wait goes on")
	}
	require.NoError(c.t, c.err)
	require.True(c.t, c.result.Done())
	return c.result
}

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

// marks is a Marker whose marks never expire.
type marks struct{ sync.Map }

func (m *marks) MarkDeleting(pod *corev1.Pod) bool {
	_, marked := m.LoadOrStore(identify(pod), true)
	return !marked
}

func (m *marks) UnmarkDeleting(pod *corev1.Pod) { m.Delete(identify(pod)) }
