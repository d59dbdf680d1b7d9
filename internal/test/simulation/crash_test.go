package simulation

import (
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

const flowMembers = 3

// flow is a job's story with no fault but those it names.
type flow struct {
	// first is the fate of member 1 in the first submission, and peers the others'.
	// Later submissions and replacements succeed.
	first, peers podtest.Script
	// intent is recorded once the job has reached the state after.
	intent method
	after  lifecycle.State
	// guarded turns on replacement, tracking, gates and Hooks.Outcome.
	guarded bool
	want    ending
}

type ending struct {
	State        lifecycle.State
	Run, Attempt int32
	Retries      lifecycle.Retries
	Pods         int
}

var (
	succeeds = podtest.Script{After: 10 * time.Second}
	runsOn   = podtest.Script{Fate: podtest.Runs, StopAfter: 3 * time.Second}

	flows = map[string]flow{
		"run": {first: succeeds, peers: succeeds, want: ending{State: lifecycle.Succeeded, Run: 1, Attempt: 1, Pods: flowMembers}},
		"abort": {
			first: runsOn, peers: runsOn, intent: callAbort, after: lifecycle.Running,
			want: ending{State: lifecycle.Aborted, Run: 1, Attempt: 1, Pods: flowMembers},
		},
		"retry": {
			first: podtest.Script{Fate: podtest.Evicted, After: 2 * time.Minute}, peers: runsOn,
			want: ending{State: lifecycle.Succeeded, Run: 1, Attempt: 2, Retries: lifecycle.Retries{Infrastructure: 1}, Pods: 2 * flowMembers},
		},
		"guarded abort": {
			first: runsOn, peers: runsOn, intent: callAbort, after: lifecycle.Running, guarded: true,
			want: ending{State: lifecycle.Aborted, Run: 1, Attempt: 1, Pods: flowMembers},
		},
		"guarded replacement": {
			first: podtest.Script{Fate: podtest.Preempted, After: 2 * time.Minute}, peers: podtest.Script{After: 5 * time.Minute}, guarded: true,
			want: ending{State: lifecycle.Succeeded, Run: 1, Attempt: 1, Pods: flowMembers + 1},
		},
		"resubmit while running": {
			first: runsOn, peers: runsOn, intent: callResubmit, after: lifecycle.Running,
			want: ending{State: lifecycle.Succeeded, Run: 2, Attempt: 2, Pods: 2 * flowMembers},
		},
		"resubmit after a failure": {
			first: podtest.Script{ExitCode: 1, After: 2 * time.Minute}, peers: runsOn, intent: callResubmit, after: lifecycle.Failed,
			want: ending{State: lifecycle.Succeeded, Run: 2, Attempt: 2, Pods: 2 * flowMembers},
		},
	}
)

// play runs the flow, with a mishap at its nth write, and counts its writes.
func (f flow) play(t *testing.T, replicas int, m mishap, nth int64) (writes int64) {
	synctest.Test(t, func(t *testing.T) {
		job := namesakes[0]
		w := newWorld(t, newDice(1), settings{
			Replicas: replicas, Store: configMapStore, Batch: fullBatch, Features: basicFeatures,
			Evidence: true, Outcome: f.guarded, Retention: 5 * time.Minute, CreateDeadline: time.Hour,
		})
		var count atomic.Int64
		w.mishap = func(r *request) mishap {
			if r.writes() && count.Add(1) == nth {
				return m
			}
			return delivered
		}
		w.script = func(pod *corev1.Pod) podtest.Script {
			switch {
			case read(w, w.jobs[job].status).Attempt > 1, generationOf(pod) > 0:
				return succeeds
			case pod.Labels[memberLabel] == "1":
				return f.first
			}
			return f.peers
		}
		w.declare(job)
		w.start()
		w.submit(job, owner{
			Life: 1, Revision: 1, Members: flowMembers, Budget: lifecycle.Retries{Infrastructure: 3},
			Replace: f.guarded, TrackPods: f.guarded, GatedStart: f.guarded,
		})
		if f.intent != "" {
			w.await(time.Second, func() bool { return w.jobs[job].status().State == f.after || time.Since(w.began) > patience })
			w.request(w.dice.roll("user"), call{method: f.intent, job: job, run: read(w, w.jobs[job].status).CurrentRun()})
		}
		w.finish()

		require.Nil(t, w.checker.violation, "%s at write %d: %s", m, nth, w.failure())
		status := w.jobs[job].status()
		got := ending{status.State, status.Run, status.Attempt, status.Retries, len(w.checker.pods)}
		assert.Equal(t, f.want, got, "%s at write %d:\n%s", m, nth, w.history.about(job))
		assert.Equal(t, min(nth, 1), int64(w.checker.tally[topic{faults, "crash"}]), "crashes, with %s at write %d", m, nth)
		for topic := range w.checker.tally {
			assert.NotEqual(t, excuses, topic.section, "%s at write %d needs no excuse: %s", m, nth, topic.name)
		}
		writes = count.Load()
	})
	return writes
}

func TestACrashBeforeOrAfterAnyWriteChangesNoEnding(t *testing.T) {
	for name, f := range flows {
		for _, replicas := range []int{1, 2} {
			t.Run(fmt.Sprint(name, ", replicas ", replicas), func(t *testing.T) {
				t.Parallel()
				writes := f.play(t, replicas, delivered, 0)
				require.Greater(t, writes, int64(flowMembers))
				for nth := range writes {
					f.play(t, replicas, crashBefore, nth+1)
					f.play(t, replicas, crashAfter, nth+1)
				}
				t.Logf("crashed before and after each of %d writes", writes)
			})
		}
	}
}
