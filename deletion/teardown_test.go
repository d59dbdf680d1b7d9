package deletion

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	clienttesting "k8s.io/client-go/testing"
	clocktesting "k8s.io/utils/clock/testing"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/podtest"
)

func TestStepRemembersAPodThatLostItsLabels(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.createMany(2)
		d := w.deleter(Options{})
		step := func() Result {
			result, err := d.Step(t.Context(), Job(train, nil))
			require.NoError(t, err)
			return result
		}
		require.Equal(t, lookSoon, step().RequeueAfter)
		w.release("p-0")
		w.patch("p-1", dropLabels)
		time.Sleep(10 * time.Second)
		result := step()
		require.Equal(t, "1 of 2 pods gone; 1 within the grace period", result.String())
		require.Equal(t, 20*time.Second, result.RequeueAfter)

		w.release("p-1")
		require.Equal(t, Result{Total: 2, Waited: 10 * time.Second}, step())
		require.Zero(t, w.calls("watch"))
		require.Empty(t, d.memory.jobs)
	})
}

func TestAbandonedTeardownIsForgotten(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.createMany(1)
		d := w.deleter(Options{})
		_, err := d.Step(t.Context(), Job(train, nil))
		require.NoError(t, err)
		require.Len(t, d.memory.jobs, 1)
		time.Sleep(forgetAfter)
		_, err = d.Step(t.Context(), Submission(second, nil))
		require.NoError(t, err)
		require.Empty(t, d.memory.jobs)
	})
}

func TestStepsOverALargeSetAreBounded(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		target, d := Pods(w.createMany(1200, unbound)...), w.deleter(Options{})
		for step, deletes := range []int{500, 1000, 1200, 1200} {
			gets := w.calls("get")
			result, err := d.Step(t.Context(), target)
			require.NoError(t, err)
			require.Equal(t, deletes, w.calls("delete"))
			require.LessOrEqual(t, w.calls("get")-gets, maxCalls)
			require.Equal(t, step == 3, result.Done())
		}
	})
}

func TestStepThatCannotListIsNotDone(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.client.Intercept(podtest.Fail("list", "pods", 1, errServer))
		result, err := w.deleter(Options{}).Step(t.Context(), Job(train, nil))
		require.ErrorIs(t, err, errServer)
		require.False(t, result.Done())
	})
}

func TestPodReplacedBetweenListAndDeleteDoesNotEndTheTeardown(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create(first, "a")
		result, err := w.deleter(Options{}).Step(t.Context(), Job(train, func(context.Context) (func(metav1.Object) bool, error) {
			w.release("a")
			w.create(second, "a")
			return nil, nil
		}))
		require.NoError(t, err)
		require.False(t, result.Done())
		require.Positive(t, result.RequeueAfter)
		require.Nil(t, w.get("a").DeletionTimestamp, "the fence has not seen it")
	})
}

func spareSecond(context.Context) (func(metav1.Object) bool, error) {
	return func(obj metav1.Object) bool {
		sub, _ := grouping.Scheme{}.Read(obj)
		return sub == second
	}, nil
}

func TestFenceSparesTheNextSubmission(t *testing.T) {
	eachSource(t, Options{}, func(t *testing.T, w *world, d *Deleter) {
		w.create(first, "old")
		w.create(second, "early")
		c := w.start(d, Job(train, spareSecond))
		w.create(second, "late")
		c.requireWaiting()
		w.release("old")
		require.Equal(t, 1, c.requireDone().Total)
		require.Equal(t, 1, w.calls("delete"))
		require.Empty(t, d.memory.jobs)
	})
}

func TestFenceErrorDeletesNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create(first, "a")
		errMovedOn := errors.New("the job was resubmitted")
		errs := []error{errServer, errMovedOn}
		_, err := w.deleter(Options{}).Delete(within(t, time.Hour), Job(train, func(context.Context) (func(metav1.Object) bool, error) {
			return nil, errs[w.calls("list")-1]
		}))
		require.ErrorIs(t, err, errMovedOn)
		require.Equal(t, map[string]int{"list": 2}, w.counts, "the server's error is retried, the fence's own is not")
	})
}

func TestOnlyTheTargetIsDeleted(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create(first, "mine", unbound)
		w.create(second, "next", unbound)
		w.create(grouping.Submission{Job: grouping.Job{Namespace: "ns", Project: "web", Name: "train"}, ID: "first"}, "project")
		far := w.create(grouping.Submission{Job: grouping.Job{Namespace: "far", Project: "ml", Name: "train"}, ID: "first"}, "mine", unbound)
		d := w.deleter(Options{})
		require.Equal(t, 1, w.start(d, Submission(first, nil)).requireDone().Total)
		require.Equal(t, 1, w.calls("delete"))

		require.Zero(t, w.start(d, Pods()).requireDone().Total)
		require.Equal(t, 2, w.start(d, Pods(far, w.get("next"))).requireDone().Total)
		require.Equal(t, 3, w.calls("delete"))
	})
}

func TestPodWithoutAUIDStandsForTheHolderOfItsName(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create(first, "a")
		c := w.start(w.deleter(Options{}), Pods(newPod(t, first, "a")))
		c.requireWaiting()
		w.release("a")
		w.create(first, "a")
		require.Equal(t, 1, c.requireDone().Total)
		require.Nil(t, w.get("a").DeletionTimestamp)
	})
}

func fakeWithPods(t *testing.T, n int) *fake.Clientset {
	pods := make([]runtime.Object, n)
	for i := range pods {
		pods[i] = newPod(t, first, fmt.Sprint("p-", i))
	}
	return fake.NewClientset(pods...)
}

func TestPlainFakeWith500PodsNeedsNoTime(t *testing.T) {
	client := fakeWithPods(t, 500)
	d, err := New(client.CoreV1(), Options{Clock: clocktesting.NewFakeClock(time.Now())})
	require.NoError(t, err)
	result, err := d.Delete(within(t, time.Minute), Job(train, nil))
	require.NoError(t, err)
	require.Equal(t, "500 of 500 pods gone", result.String())
	left, err := client.CoreV1().Pods("ns").List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	require.Empty(t, left.Items)
}

func TestBurstOfDeletesOnTheFakeTripsNoWatchBuffer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := fakeWithPods(t, 500)
		client.PrependReactor("delete", "pods", func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, nil })
		d, err := New(client.CoreV1(), Options{Marker: &marks{}})
		require.NoError(t, err)
		c := (&world{t: t}).start(d, Job(train, nil))
		c.requireWaiting()
		for i := range 500 {
			require.NoError(t, client.Tracker().Delete(corev1.SchemeGroupVersion.WithResource("pods"), "ns", fmt.Sprint("p-", i)))
		}
		time.Sleep(2 * minPause)
		c.requireDone()
		for _, action := range client.Actions() {
			require.NotEqual(t, "watch", action.GetVerb())
		}
	})
}

func TestBadOptionsAreRefused(t *testing.T) {
	client := fake.NewClientset().CoreV1()
	for want, opts := range map[string]Options{
		"Parallelism -1": {Parallelism: -1},
		"Until 7":        {Until: 7},
		"ForceAfter -1s": {ForceAfter: ptr.To(-time.Second)},
		"Recheck -1s":    {Recheck: -time.Second},
	} {
		_, err := New(client, opts)
		require.ErrorContains(t, err, want)
	}
	for _, client := range []typedcorev1.PodsGetter{nil, new(kubernetes.Clientset).CoreV1()} {
		_, err := New(client, Options{})
		require.ErrorContains(t, err, "client is nil")
	}
}

func TestBadTargetsMakeNoCall(t *testing.T) {
	client := fakeWithPods(t, 1)
	d, err := New(client.CoreV1(), Options{})
	require.NoError(t, err)
	require.ErrorContains(t, d.Attach(nil), "informer is nil")
	for want, target := range map[string]Target{
		"target is empty":          {},
		"pod 1 is nil":             Pods(newPod(t, first, "p-0"), nil),
		"needs a namespace":        Pods(&corev1.Pod{}),
		"has no ID":                Submission(grouping.Submission{Job: train}, nil),
		"a,b":                      Job(grouping.Job{Namespace: "ns", Project: "ml", Name: "a,b"}, nil),
		"namespace":                Job(grouping.Job{Project: "ml", Name: "train"}, nil),
		"resource is nil":          Job(train, nil).WithOwners(nil),
		"need a Job or Submission": Pods().WithResources(Dynamic(nil, services)),
		"for services is nil":      Job(train, nil).WithResources(Dynamic(nil, services)),
		"lacks a version":          Job(train, nil).WithResources(Dynamic(dynamicfake.NewSimpleDynamicClient(runtime.NewScheme()), schema.GroupVersionResource{})),
	} {
		for _, call := range []func(context.Context, Target) (Result, error){d.Step, d.Delete} {
			result, err := call(within(t, time.Minute), target)
			require.ErrorContains(t, err, want)
			require.False(t, result.Done())
		}
	}
	require.Empty(t, client.Actions())
}

func TestPodThatCannotBeReadHoldsNoOtherBack(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		pods := w.createMany(2)
		w.patch("p-0", dropLabels)
		w.client.Intercept(podtest.Fail("get", "pods", -1, errServer))
		result, err := w.deleter(Options{}).Step(t.Context(), Pods(pods...))
		require.ErrorIs(t, err, errServer)
		require.Len(t, result.Remaining, 2)
		require.NotNil(t, w.get("p-1").DeletionTimestamp)
	})
}
