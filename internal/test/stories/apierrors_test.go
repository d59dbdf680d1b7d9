package stories

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

func answer(code int32, reason metav1.StatusReason, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message}}
}

const webhookSays = `admission webhook "budget.example.com" denied the request: try again shortly`

// everyFailure has errors that say nothing of the object, and pass.
var everyFailure = map[string]error{
	"400 from a webhook": answer(400, "", webhookSays),
	"400 from a proxy":   apierrors.NewGenericServerResponse(400, "", schema.GroupResource{}, "", "<html>Bad Request</html>", 0, true),
	"401":                apierrors.NewUnauthorized("Unauthorized"),
	"403 for a right":    answer(403, metav1.StatusReasonForbidden, `forbidden: User "controller" cannot use resource "it" in API group ""`),
	"403 from a webhook": answer(403, metav1.StatusReasonForbidden, webhookSays),
	"404 from a proxy":   apierrors.NewGenericServerResponse(404, "", schema.GroupResource{}, "", "default backend", 0, true),
	"404 from a webhook": answer(404, metav1.StatusReasonNotFound, webhookSays),
	"408":                apierrors.NewGenericServerResponse(408, "", schema.GroupResource{}, "", "", 0, true),
	"409 from a quota":   apierrors.NewConflict(corev1.Resource("resourcequotas"), "pods", errors.New("the object has been modified")),
	"409 from a webhook": answer(409, metav1.StatusReasonConflict, webhookSays),
	"429":                apierrors.NewTooManyRequests("too many requests", 1),
	"500":                apierrors.NewInternalError(errors.New("etcdserver: request timed out")),
	"500 from a webhook": answer(500, "", webhookSays),
	"503":                apierrors.NewServiceUnavailable("the server is shutting down"),
	"rate limiter":       errors.New("client rate limiter Wait returned an error: rate: Wait(n=1) would exceed context deadline"),
}

// failTwoInThree lets only every third call of that verb on each object through.
func failTwoInThree(verb string, err error, failed *atomic.Bool) podtest.Interceptor {
	var mu sync.Mutex
	tries := map[string]int{}
	return func(_ context.Context, r podtest.Request, next func() error) error {
		mu.Lock()
		tries[r.Verb+r.Resource+r.Name]++
		fail := r.Verb == verb && !isTheInformers(r) && tries[r.Verb+r.Resource+r.Name]%3 != 0
		mu.Unlock()
		if fail {
			failed.Store(true)
			return err
		}
		return next()
	}
}

func TestNoPassingErrorChangesHowAJobEnds(t *testing.T) {
	e := everyEnding["preemption"]
	for _, c := range []struct{ verb, store string }{
		{"create", "ConfigMap"}, {"get", "ConfigMap"}, {"get", "custom resource"}, {"list", "memory"},
		{"patch", "cached ConfigMap"}, {"patch", "custom resource"}, {"delete", "memory"},
	} {
		t.Run(c.verb+" with "+c.store, func(t *testing.T) {
			forEachCase(t, 3, everyFailure, func(t *testing.T, w *world, err error) {
				everyStore[c.store](w)
				w.script = e.script
				var failed atomic.Bool
				w.client.Intercept(failTwoInThree(c.verb, err, &failed))
				w.start()
				w.endsAs(e.state, e.attempts, 10*time.Minute)
				assert.Equal(t, lifecycle.Retries{Infrastructure: 1}, w.after(time.Minute).Retries)
				assert.Len(t, w.pods(), 3)
				assert.True(t, failed.Load(), "the job made no such call")
			})
		})
	}
}

func TestAnErrorThatLastsShowsInTheStatusAndCostsFewCalls(t *testing.T) {
	for _, verb := range []string{"create", "list", "delete"} {
		t.Run(verb, func(t *testing.T) {
			forEachCase(t, 3, everyFailure, func(t *testing.T, w *world, err error) {
				w.spec.Suspend = verb == "create"
				w.start()
				w.after(time.Minute)
				heal := w.client.Intercept(podtest.Fail(verb, "pods", -1, err))
				if w.edit(func() { w.spec.Suspend = false }); verb != "create" {
					w.abort()
				}
				calls, total := w.callsDuring(func() { w.after(5 * time.Minute) })
				assert.Less(t, total, 300, "%v", calls)
				status := w.after(0)
				assert.False(t, status.State.Terminal(), "%+v", status)
				assert.Contains(t, status.Blocked, err.Error())

				heal()
				if verb == "create" {
					assert.Empty(t, w.after(2*time.Minute).Blocked)
					w.assertCreatedOnce(3)
				} else {
					w.endsAs(lifecycle.Aborted, 1, time.Minute)
					assert.Empty(t, w.pods())
				}
			})
		})
	}
}

func TestAStatusThatCannotBeWrittenCostsFewCallsAndIsAnError(t *testing.T) {
	for _, store := range []string{"ConfigMap", "custom resource"} {
		t.Run(store, func(t *testing.T) {
			forEachCase(t, 3, everyFailure, func(t *testing.T, w *world, err error) {
				everyStore[store](w)
				w.script = firstMember(preempted)
				w.start()
				w.after(5 * time.Second)
				w.throttle(100)
				heal := w.client.Intercept(podtest.Fail("patch", "", -1, err))
				calls, total := w.callsDuring(func() { w.after(time.Minute) })
				assert.Less(t, total, 150, "%v", calls)
				require.Error(t, w.lastError())
				assert.Equal(t, 2, w.undeleted(), "nothing is deleted for a decision that is not recorded")
				heal()
				w.endsAs(lifecycle.Succeeded, 2, time.Minute)
			})
		})
	}
}

func TestARecordThatCannotBeReadIsNotAMissingOne(t *testing.T) {
	for _, store := range []string{"ConfigMap", "custom resource"} {
		t.Run(store, func(t *testing.T) {
			forEachCase(t, 1, everyFailure, func(t *testing.T, w *world, err error) {
				everyStore[store](w)
				w.spec.TrackPods = true
				w.start()
				w.after(time.Minute)
				w.client.Intercept(podtest.Fail("get", "", -1, err))
				_, got := w.Status(t.Context(), w.job)
				require.ErrorIs(t, got, err)
				w.wake()
				assert.Equal(t, lifecycle.Running, w.after(time.Second).State)
				assert.NotEmpty(t, w.pods()[0].Finalizers)
			})
		})
	}
}

func TestOnlyACreateThatMayHaveLandedHoldsAnAbortBack(t *testing.T) {
	for name, err := range everyFailure {
		mayHaveLanded := slices.Contains([]string{"408", "500", "503"}, name)
		t.Run(name, func(t *testing.T) {
			inWorld(t, 1, func(t *testing.T, w *world) {
				w.client.Intercept(podtest.Fail("create", "pods", -1, err))
				w.start()
				w.abort()
				assert.Equal(t, mayHaveLanded, w.after(5*time.Second).State == lifecycle.Aborting)
				w.endsAs(lifecycle.Aborted, 1, time.Minute)
			})
		})
	}
}

func TestAPodThatCanNeverBeStoredFailsItsJobAtOnce(t *testing.T) {
	forEachCase(t, 2, map[string]error{
		"too large for etcd":       answer(500, "", "etcdserver: request is too large"),
		"too large for gRPC":       answer(500, "", "rpc error: code = ResourceExhausted desc = trying to send message larger than max (2500000 vs. 2097152)"),
		"too large for the server": apierrors.NewRequestEntityTooLargeError("limit is 3145728"),
		"malformed":                apierrors.NewBadRequest("quantities must match the regular expression"),
	}, func(t *testing.T, w *world, err error) {
		w.client.Intercept(podtest.Fail("create", "pods", -1, err))
		w.start()
		status := w.endsAs(lifecycle.Failed, 1, time.Second)
		assert.Equal(t, "InvalidPod", status.Reason)
		assert.Contains(t, status.Message, err.Error())
	})
}

func TestAMissingRightToTheOwnersFinalizersIsTheControllersError(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		refusal := apierrors.NewForbidden(corev1.Resource("pods"), "train-0",
			errors.New("cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on: , <nil>"))
		w.client.Intercept(podtest.Fail("create", "pods", -1, refusal))
		w.start()
		assert.Contains(t, w.after(5*time.Second).Blocked, "can't set finalizers on")
		require.ErrorIs(t, w.lastError(), refusal)
	})
}

func TestAForcedDeleteWithNoClearAnswerIsCounted(t *testing.T) {
	for _, name := range []string{"408", "500", "503"} {
		inWorld(t, 1, func(t *testing.T, w *world) {
			var forced atomic.Int64
			w.opts.ForceAfter, w.opts.Metrics.Forced = ptr.To(time.Minute), func() { forced.Add(1) }
			w.script = always(podtest.Script{Fate: podtest.Runs, WillNotStop: true})
			w.start()
			w.abort()
			w.after(time.Second)
			w.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
				if err := next(); r.Verb != "delete" {
					return err
				}
				return everyFailure[name]
			})
			w.endsAs(lifecycle.Aborted, 1, 3*time.Minute)
			assert.EqualValues(t, 1, forced.Load(), name)
		})
	}
}
