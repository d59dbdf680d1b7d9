package podtest_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/podsteward/podsteward/podtest"
)

// inform starts a pod informer and returns its store once it has synced.
func inform(t *testing.T, client kubernetes.Interface) cache.Store {
	factory := informers.NewSharedInformerFactory(client, 0)
	informer := factory.Core().V1().Pods().Informer()
	factory.Start(t.Context().Done())
	t.Cleanup(factory.Shutdown)
	pass(2 * time.Second)
	require.True(t, informer.HasSynced())
	return informer.GetStore()
}

func TestInformerSyncsThroughAWrapper(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, podtest.Options{})
		f.create(newPod("p"))
		assert.Equal(t, []string{"default/p"}, inform(t, struct{ kubernetes.Interface }{f.Cluster}).ListKeys())
	})
}

func TestLagDelaysOnlyThatClientsInformers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, podtest.Options{})
		replica := f.NewClient("replica")
		slow, prompt := inform(t, replica), inform(t, f.Cluster)
		replica.SetLag(time.Minute)
		f.create(newPod("first"))
		pass(time.Minute - time.Millisecond)
		assert.Empty(t, slow.List())
		assert.Len(t, prompt.List(), 1)

		f.create(newPod("second"))
		pass(time.Millisecond)
		assert.Len(t, slow.List(), 1)
		replica.SetLag(0)
		pass(0)
		assert.Len(t, slow.List(), 2)
	})
}

func TestLagMayOutlastAWatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, podtest.Options{})
		store := inform(t, f.Cluster)
		f.SetLag(time.Hour) // An informer renews its watch every 5 to 10 minutes.
		f.create(newPod("p"))
		pass(time.Hour - time.Millisecond)
		assert.Empty(t, store.List())
		pass(time.Millisecond)
		assert.Len(t, store.List(), 1)
	})
}

func TestInformerRecoversFromADroppedWatch(t *testing.T) {
	for name, tc := range map[string]struct {
		how          podtest.Drop
		soon, relist int
	}{
		"closed":   {how: podtest.Closed, soon: 1},
		"silenced": {how: podtest.Silenced},
		"expired":  {how: podtest.Expired, soon: 1, relist: 1},
	} {
		bubble(t, name, func(t *testing.T) {
			f := newFixture(t, podtest.Options{})
			store := inform(t, f.Cluster)
			verbs := make(chan string, 100)
			f.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
				if r.Verb == "list" {
					verbs <- r.Verb
				}
				return next()
			})
			f.DropWatches(tc.how)
			f.create(newPod("p"))
			pass(time.Minute)
			assert.Len(t, store.List(), tc.soon)
			pass(10 * time.Minute) // An informer renews its watch within that time.
			assert.Len(t, store.List(), 1)
			assert.Len(t, verbs, tc.relist)
		})
	}
}

func TestFailRefusesMatchingRequestsOfOneClient(t *testing.T) {
	f := newFixture(t, podtest.Options{})
	f.Intercept(podtest.Fail("create", "pods", 2, apierrors.NewTooManyRequests("slow down", 1)))
	_, err := f.NewClient("other").CoreV1().Pods(namespace).Create(t.Context(), newPod("other"), metav1.CreateOptions{})
	require.NoError(t, err)
	f.delete("other")
	assert.True(t, apierrors.IsTooManyRequests(f.tryCreate("p")))
	assert.True(t, apierrors.IsTooManyRequests(f.tryCreate("p")))
	require.NoError(t, f.tryCreate("p"))

	heal := f.Intercept(podtest.Fail("", "", -1, apierrors.NewServiceUnavailable("restarting")))
	_, err = f.CoreV1().ConfigMaps(namespace).List(t.Context(), metav1.ListOptions{})
	assert.True(t, apierrors.IsServiceUnavailable(err))
	heal()
	require.NoError(t, f.tryCreate("q"))
}

func TestLostReplyHidesAWriteThatHappened(t *testing.T) {
	f := newFixture(t, podtest.Options{})
	f.Intercept(podtest.LoseReply("create", "pods", 1))
	assert.True(t, apierrors.IsTimeout(f.tryCreate("p")))
	assert.True(t, apierrors.IsAlreadyExists(f.tryCreate("p")))
}

func TestCreateCanLandAfterItsCallerGaveUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, podtest.Options{})
		remove := f.Intercept(func(ctx context.Context, _ podtest.Request, next func() error) error {
			time.AfterFunc(time.Minute, func() { assert.NoError(t, next()) })
			<-ctx.Done()
			return ctx.Err()
		})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		pod := newPod("late")
		_, err := f.pods.Create(ctx, pod, metav1.CreateOptions{})
		require.ErrorIs(t, err, context.DeadlineExceeded)
		remove()
		pod.Name = "reused"
		assert.Nil(t, f.after(0, "late"))
		assert.NotNil(t, f.after(time.Minute, "late"))
	})
}

func TestInterceptorsSeeTheRequestOutermostFirst(t *testing.T) {
	f := newFixture(t, podtest.Options{})
	pod := f.create(newPod("p"))
	var seen []podtest.Request
	f.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
		seen = append(seen, r)
		return next()
	})
	f.Intercept(func(context.Context, podtest.Request, func() error) error { return nil })

	opts := *metav1.NewPreconditionDeleteOptions(string(pod.UID))
	require.ErrorContains(t, f.pods.Delete(t.Context(), "p", opts), "has not succeeded")
	_, err := f.pods.UpdateStatus(t.Context(), pod, metav1.UpdateOptions{})
	require.ErrorContains(t, err, "has not succeeded")
	assert.Equal(t, []podtest.Request{
		{Verb: "delete", Resource: "pods", Namespace: namespace, Name: "p", DeleteOptions: opts},
		{Verb: "update", Resource: "pods", Subresource: "status", Namespace: namespace, Name: "p", Object: pod},
	}, seen)
}

// The bubble fails this test if the hidden watch's goroutine is left behind.
func TestWatchThatAnInterceptorHidesIsStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, podtest.Options{})
		lost := errors.New("connection reset")
		f.Intercept(func(_ context.Context, _ podtest.Request, next func() error) error { return errors.Join(next(), lost) })
		_, err := f.pods.Watch(context.WithoutCancel(t.Context()), metav1.ListOptions{})
		require.ErrorIs(t, err, lost)
	})
}

func TestQuotaCountsUnfinishedPods(t *testing.T) {
	f := newFixture(t, podtest.Options{})
	f.create(newPod("a"))
	f.SetQuota(namespace, 1)
	err := f.tryCreate("b")
	assert.True(t, apierrors.IsForbidden(err))
	require.ErrorContains(t, err, "exceeded quota")
	_, err = f.CoreV1().Pods("other").Create(t.Context(), newPod("b"), metav1.CreateOptions{})
	require.NoError(t, err)

	require.NoError(t, f.Play(namespace, "a", podtest.Script{}))
	require.NoError(t, f.tryCreate("b"))
	require.Error(t, f.tryCreate("c"))
	f.SetQuota(namespace, -1)
	require.NoError(t, f.tryCreate("c"))
}
