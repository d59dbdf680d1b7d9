package deletion_test

import (
	"context"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

const (
	patience       = 90 * time.Second
	dropLabels     = `{"metadata":{"labels":null}}`
	dropFinalizers = `{"metadata":{"finalizers":null}}`
)

func TestMain(m *testing.M) {
	os.Exit(realcluster.Main(m, realcluster.Options{
		Controllers: []string{"job-controller", "garbage-collector-controller"},
		CRDs: []*apiextensionsv1.CustomResourceDefinition{{
			ObjectMeta: metav1.ObjectMeta{Name: "trainers.example.com"},
			Spec: apiextensionsv1.CustomResourceDefinitionSpec{
				Group: "example.com",
				Scope: apiextensionsv1.NamespaceScoped,
				Names: apiextensionsv1.CustomResourceDefinitionNames{Plural: "trainers", Kind: "Trainer"},
				Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
					Name: "v1", Served: true, Storage: true,
					Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object"}},
				}},
			},
		}},
	}))
}

// A scene is one job in a namespace of its own.
type scene struct {
	*realcluster.Cluster
	t    *testing.T
	job  grouping.Job
	pods typedcorev1.PodInterface
}

func newScene(t *testing.T, cluster *realcluster.Cluster) *scene {
	namespace := cluster.Namespace(t)
	return &scene{cluster, t, grouping.Job{Namespace: namespace, Project: "ml", Name: "train"}, cluster.Client.CoreV1().Pods(namespace)}
}

// eachSource runs a test with a watch of the wait's own, and with an informer that sees only labelled pods.
func eachSource(t *testing.T, opts deletion.Options, test func(*testing.T, *scene, *deletion.Deleter)) {
	opts.Recheck = time.Hour // only events can end these waits
	t.Run("own watch", func(t *testing.T) {
		s := newScene(t, realcluster.Shared())
		test(t, s, s.deleter(s.Client, opts))
	})
	t.Run("informer", func(t *testing.T) {
		s := newScene(t, realcluster.Shared())
		d := s.deleter(s.Client, opts)
		factory := informers.NewSharedInformerFactoryWithOptions(s.Client, 0, informers.WithNamespace(s.job.Namespace),
			informers.WithTweakListOptions(func(opts *metav1.ListOptions) { opts.LabelSelector = "podsteward.dev/job" }))
		require.NoError(t, d.Attach(factory.Core().V1().Pods().Informer()))
		factory.Start(t.Context().Done())
		t.Cleanup(factory.Shutdown)
		factory.WaitForCacheSync(t.Context().Done())
		test(t, s, d)
	})
}

func (s *scene) deleter(client kubernetes.Interface, opts deletion.Options) *deletion.Deleter {
	d, err := deletion.New(client.CoreV1(), opts)
	require.NoError(s.t, err)
	return d
}

func (s *scene) stamp(obj metav1.Object) {
	require.NoError(s.t, grouping.Scheme{}.Stamp(obj, grouping.Submission{Job: s.job, ID: "first"}, ""))
}

func podSpec() corev1.PodSpec {
	return corev1.PodSpec{
		NodeName:                      realcluster.DefaultNode,
		RestartPolicy:                 corev1.RestartPolicyNever,
		TerminationGracePeriodSeconds: new(int64(3600)),
		Containers:                    []corev1.Container{{Name: "main", Image: "image"}},
	}
}

func held(pod *corev1.Pod) { pod.Finalizers = []string{"example.com/hold"} }

func (s *scene) create(name string, changes ...func(*corev1.Pod)) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.job.Namespace, Name: name}, Spec: podSpec()}
	s.stamp(pod)
	for _, change := range changes {
		change(pod)
	}
	pod, err := s.pods.Create(s.t.Context(), pod, metav1.CreateOptions{})
	require.NoError(s.t, err)
	return pod
}

func (s *scene) list() []corev1.Pod {
	list, err := s.pods.List(s.t.Context(), metav1.ListOptions{})
	require.NoError(s.t, err)
	return list.Items
}

func (s *scene) patch(name, patch string) {
	_, err := s.pods.Patch(s.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	require.NoError(s.t, err)
}

func (s *scene) release(pods ...*corev1.Pod) {
	for _, pod := range pods {
		require.NoError(s.t, s.Kubelet().FinishDeletion(s.t.Context(), pod))
	}
}

// A call is a Delete in the background.
type call struct {
	t        *testing.T
	progress atomic.Pointer[string]
	returned chan struct{}
	result   deletion.Result
	err      error
}

func (s *scene) start(d *deletion.Deleter, target deletion.Target) *call {
	c := &call{t: s.t, returned: make(chan struct{})}
	c.progress.Store(new(""))
	go func() {
		defer close(c.returned)
		ctx, cancel := context.WithTimeout(s.t.Context(), patience)
		defer cancel()
		c.result, c.err = d.Delete(ctx, target.WithProgress(func(r deletion.Result) { c.progress.Store(new(r.String())) }))
	}()
	return c
}

// reaches waits until the latest progress is made of exactly these parts.
func (c *call) reaches(parts ...string) {
	c.t.Helper()
	require.EventuallyWithT(c.t, func(t *assert.CollectT) {
		assert.Equal(t, strings.Join(parts, "; "), *c.progress.Load())
	}, patience, 10*time.Millisecond)
}

func (c *call) staysWaiting() {
	c.t.Helper()
	select {
	case <-c.returned:
		require.Failf(c.t, "the wait has ended", "%v, %v", c.result, c.err)
	case <-time.After(500 * time.Millisecond):
	}
}

func (c *call) done() deletion.Result {
	c.t.Helper()
	<-c.returned
	require.NoError(c.t, c.err)
	require.True(c.t, c.result.Done())
	return c.result
}
