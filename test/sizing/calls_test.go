package sizing_test

import (
	"context"
	"fmt"
	"math"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/test/callcosts"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
	"github.com/podsteward/podsteward/test/internal/controller"
	"github.com/podsteward/podsteward/test/internal/meter"
	"github.com/podsteward/podsteward/test/internal/virtual"
)

func readFormula(t *testing.T) callcosts.Table {
	table, err := callcosts.Read("../../docs/performance.md")
	require.NoError(t, err)
	return table
}

// A story is one job whose calls are compared with the formula, stage by stage.
type story struct {
	virtual.World
	replica virtual.Replica
	formula callcosts.Table
	job     grouping.Job
	spec    podsteward.Spec
	cached  bool
	// spread is the time over which the pods of a stage end.
	spread time.Duration
	// steps counts the calls of Sync in the stage.
	steps atomic.Int64
}

// expect waits for the job to come to rest, and wants the calls since the last stage to
// be at most the sum of the terms, and not far below it.
func (s *story) expect(state lifecycle.State, attempt int32, terms ...string) {
	time.Sleep(5 * time.Minute)
	status := s.replica.Status(s.job)
	require.Equal(s.T, state, status.State)
	require.Equal(s.T, attempt, status.Attempt)

	reads := s.steps.Swap(0)
	if s.cached {
		reads = 0
	} else {
		terms = append(terms, "Uncached")
	}
	sum, err := s.formula.Sum(s.spec.Members, s.spread, terms...)
	require.NoError(s.T, err)
	sum += float64(reads)
	calls := s.replica.Meter.Usage().Calls
	s.replica.Meter.Reset()
	got := float64(calls.Count(func(call meter.Call) bool { return call.Verb != "watch" }))
	assert.LessOrEqual(s.T, got, math.Ceil(sum), "%v: %v", terms, calls)
	assert.GreaterOrEqual(s.T, got, 0.7*sum-5, "the manual overstates %v: %v", terms, calls)
}

// with adds the terms of the spec's options, for a stage that starts pods or ends them.
func (s *story) with(starts, ends bool, terms ...string) []string {
	if s.spec.GatedStart && starts {
		terms = append(terms, "Gate")
	}
	if (s.spec.TrackPods || s.spec.GatedStart) && starts {
		terms = append(terms, "Permission")
	}
	if s.spec.TrackPods && ends {
		terms = append(terms, "Tracking")
	}
	return terms
}

// play gives each member's pod a script, with a delay that grows to spread.
func (s *story) play(spread time.Duration, script func(member int, delay time.Duration) podtest.Script) {
	s.spread = spread
	member := podsteward.Member{Submission: grouping.Submission{Job: s.job, ID: s.replica.Status(s.job).Submission}}
	for ; member.Index < s.spec.Members; member.Index++ {
		delay := spread * time.Duration(member.Index) / time.Duration(s.spec.Members)
		require.NoError(s.T, s.Play(s.job.Namespace, member.PodName(), script(member.Index, delay)))
	}
}

func (s *story) restartsAndSucceeds(spread time.Duration) {
	s.play(spread, func(member int, delay time.Duration) podtest.Script {
		if member == 0 {
			return podtest.Script{Fate: podtest.Preempted}
		}
		return podtest.Script{Fate: podtest.Runs, StopAfter: delay}
	})
	s.expect(lifecycle.Running, 2, s.with(true, true, "Restart")...)
	s.play(spread, func(_ int, delay time.Duration) podtest.Script { return podtest.Script{After: delay} })
	s.expect(lifecycle.Succeeded, 2, s.with(false, true, "Success")...)
	time.Sleep(time.Hour)
	s.expect(lifecycle.Succeeded, 2, "Cleanup")
	assert.Zero(s.T, s.replica.Steward.CacheStats())
}

func (s *story) isAborted(ctx context.Context, spread time.Duration) {
	s.play(spread, func(_ int, delay time.Duration) podtest.Script {
		return podtest.Script{Fate: podtest.Runs, StopAfter: delay}
	})
	_, err := s.replica.Steward.Abort(ctx, s.job, lifecycle.RunRef{}, "Stop.")
	require.NoError(s.T, err)
	s.expect(lifecycle.Aborted, 1, s.with(false, true, "Abort")...)
}

func TestAJobCostsTheCallsThatTheManualSays(t *testing.T) {
	f := readFormula(t)
	for _, c := range []struct {
		members             int
		spread              time.Duration
		cached, track, gate bool
	}{
		{members: 1, cached: true},
		{members: 8, cached: true},
		{members: 8},
		{members: 8, cached: true, track: true},
		{members: 8, cached: true, gate: true},
		{members: 8, track: true, gate: true},
		{members: 100, spread: 20 * time.Second, cached: true},
		{members: 100, spread: 20 * time.Second},
		{members: 100, spread: 20 * time.Second, cached: true, track: true, gate: true},
		{members: 100, spread: 20 * time.Second, track: true},
		{members: 600, cached: true},
		{members: 300, cached: true, track: true, gate: true},
	} {
		run := func(ending string, end func(context.Context, *story)) {
			t.Run(fmt.Sprintf("%+v %s", c, ending), func(t *testing.T) {
				opts := podtest.Options{Kubelet: virtual.Always(podtest.Script{Fate: podtest.Runs})}
				require.NoError(t, virtual.Run(t, opts, func(ctx context.Context, w virtual.World) (err error) {
					s := &story{World: w, formula: f, job: controller.Jobs("default", "job", 1)[0], cached: c.cached}
					s.spec = controller.SpecOf(c.members, controller.SmallPod())
					s.spec.TrackPods, s.spec.GatedStart = c.track, c.gate
					synced := func(_ grouping.Job, _ podsteward.Result, err error) {
						if err == nil {
							s.steps.Add(1)
						}
					}
					if s.replica, err = w.Start(ctx, 100, controller.Options{Workers: 1, Cached: c.cached, Synced: synced}); err != nil {
						return err
					}
					s.replica.Meter.Reset()
					s.replica.Submit(s.spec, s.job)
					s.expect(lifecycle.Running, 1, s.with(true, false, "Start")...)
					end(ctx, s)
					return nil
				}))
			})
		}
		run("restarts and succeeds", func(_ context.Context, s *story) { s.restartsAndSucceeds(c.spread) })
		run("is aborted", func(ctx context.Context, s *story) { s.isAborted(ctx, c.spread) })
	}
}

func TestAnArrayCostsTheCallsThatTheManualSays(t *testing.T) {
	f := readFormula(t)
	for _, c := range []struct {
		tasks, parallelism, slice int
		track                     bool
	}{{200, 10, 1, false}, {200, 10, 1, true}, {600, 200, 1, true}, {96, 32, 8, false}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			var pods atomic.Int64
			opts := podtest.Options{Kubelet: func(*corev1.Pod) podtest.Script { // no two end together, which would save calls
				return podtest.Script{After: time.Minute + time.Duration(pods.Add(1)*7919%60_000)*time.Millisecond}
			}}
			require.NoError(t, virtual.Run(t, opts, func(ctx context.Context, w virtual.World) error {
				replica, err := w.Start(ctx, 100, controller.Options{Workers: 1, Cached: true})
				if err != nil {
					return err
				}
				replica.Meter.Reset()
				job := controller.Jobs("default", "job", 1)[0]
				replica.Submit(podsteward.Spec{TrackPods: c.track, Groups: []podsteward.Group{
					{Name: "task", Size: c.tasks, Slice: c.slice, Parallelism: c.parallelism, Template: corev1.PodTemplateSpec{Spec: controller.SmallPod().Spec}},
				}}, job)
				time.Sleep(50 * time.Minute)
				require.Equal(t, lifecycle.Succeeded, replica.Status(job).State)

				terms := []string{"Array"}
				if c.track {
					terms = append(terms, "Tracking")
				}
				sum, err := f.Sum(c.tasks, 0, terms...)
				require.NoError(t, err)
				calls := replica.Meter.Usage().Calls
				got := float64(calls.Count(func(call meter.Call) bool { return call.Verb != "watch" }))
				assert.LessOrEqual(t, got, sum, calls)
				assert.GreaterOrEqual(t, got, 0.45*sum, "the manual overstates it: %v", calls)
				return nil
			}))
		})
	}
}
