package conformance

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/podsteward/podsteward/podtest"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

const (
	patience = time.Minute
	history  = 64
	hold     = "example.com/hold"
)

func TestMain(m *testing.M) {
	os.Exit(realcluster.Main(m, realcluster.Options{
		Controllers: []string{"job-controller", "garbage-collector-controller", "persistentvolumeclaim-protection-controller"},
		CRDs:        []*apiextensionsv1.CustomResourceDefinition{widgetDefinition},
	}))
}

// server is one empty namespace on either implementation.
type server struct {
	*testing.T
	ctx        context.Context
	client     kubernetes.Interface
	dynamic    dynamic.Interface
	namespace  string
	pods       typedcorev1.PodInterface
	configMaps typedcorev1.ConfigMapInterface
	// forget makes the server lose its history of earlier changes to pods.
	forget func()
}

// onBoth runs a test against podtest and against the real server.
func onBoth(t *testing.T, test func(s *server)) {
	open := func(t *testing.T, client kubernetes.Interface, namespace string) *server {
		core := client.CoreV1()
		return &server{T: t, ctx: t.Context(), client: client, namespace: namespace, pods: core.Pods(namespace), configMaps: core.ConfigMaps(namespace)}
	}
	t.Run("podtest", func(t *testing.T) {
		cluster, err := podtest.New(podtest.Options{
			History: history, Controllers: true,
			Kubelet: func(*corev1.Pod) podtest.Script { return podtest.Script{Fate: podtest.Manual} },
		})
		require.NoError(t, err)
		go func() { _ = cluster.Run(t.Context()) }()
		s := open(t, cluster, "test")
		s.dynamic = cluster.Dynamic()
		s.forget = func() {
			for i := range history {
				s.create(fmt.Sprint("filler-", i))
			}
		}
		test(s)
	})
	t.Run("real", func(t *testing.T) {
		cluster := realcluster.Shared()
		config := rest.CopyConfig(cluster.Config)
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return firstAnswer{next} })
		client, err := kubernetes.NewForConfig(config)
		require.NoError(t, err)
		s := open(t, client, cluster.Namespace(t))
		s.dynamic, err = dynamic.NewForConfig(config)
		require.NoError(t, err)
		s.forget = func() { require.NoError(t, cluster.RestartAPIServer()) }
		test(s)
	})
}

// firstAnswer keeps client-go from asking again after a 504, which takes 40 s.
type firstAnswer struct{ next http.RoundTripper }

func (f firstAnswer) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := f.next.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusGatewayTimeout {
		response.Header.Del("Retry-After")
	}
	return response, err
}

type option func(*corev1.Pod)

func bound(pod *corev1.Pod) { pod.Spec.NodeName = "node-1" }

func held(pod *corev1.Pod) { pod.Finalizers = []string{hold} }

func inJob(job string) option {
	return func(pod *corev1.Pod) { pod.Labels = map[string]string{"job": job} }
}

func newPod(name string, options ...option) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "trainer"}}},
	}
	for _, option := range options {
		option(pod)
	}
	return pod
}

func (s *server) must(pod *corev1.Pod, err error) *corev1.Pod {
	s.Helper()
	require.NoError(s, err)
	return pod
}

func (s *server) create(name string, options ...option) *corev1.Pod {
	s.Helper()
	return s.must(s.pods.Create(s.ctx, newPod(name, options...), metav1.CreateOptions{}))
}

func (s *server) get(name string) *corev1.Pod {
	s.Helper()
	return s.must(s.pods.Get(s.ctx, name, metav1.GetOptions{}))
}

func (s *server) merge(name, patch string, subresource ...string) (*corev1.Pod, error) {
	return s.pods.Patch(s.ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
}

func (s *server) setPhase(name string, phase corev1.PodPhase) *corev1.Pod {
	s.Helper()
	return s.must(s.merge(name, fmt.Sprintf(`{"status":{"phase":%q}}`, phase), "status"))
}

// delete deletes a pod, with the default grace period unless one is given.
func (s *server) delete(name string, grace ...int64) {
	s.Helper()
	var opts metav1.DeleteOptions
	if len(grace) > 0 {
		opts.GracePeriodSeconds = &grace[0]
	}
	require.NoError(s, s.pods.Delete(s.ctx, name, opts))
}

func (s *server) list(opts metav1.ListOptions) *corev1.PodList {
	s.Helper()
	list, err := s.pods.List(s.ctx, opts)
	require.NoError(s, err)
	return list
}

func names(list *corev1.PodList) (names []string) {
	for _, pod := range list.Items {
		names = append(names, pod.Name)
	}
	return names
}

func (s *server) requireGone(name string) {
	s.Helper()
	_, err := s.pods.Get(s.ctx, name, metav1.GetOptions{})
	s.refused(metav1.StatusReasonNotFound, err)
}

func (s *server) refused(reason metav1.StatusReason, err error) {
	s.Helper()
	require.Equal(s, reason, apierrors.ReasonForError(err), "error: %v", err)
}

// watch opens a watch on pods, from the present unless opts names a version.
func (s *server) watch(opts metav1.ListOptions) watch.Interface {
	s.Helper()
	if opts.ResourceVersion == "" {
		opts.ResourceVersion = s.list(metav1.ListOptions{}).ResourceVersion
	}
	w, err := s.pods.Watch(s.ctx, opts)
	require.NoError(s, err)
	s.Cleanup(w.Stop)
	return w
}

// next returns the next event, which has no type if the watch has closed.
func (s *server) next(w watch.Interface) watch.Event {
	s.Helper()
	select {
	case event := <-w.ResultChan():
		return event
	case <-time.After(patience):
		require.FailNow(s, "the watch is silent")
		return watch.Event{}
	}
}

// expect requires the next events, each written as "ADDED name", and returns the last one's pod.
func (s *server) expect(w watch.Interface, events ...string) (pod *corev1.Pod) {
	s.Helper()
	for _, want := range events {
		event := s.next(w)
		require.IsType(s, pod, event.Object, "want %s, got %v", want, event)
		pod = event.Object.(*corev1.Pod)
		require.Equal(s, want, fmt.Sprint(event.Type, " ", pod.Name))
	}
	return pod
}
