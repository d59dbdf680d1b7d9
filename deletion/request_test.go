package deletion

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	clocktesting "k8s.io/utils/clock/testing"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/podtest"
)

func TestRequestReadsNothingAndAsksOnce(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		pods := w.createMany(3)
		w.release("p-0", "p-1")
		w.create(second, "p-1")
		d := w.deleter(Options{Marker: &marks{}})

		result, err := d.Request(t.Context(), append(pods, pods[2]))
		require.NoError(t, err)
		require.Equal(t, Result{Total: 3, Remaining: []Blocker{{Pod: pods[2], Reason: ReasonNotTerminating}}, RequeueAfter: lookSoon}, result)
		require.Nil(t, w.get("p-1").DeletionTimestamp)

		_, err = d.Request(t.Context(), pods[2:])
		require.NoError(t, err)
		require.Equal(t, map[string]int{"delete": 3}, w.counts)
	})
}

func TestConflictFromAWebhookIsNotGone(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		pods, d := w.createMany(1), w.deleter(Options{Marker: &marks{}})
		conflict := apierrors.NewConflict(corev1.Resource("pods"), "p-0", errors.New("a backup is running"))
		w.client.Intercept(podtest.Fail("delete", "pods", 1, conflict))
		result, err := d.Request(t.Context(), pods)
		require.ErrorIs(t, err, conflict)
		require.ErrorIs(t, result.Remaining[0].Err, conflict)

		_, err = d.Request(t.Context(), pods)
		require.NoError(t, err)
		require.NotNil(t, w.get("p-0").DeletionTimestamp, "the failure released the mark")
	})
}

func TestOnlyTheServersOwnAnswerMeansGone(t *testing.T) {
	denial := func(code int32) error {
		return &apierrors.StatusError{ErrStatus: metav1.Status{
			Code: code, Message: `admission webhook "backup.example.com" denied the request: no snapshot for this UID`,
		}}
	}
	noRoute := apierrors.NewGenericServerResponse(http.StatusNotFound, "get", corev1.Resource("pods"), "p-0", "default backend", 0, true)
	for _, answer := range []error{noRoute, denial(http.StatusNotFound), denial(http.StatusConflict)} {
		inWorld(t, func(t *testing.T, w *world) {
			pods := w.createMany(1)
			w.client.Intercept(podtest.Fail("delete", "pods", 1, answer))
			result, err := w.deleter(Options{}).Request(t.Context(), pods)
			require.ErrorIs(t, err, answer)
			require.False(t, result.Done())
		})
	}
	inWorld(t, func(t *testing.T, w *world) {
		w.createMany(1)
		d := w.deleter(Options{})
		_, err := d.Step(t.Context(), Job(train, nil))
		require.NoError(t, err)
		_, err = w.admin.Patch(t.Context(), "p-0", types.MergePatchType, []byte(dropLabels), metav1.PatchOptions{})
		require.NoError(t, err)
		w.client.Intercept(podtest.Fail("get", "pods", 1, noRoute))
		result, err := d.Step(t.Context(), Job(train, nil))
		require.ErrorIs(t, err, noRoute)
		require.Len(t, result.Remaining, 1)
	})
}

func TestMissingRightStopsTheDeletesButAPolicyDoesNot(t *testing.T) {
	for message, want := range map[string]int{`User "u" cannot delete resource "pods"`: 1, "denied by a policy": 40} {
		inWorld(t, func(t *testing.T, w *world) {
			pods, marker := w.createMany(40), &marks{}
			w.client.Intercept(podtest.Fail("delete", "pods", -1, apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New(message))))
			_, err := w.deleter(Options{Parallelism: 1, Marker: marker}).Request(t.Context(), pods)
			require.True(t, apierrors.IsForbidden(err), err)
			require.Less(t, len(err.Error()), 200)
			require.Equal(t, want, w.calls("delete"))
			require.True(t, marker.MarkDeleting(pods[39]))
		})
	}
}

func TestDeletesRunInParallelUnderTheLimit(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		pods, began := w.createMany(12), time.Now()
		w.client.Intercept(func(_ context.Context, _ podtest.Request, next func() error) error {
			time.Sleep(time.Second)
			return next()
		})
		_, err := w.deleter(Options{Parallelism: 4}).Request(t.Context(), pods)
		require.NoError(t, err)
		require.Equal(t, 3*time.Second, time.Since(began))
	})
}

func TestForceWhoseReplyWasLostIsReported(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create(first, "a")
		c := w.start(w.deleter(Options{ForceAfter: ptr.To(time.Second)}), Job(train, nil))
		w.client.Intercept(podtest.LoseReply("delete", "pods", 1))
		time.Sleep(time.Minute)
		require.Equal(t, []string{"a"}, c.requireDone().Forced)
	})
}

func TestAResultSaysWhatHoldsEachPod(t *testing.T) {
	now := time.Unix(1e9, 0)
	deleting := func(in time.Duration, grace int64) func(*corev1.Pod) {
		return func(pod *corev1.Pod) {
			pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = ptr.To(metav1.NewTime(now.Add(in))), &grace
		}
	}
	client := fake.NewClientset()
	d, err := New(client.CoreV1(), Options{ForceAfter: ptr.To(10 * time.Second), Clock: clocktesting.NewFakeClock(now)})
	require.NoError(t, err)
	for _, tc := range []struct {
		pod     *corev1.Pod
		reason  Reason
		due     bool
		requeue time.Duration
	}{
		{newPod(t, first, "untouched", held), ReasonNotTerminating, true, lookSoon},
		{newPod(t, first, "stopping", deleting(5*time.Second, 30), held), ReasonGracePeriod, false, 5 * time.Second},
		{newPod(t, first, "stopping-slowly", deleting(time.Hour, 3600)), ReasonGracePeriod, false, defaultRecheck},
		{newPod(t, first, "overdue", deleting(0, 30)), ReasonOverdue, false, 10 * time.Second},
		{newPod(t, first, "to-force", deleting(-10*time.Second, 30)), ReasonOverdue, true, lookSoon},
		{newPod(t, first, "held", deleting(-time.Hour, 0), held), ReasonFinalizers, false, defaultRecheck},
		{newPod(t, first, "being-removed", deleting(-40*time.Second, 0)), ReasonGracePeriod, false, 20 * time.Second},
		{newPod(t, first, "removal-interrupted", deleting(-time.Minute, 0)), ReasonOverdue, true, lookSoon},
	} {
		result := d.summarize(distinct([]*corev1.Pod{tc.pod, nil}), nil, d.opts.Clock.Now())
		require.Equal(t, tc.reason, result.Remaining[0].Reason, tc.pod.Name)
		require.Equal(t, tc.due, result.Remaining[0].Due, tc.pod.Name)
		require.Equal(t, tc.requeue, result.RequeueAfter, tc.pod.Name)
	}
	require.Empty(t, client.Actions())
}

func TestResultTextIsBoundedAndPrintable(t *testing.T) {
	result := Result{Total: 2000}
	for i := range 1000 {
		name := fmt.Sprint("\x1b[2J\n", i, strings.Repeat("x", 1000))
		result.Remaining = append(result.Remaining, Blocker{Reason: ReasonFinalizers, Finalizers: []string{name}})
	}
	text := result.String()
	require.Less(t, len(text), 500)
	require.Regexp(t, `^1000 of 2000 pods gone; [[:print:]]+; 997 more finalizers$`, text)
}
