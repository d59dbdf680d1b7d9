package stories

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// This file puts a world under load: further jobs, a client's rate limit, and latency.

// neighbour is another job of the same controller.
type neighbour struct {
	spec   podsteward.Spec
	script podtest.Script
}

func (w *world) neighbour(job grouping.Job) (n *neighbour) {
	w.locked(func() { n = w.neighbours[job] })
	return n
}

// submit gives the running controller another job.
func (w *world) submit(name string, members int, script podtest.Script) grouping.Job {
	other := grouping.Job{Namespace: job.Namespace, Project: job.Project, Name: name}
	w.locked(func() { w.neighbours[other] = &neighbour{specOf(members), script} })
	w.enqueue(other)
	return other
}

// throttle has each of the controller's calls wait for a rate limiter, and then take 5 ms.
func (w *world) throttle(qps int) {
	limiter := flowcontrol.NewTokenBucketRateLimiter(float32(qps), qps)
	w.client.Intercept(func(ctx context.Context, r podtest.Request, next func() error) error {
		if isTheInformers(r) {
			return next()
		}
		if err := limiter.Wait(ctx); err != nil {
			return fmt.Errorf("client rate limiter Wait returned an error: %w", err)
		}
		if err := pause(ctx, 5*time.Millisecond); err != nil {
			return err
		}
		return next()
	})
}

// isTheInformers tells an informer's calls by the version that they name. The Steward's are live.
func isTheInformers(r podtest.Request) bool {
	return r.Verb == "watch" || r.ListOptions.ResourceVersion != ""
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// within lets time pass until the job's status is as wanted, and fails the test at limit.
func (w *world) within(limit time.Duration, job grouping.Job, wanted func(lifecycle.Status) bool) lifecycle.Status {
	w.t.Helper()
	for end := time.Now().Add(limit); ; time.Sleep(min(limit/100, time.Until(end))) {
		synctest.Wait()
		status := w.statusOf(job)
		if wanted(status) {
			return status
		}
		require.True(w.t, time.Now().Before(end), "after %v: %+v; last error: %v", limit, status, w.lastError())
	}
}

func hasEnded(s lifecycle.Status) bool { return s.State.Terminal() }
func hasAllItsPods(s lifecycle.Status) bool {
	return s.Members > 0 && s.Created.Len() == int(s.Members)
}

// endsAs requires the job to end in state, at that attempt, within limit.
func (w *world) endsAs(state lifecycle.State, attempt int32, limit time.Duration) lifecycle.Status {
	w.t.Helper()
	status := w.within(limit, w.job, hasEnded)
	require.Equal(w.t, fmt.Sprint(attempt, " ", state), fmt.Sprint(status.Attempt, " ", status.State), "%+v", status)
	return status
}

// callsDuring returns the controller's calls while fn runs, by kind and in all.
func (w *world) callsDuring(fn func()) (calls map[string]int, total int) {
	w.locked(func() { clear(w.calls) })
	fn()
	w.locked(func() { calls = maps.Clone(w.calls) })
	for _, n := range calls {
		total += n
	}
	return calls, total
}

// takeLongestStep returns the longest call of the Steward since the last time.
func (w *world) takeLongestStep() (d time.Duration) {
	w.locked(func() { d, w.longestStep = w.longestStep, 0 })
	return d
}

// assertCreatedOnce checks that the controller has stored n pods in all, each under a name of its own.
func (w *world) assertCreatedOnce(n int) {
	w.t.Helper()
	w.locked(func() {
		assert.Len(w.t, w.creates, n)
		for name, times := range w.creates {
			assert.Equal(w.t, 1, times, "creates of pod %s", name)
		}
	})
}

// undeleted counts the pods that no delete has reached.
func (w *world) undeleted() int {
	return len(slices.DeleteFunc(w.pods(), func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil }))
}

// forEachCase tells the story once for each case, in a world of its own.
func forEachCase[Case any](t *testing.T, members int, cases map[string]Case, story func(*testing.T, *world, Case)) {
	t.Helper()
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		t.Run(name, func(t *testing.T) { inWorld(t, members, func(t *testing.T, w *world) { story(t, w, cases[name]) }) })
	}
}

// podsWith returns a Spec.Pod that edits a copy of the template.
func podsWith(edit func(*corev1.Pod)) func(context.Context, podsteward.Member) (*corev1.Pod, error) {
	pod := template.DeepCopy()
	edit(pod)
	return func(context.Context, podsteward.Member) (*corev1.Pod, error) { return pod, nil }
}
