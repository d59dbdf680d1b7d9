package stories

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// These stories count calls and virtual time. BenchmarkOneEvent measures CPU and memory.

func TestAnAbortCostsAboutOneCallAPodAndAFewErrorsDoNotSlowIt(t *testing.T) {
	const members, qps = 400, 10
	forEachCase(t, members, map[string]error{
		"no errors": nil, "429": everyFailure["429"], "500": everyFailure["500"], "403": everyFailure["403 for a right"],
	}, func(t *testing.T, w *world, failure error) {
		w.start()
		w.after(time.Minute)
		w.throttle(qps)
		w.abort()
		var sent atomic.Int64
		w.client.Intercept(func(_ context.Context, _ podtest.Request, next func() error) error {
			if failure != nil && sent.Add(1)%50 == 0 {
				return failure
			}
			return next()
		})
		calls, total := w.callsDuring(func() { w.endsAs(lifecycle.Aborted, 1, 2*members/qps*time.Second) })
		assert.Less(t, total, members*125/100, "%v", calls)
	})
}

func TestLargeJobsThatStartDoNotStarveASmallOne(t *testing.T) {
	inWorld(t, 1, func(_ *testing.T, w *world) {
		w.workers = 3
		w.throttle(20)
		w.start()
		for i := range 4 {
			w.submit(fmt.Sprint("large-", i), 1000, runs)
		}
		w.after(5 * time.Second)
		w.within(30*time.Second, w.submit("small", 2, podtest.Script{After: time.Second}), hasEnded)
	})
}

func TestJobsThatOnlyWaitCostNextToNothing(t *testing.T) {
	const jobs = 10
	for name, c := range map[string]struct {
		script podtest.Script
		quota  int
	}{
		"for a dead node": {podtest.Script{Fate: podtest.NodeLost, After: time.Minute}, -1},
		"for a node":      {podtest.Script{Fate: podtest.Unschedulable}, -1},
		"for quota":       {runs, 1},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 1, func(t *testing.T, w *world) {
				classifier := classifierOf(t, issues.Options{Grace: issues.Grace{Scheduling: 24 * time.Hour}})
				w.opts.Classifier, w.opts.CreateDeadline, w.opts.Hooks.Events = classifier, 24*time.Hour, podsteward.FetchEvents(w.client.CoreV1())
				w.cluster.SetQuota(job.Namespace, c.quota)
				w.start()
				var last grouping.Job
				for i := range jobs {
					last = w.submit(fmt.Sprint("waiting-", i), 1, c.script)
				}
				w.after(time.Hour)
				calls, total := w.callsDuring(func() { w.after(30 * time.Minute) })
				assert.Less(t, total, jobs*10, "%v", calls)
				assert.NotEmpty(t, w.statusOf(last).Blocked)
			})
		})
	}
}

func TestAStalledInformerUnderALargeJobDoesNotDelayASmallOne(t *testing.T) {
	inWorld(t, 600, func(t *testing.T, w *world) {
		w.client.SetLag(time.Hour)
		w.throttle(20)
		w.start()
		w.within(time.Minute, job, hasAllItsPods)
		calls, total := w.callsDuring(func() { w.after(3 * time.Minute) })
		assert.Less(t, total, 100, "%v", calls)
		w.within(5*time.Second, w.submit("small", 2, runs), hasAllItsPods)
	})
}

func TestStepsStayShortWhenTheNodesDieUnderALargeJob(t *testing.T) {
	inWorld(t, 300, func(t *testing.T, w *world) {
		w.opts.Hooks.Events = podsteward.FetchEvents(w.client.CoreV1())
		w.opts.Hooks.Evidence = func(context.Context, podsteward.Incident) error { return nil }
		w.start()
		w.after(time.Minute)
		w.throttle(5)
		for _, node := range []string{"node-1", "node-2", "node-3"} {
			require.NoError(t, w.cluster.SetNodeDown(node, true))
		}
		w.within(10*time.Minute, job, func(s lifecycle.Status) bool { return s.State == lifecycle.Restarting })
		assert.Less(t, w.takeLongestStep(), 10*time.Second)
	})
}

func TestAJobEndsThoughEachCallOutlastsAStep(t *testing.T) {
	for name, e := range everyEnding {
		t.Run(name, func(t *testing.T) {
			forEachCase(t, 3, map[string]string{"every call": "", "pods": "pods", "the record": "configmaps", "another kind": "trainings"},
				func(_ *testing.T, w *world, slow string) {
					w.opts.Resources = []deletion.Resource{deletion.Dynamic(w.client.Dynamic(), trainingsKind)}
					w.opts.Hooks.Evidence = func(context.Context, podsteward.Incident) error { return nil }
					w.client.Intercept(func(ctx context.Context, r podtest.Request, next func() error) error {
						if !isTheInformers(r) && (slow == "" || r.Resource == slow) {
							_ = pause(ctx, 4*time.Second)
						}
						return next()
					})
					// No fate comes before all the pods are there.
					w.script, w.batchSize = func(attempt, member int) podtest.Script {
						script := e.script(attempt, member)
						script.After += time.Minute
						return script
					}, 2
					w.start()
					w.playOut(e, 10*time.Minute)
				})
		})
	}
}
