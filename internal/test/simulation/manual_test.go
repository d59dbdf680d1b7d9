package simulation

import (
	"fmt"
	"math"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/test/callcosts"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// The bound of promise_cost_test.go has to allow for faults. Without them, each kind of job is held to the manual.

// spread is the time over which the pods that start together end.
const spread = 4 * time.Second

var kindsOfJob = map[string]func(stream, *owner){
	"flat":     func(r stream, o *owner) { o.TrackPods, o.GatedStart = r.chance(0.5), r.chance(0.5) },
	"launched": func(_ stream, o *owner) { o.Source = launched },
	"adopted":  func(_ stream, o *owner) { o.Adopt = lifecycle.Running },
	"external": func(_ stream, o *owner) { o.Source = external },
	"groups": func(r stream, o *owner) {
		o.TrackPods, o.GatedStart = r.chance(0.5), r.chance(0.5)
		o.drawGroups(r)
	},
}

// allowedCalls adds up the manual's rows for a job that has had so many pods.
func (o owner) allowedCalls(t *testing.T, manual callcosts.Table, pods int, aborted bool) float64 {
	total := 0.0
	add := func(pods int, rows ...string) {
		calls, err := manual.Sum(pods, spread, rows...)
		require.NoError(t, err)
		total += calls
	}
	end := "Success"
	if aborted {
		end = "Abort"
	}
	// options adds what the spec's options cost for pods that start in so many sets.
	options := func(pods, sets int) {
		if o.TrackPods {
			add(pods, "Tracking")
		}
		for range sets {
			if o.GatedStart {
				add(pods/sets, "Gate")
			}
			if o.TrackPods || o.GatedStart {
				add(0, "Permission")
			}
		}
	}
	switch {
	case o.Source == launched:
		add(pods, "Launch", end)
	case o.Source == external, o.Adopt != "":
		add(pods, "Adoption", end)
	case !o.hasGroups():
		add(pods, "Start", end)
		options(pods, 1)
	}
	for _, g := range o.Groups {
		switch {
		case g.Parallelism > 0:
			add(g.Size, "Array")
			options(g.Size, g.Size/g.Slice)
		case g.Size > 0:
			add(g.Size, "Start", end)
			options(g.Size, 1)
		}
		if g.Size > 0 && !aborted {
			add(g.Size, "Cleanup")
		}
	}
	if !aborted && !o.hasGroups() && o.Source != external {
		add(pods, "Cleanup")
	}
	return math.Ceil(total)
}

func TestWithoutFaultsEachKindOfJobCostsWhatTheManualSays(t *testing.T) {
	manual, err := callcosts.Read("../../../docs/performance.md")
	require.NoError(t, err)
	for kind, shape := range kindsOfJob {
		for _, aborted := range []bool{false, true} {
			t.Run(fmt.Sprint(kind, ", aborted ", aborted), func(t *testing.T) {
				closest := 0.0
				for seed := range uint64(40) {
					synctest.Test(t, func(t *testing.T) {
						dice := newDice(seed)
						r := dice.roll("world")
						o := owner{Life: 1, Revision: 1, Members: pick(r, 1, 2, 3, 6, 16)}
						shape(r, &o)
						calls, pods := playWithoutFaults(t, dice, o, aborted)
						allowed := o.allowedCalls(t, manual, pods, aborted)
						assert.LessOrEqual(t, calls, allowed, "seed %d: %+v", seed, o)
						closest = max(closest, calls/allowed)
					})
				}
				assert.Greater(t, closest, 0.8, "the manual overstates it")
			})
		}
	}
}

// playWithoutFaults runs a job on one replica with a cached store, until its pods are cleaned up.
func playWithoutFaults(t *testing.T, dice *dice, o owner, aborted bool) (calls float64, pods int) {
	job, lag := namesakes[0], [2]time.Duration{time.Millisecond}
	w := newWorld(t, dice, settings{
		Replicas: 1, Store: cachedStore, OwnerLag: lag, RecordLag: lag, Batch: fullBatch, Features: allFeatures,
		Parallelism: 16, Retention: 20 * time.Minute, CreateDeadline: time.Hour,
	})
	var count atomic.Int64
	w.mishap = func(r *request) mishap {
		if r.call.method != callLaunch {
			count.Add(1)
		}
		return delivered
	}
	w.script = func(pod *corev1.Pod) podtest.Script {
		delay := dice.roll("script", pod.Name).between(time.Millisecond, spread)
		if aborted || hasArg(pod, endlessArg) {
			return podtest.Script{Fate: podtest.Runs, StopAfter: delay}
		}
		return podtest.Script{After: time.Minute + delay, StopAfter: delay}
	}
	w.declare(job)
	w.start()
	if o.Source == external || o.Adopt != "" {
		id := map[source]string{"": o.labelledID()}[o.Source] // external pods carry none
		for member := range o.Members {
			w.createForeignPod(job, o, id, member)
		}
	}
	w.edit(job, func(old *owner) { *old = o })
	want := lifecycle.Succeeded
	if w.sleep(w.ctx, 30*time.Second); aborted {
		want = lifecycle.Aborted
		w.request(dice.roll("user"), call{method: callAbort, job: job, run: read(w, w.jobs[job].status).CurrentRun()})
	}
	w.sleep(w.ctx, time.Hour)
	w.finish()
	require.Nil(t, w.checker.violation, w.failure())
	require.Equal(t, want, w.jobs[job].status().State)
	return float64(count.Load()), len(w.checker.pods)
}
