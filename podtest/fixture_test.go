package podtest_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/podsteward/podsteward/podtest"
)

const namespace = "default"

// fixture is a cluster with shorthands for the pods of one namespace.
type fixture struct {
	*podtest.Cluster
	t    testing.TB
	pods typedcorev1.PodInterface
}

func newFixture(t testing.TB, opts podtest.Options) fixture {
	cluster, err := podtest.New(opts)
	require.NoError(t, err)
	return fixture{cluster, t, cluster.CoreV1().Pods(namespace)}
}

// running returns a fixture whose kubelet gives every pod the script.
func running(t testing.TB, script podtest.Script) fixture {
	f := newFixture(t, podtest.Options{Kubelet: func(*corev1.Pod) podtest.Script { return script }})
	f.run()
	return f
}

func (f fixture) run() {
	done := make(chan error)
	go func() { done <- f.Run(f.t.Context()) }()
	f.t.Cleanup(func() { assert.NoError(f.t, <-done) })
}

func newPod(name string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "trainer"}}},
	}
}

func (f fixture) tryCreate(name string) error {
	_, err := f.pods.Create(f.t.Context(), newPod(name), metav1.CreateOptions{})
	return err
}

func (f fixture) create(pod *corev1.Pod) *corev1.Pod {
	f.t.Helper()
	pod, err := f.pods.Create(f.t.Context(), pod, metav1.CreateOptions{})
	require.NoError(f.t, err)
	return pod
}

func (f fixture) delete(name string) {
	f.t.Helper()
	require.NoError(f.t, f.pods.Delete(f.t.Context(), name, metav1.DeleteOptions{}))
}

// after lets virtual time pass, and returns the pod or nil if it is gone.
func (f fixture) after(d time.Duration, name string) *corev1.Pod {
	f.t.Helper()
	pass(d)
	pod, err := f.pods.Get(f.t.Context(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	require.NoError(f.t, err)
	return pod
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// bubble runs a subtest in virtual time.
func bubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}
