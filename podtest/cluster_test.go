package podtest_test

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/podsteward/podsteward/podtest"
)

func TestBadOptionsAreRefused(t *testing.T) {
	_, err := podtest.New(podtest.Options{History: -1})
	require.ErrorContains(t, err, "History is negative")
	_, err = podtest.New(podtest.Options{Nodes: []string{""}})
	require.ErrorContains(t, err, `node name ""`)
}

func TestObserverSeesEveryChangeInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var history []string
		var previous metav1.Object
		f := newFixture(t, podtest.Options{Observe: func(c podtest.Change) {
			assert.Equal(t, previous, c.Old)
			previous = c.New
			pod, _ := c.New.(*corev1.Pod)
			history = append(history, c.Client+": "+shape(pod))
		}})
		f.run()
		pod, err := f.NewClient("replica").CoreV1().Pods(namespace).Create(t.Context(), newPod("p"), metav1.CreateOptions{})
		require.NoError(t, err)
		pass(time.Second)
		f.delete("p")
		assert.EqualValues(t, "00000000-0000-4000-8000-000000000001", pod.UID)
		assert.Equal(t, []string{
			"replica: Pending",
			"scheduler: Pending",
			"kubelet: Pending main=ContainerCreating",
			"kubelet: Running ready main=running",
			"kubelet: Running main=Completed/0",
			"kubelet: Succeeded main=Completed/0",
			"admin: Succeeded deleting main=Completed/0",
			"admin: gone",
		}, history)
	})
}

func TestClientsGetCopies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, sent := newFixture(t, podtest.Options{}), newPod("p")
		created := f.create(sent)
		assert.Equal(t, newPod("p"), sent)
		list, err := f.pods.List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		w, err := f.pods.Watch(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		for _, pod := range []*corev1.Pod{sent, created, f.after(0, "p"), &list.Items[0], (<-w.ResultChan()).Object.(*corev1.Pod)} {
			pod.Spec.Containers[0].Image = "changed"
		}
		assert.Equal(t, "trainer", f.after(0, "p").Spec.Containers[0].Image)
	})
}

func TestOtherResourcesFallThroughToOneFake(t *testing.T) {
	f := newFixture(t, podtest.Options{})
	_, err := f.CoreV1().Services(namespace).Create(t.Context(), &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "s"}}, metav1.CreateOptions{})
	require.NoError(t, err)
	_, err = f.NewClient("other").CoreV1().Services(namespace).Get(t.Context(), "s", metav1.GetOptions{})
	require.NoError(t, err)
}

func TestWhatIsNotModelledIsRefused(t *testing.T) {
	f := newFixture(t, podtest.Options{})
	_, err := f.pods.Apply(t.Context(), applycorev1.Pod("p", namespace), metav1.ApplyOptions{})
	require.EqualError(t, err, "podtest does not model server-side apply")
	_, err = f.pods.Create(t.Context(), nil, metav1.CreateOptions{})
	require.ErrorContains(t, err, "may not be nil")
}

func TestPolicyClientEvictsInTheEvictionsOwnNamespace(t *testing.T) {
	f := newFixture(t, podtest.Options{})
	f.create(newPod("p"))
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: "p"}}
	require.ErrorContains(t, f.PolicyV1().Evictions(namespace).Evict(t.Context(), eviction), "empty namespace")
	eviction.Namespace = namespace
	require.NoError(t, f.PolicyV1().Evictions("").Evict(t.Context(), eviction))
	require.NoError(t, f.tryCreate("p"))
}

// A failed require ends its goroutine, and its message must not drown in a later panic.
func TestClusterOutlivesAnObserverThatExits(t *testing.T) {
	f := newFixture(t, podtest.Options{Observe: func(c podtest.Change) {
		if c.Old == nil {
			runtime.Goexit()
		}
	}})
	var wg sync.WaitGroup
	wg.Go(func() { _ = f.tryCreate("p") })
	wg.Wait()
	f.delete("p")
}

func TestEventRecorderWorks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, podtest.Options{})
		broadcaster := record.NewBroadcaster(record.WithContext(t.Context()))
		broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: f.CoreV1().Events("")})
		recorder := broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "test"})
		pod := f.create(newPod("p"))
		recorder.Event(pod, corev1.EventTypeWarning, "Stuck", "still stuck")
		recorder.Event(pod, corev1.EventTypeWarning, "Stuck", "still stuck")
		recorder.Event(f.create(newPod("other")), corev1.EventTypeWarning, "Stuck", "still stuck")
		pass(0)
		events, err := f.CoreV1().Events(namespace).SearchWithContext(t.Context(), scheme.Scheme, pod)
		require.NoError(t, err)
		require.Len(t, events.Items, 1)
		assert.EqualValues(t, 2, events.Items[0].Count)
	})
}

func TestPodsAreSelectedByHostNetwork(t *testing.T) {
	f, pod := newFixture(t, podtest.Options{}), newPod("host")
	pod.Spec.HostNetwork = true
	f.create(pod)
	f.create(newPod("plain"))
	list, err := f.pods.List(t.Context(), metav1.ListOptions{FieldSelector: "spec.hostNetwork=false"})
	require.NoError(t, err)
	require.Len(t, list.Items, 1)
	assert.Equal(t, "plain", list.Items[0].Name)
}

func TestOldestUnfinishedListExpires(t *testing.T) {
	f := newFixture(t, podtest.Options{})
	f.create(newPod("a"))
	f.create(newPod("b"))
	var tokens []string
	for range 129 {
		list, err := f.pods.List(t.Context(), metav1.ListOptions{Limit: 1})
		require.NoError(t, err)
		tokens = append(tokens, list.Continue)
	}
	_, err := f.pods.List(t.Context(), metav1.ListOptions{Continue: tokens[0]})
	assert.True(t, apierrors.IsResourceExpired(err), err)
	_, err = f.pods.List(t.Context(), metav1.ListOptions{Continue: tokens[1]})
	require.NoError(t, err)
}

// member returns the i-th pod of a cluster whose jobs have eight each.
func member(i int) *corev1.Pod {
	pod := newPod(fmt.Sprint("pod-", i))
	pod.Labels = map[string]string{"project": "demo", "job": fmt.Sprint(i / 8)}
	return pod
}

func TestTenThousandPodsLeaveNothingBehind(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, podtest.Options{History: 8, Kubelet: func(pod *corev1.Pod) podtest.Script {
			if strings.HasSuffix(pod.Name, "0") {
				return podtest.Script{Fate: podtest.Waits}
			}
			return podtest.Script{After: time.Hour}
		}})
		f.run()
		bytes, goroutines := heap(), runtime.NumGoroutine()
		for i := range 10_000 {
			f.create(member(i))
		}
		assert.Equal(t, corev1.PodRunning, f.after(0, "pod-9999").Status.Phase)
		assert.LessOrEqual(t, runtime.NumGoroutine(), goroutines)
		require.NoError(t, f.pods.DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
		pass(0)
		assert.Less(t, heap()-bytes, int64(200_000), "20 bytes a pod")
	})
}

func BenchmarkNew(b *testing.B) {
	for b.Loop() {
		if _, err := podtest.New(podtest.Options{}); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkPodFromCreationToRemoval(b *testing.B) {
	f, pod := newFixture(b, podtest.Options{}), member(0)
	for b.Loop() {
		f.create(pod)
		require.NoError(b, f.Play(namespace, pod.Name, podtest.Script{}))
		f.delete(pod.Name)
	}
}

func BenchmarkListOneJob(b *testing.B) {
	for _, pods := range []int{1_500, 150_000} {
		b.Run(fmt.Sprint(pods), func(b *testing.B) {
			f := newFixture(b, podtest.Options{})
			for i := range pods {
				f.create(member(i))
			}
			for b.Loop() {
				list, err := f.pods.List(b.Context(), metav1.ListOptions{LabelSelector: "project=demo,job=7"})
				if err != nil || len(list.Items) != 8 {
					b.Fatal(len(list.Items), err)
				}
			}
		})
	}
}
