package deletion

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/podsteward/podsteward/podtest"
)

// refuse answers the verb, on the named pod if there is a name, with err, and counts that.
func (w *world) refuse(verb, name string, err error) *atomic.Int64 {
	tries := new(atomic.Int64)
	w.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
		if r.Verb != verb || name != "" && r.Name != name {
			return next()
		}
		tries.Add(1)
		return err
	})
	return tries
}

// releaseOver has all pods but the first stop, one by one.
func (w *world) releaseOver(d time.Duration, pods []*corev1.Pod, after func()) {
	for _, pod := range pods[1:] {
		time.Sleep(d / time.Duration(len(pods)))
		w.release(pod.Name)
		after()
	}
}

func TestAFailingCallBacksOffWhateverTheOthersDo(t *testing.T) {
	throttled := apierrors.NewTooManyRequests("slow down", 10)
	for _, c := range []struct {
		verb, name string
		err        error
		most       int64
	}{
		{"delete", "p-0", errServer, 35},
		{"delete", "p-0", throttled, 7},
		{"list", "", throttled, 7},
		{"watch", "", errServer, 35},
		{"watch", "", throttled, 7},
	} {
		t.Run(fmt.Sprint(c.verb, " ", c.err), func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				pods, tries := w.createMany(300), w.refuse(c.verb, c.name, c.err)
				wait := w.start(w.deleter(Options{}), Job(train, nil))
				w.releaseOver(time.Minute, pods, func() {})
				wait.requireWaiting()
				assert.GreaterOrEqual(t, tries.Load(), int64(4))
				assert.LessOrEqual(t, tries.Load(), c.most)
				assert.LessOrEqual(t, w.calls("list"), 45)
			})
		})
	}
}

func TestAStepForEachEventDoesNotHurryAFailingDelete(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		pods, tries, d := w.createMany(300), w.refuse("delete", "p-0", errServer), w.deleter(Options{})
		w.releaseOver(time.Minute, pods, func() {
			result, err := d.Step(t.Context(), Job(train, nil))
			require.ErrorIs(t, err, errServer)
			assert.Equal(t, ReasonDeleteFailed, result.Remaining[0].Reason)
		})
		assert.LessOrEqual(t, tries.Load(), int64(35))
	})
}

func TestTwoBriefDenialsDoNotEndAWait(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		w.createMany(2)
		for _, verb := range []string{"list", "get", "watch", "delete"} {
			w.client.Intercept(podtest.Fail(verb, "pods", 1, apierrors.NewUnauthorized("starting")))
		}
		wait := w.start(w.deleter(Options{}), Job(train, nil))
		time.Sleep(20 * time.Second)
		w.client.Intercept(podtest.Fail("watch", "pods", 1, apierrors.NewUnauthorized("starting")))
		w.patch("p-0", dropLabels)
		time.Sleep(5 * time.Second)
		wait.requireWaiting()
		w.release("p-0", "p-1")
		wait.requireDone()
	})
}

func TestAForbiddenNamespaceHoldsBackNoOther(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		closed := first
		closed.Job.Namespace = "closed"
		var pods []*corev1.Pod
		for i := range 100 {
			pods = append(pods, w.create(closed, fmt.Sprint("p-", i)))
		}
		var denied atomic.Int64
		w.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
			if r.Namespace != "closed" {
				return next()
			}
			denied.Add(1)
			return apierrors.NewForbidden(corev1.Resource("pods"), r.Name, errors.New(`User "u" cannot delete resource "pods"`))
		})
		result, err := w.deleter(Options{}).Request(t.Context(), append(pods, w.createMany(40, unbound)...))
		require.True(t, apierrors.IsForbidden(err), err)
		assert.Len(t, result.Remaining, 140)
		assert.LessOrEqual(t, denied.Load(), int64(defaultParallelism))
		left, err := w.deleter(Options{}).Step(t.Context(), Job(train, nil))
		require.NoError(t, err)
		assert.Zero(t, left.Total)
	})
}

func TestAWaitTakesOverTheDeletesThatAnotherCallLeftUnsent(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		pods, marker := w.createMany(3, unbound), &marks{}
		marker.MarkDeleting(pods[0])
		wait := w.start(w.deleter(Options{Marker: marker}), Job(train, nil))
		marker.UnmarkDeleting(pods[0])
		time.Sleep(lookSoon)
		wait.requireDone()
	})
}
