package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
	"github.com/podsteward/podsteward/test/internal/controller"
	"github.com/podsteward/podsteward/test/internal/virtual"
)

func init() {
	register(row{id: "16", title: "Aborting a job of 8 while five jobs of 2,000 start, in virtual time; the worst of five moments", measure: abortAmongStarts})
	register(row{id: "17", title: "Aborting a job of 3,000 pods, in virtual time", measure: largeAbort})
}

// withRunningJobs plays story once jobs of that size run, with their meter at zero.
func withRunningJobs(s *session, jobs []grouping.Job, members int, story func(context.Context, virtual.Replica) error) error {
	kubelet := virtual.Always(podtest.Script{Fate: podtest.Runs})
	return virtual.Run(s.t, podtest.Options{Kubelet: kubelet}, func(ctx context.Context, w virtual.World) error {
		replica, err := w.Start(ctx, jobQPS, controller.Options{Workers: jobWorkers, Cached: true})
		if err != nil {
			return err
		}
		replica.Submit(controller.SpecOf(members, controller.SmallPod()), jobs...)
		if err := replica.Await(ctx, controller.Started, jobs...); err != nil {
			return err
		}
		time.Sleep(time.Minute)
		replica.Meter.Reset()
		return story(ctx, replica)
	})
}

// abort returns the time from the request to Aborted.
func abort(ctx context.Context, replica virtual.Replica, job grouping.Job) (time.Duration, error) {
	began := time.Now()
	if _, err := replica.Steward.Abort(ctx, job, replica.Status(job).CurrentRun(), "Stop."); err != nil {
		return 0, err
	}
	err := replica.Await(ctx, controller.In(lifecycle.Aborted), job)
	return time.Since(began), err
}

func abortAmongStarts(_ context.Context, s *session) (findings []finding, err error) {
	small, large := controller.Jobs("default", "small", 6), controller.Jobs("default", "large", 5)
	err = withRunningJobs(s, small, 8, func(ctx context.Context, replica virtual.Replica) error {
		alone, err := abort(ctx, replica, small[0])
		if err != nil {
			return err
		}
		replica.Submit(controller.SpecOf(2000, controller.SmallPod()), large...)
		var worst time.Duration
		for _, job := range small[1:] {
			time.Sleep(time.Second)
			if slices.ContainsFunc(large, func(job grouping.Job) bool { return controller.Started(replica.Status(job)) }) {
				if worst-alone > 15*time.Second {
					break // Slow aborts have used up the time, and missed the target.
				}
				return errors.New("a large job had all its pods before the last abort")
			}
			took, err := abort(ctx, replica, job)
			if err != nil {
				return err
			}
			worst = max(worst, took)
		}
		findings = []finding{note("%.1f s, against %.1f s alone", worst.Seconds(), alone.Seconds()).against("≤ 15 s more", worst-alone <= 15*time.Second)}
		return nil
	})
	return findings, err
}

func largeAbort(_ context.Context, s *session) (findings []finding, err error) {
	const members = 3000
	jobs := controller.Jobs("default", "large", 1)
	err = withRunningJobs(s, jobs, members, func(ctx context.Context, replica virtual.Replica) error {
		took, err := abort(ctx, replica, jobs[0])
		calls := replica.Meter.Usage().Calls.Total()
		each := float64(calls) / members
		findings = []finding{note("%d calls, or %.2f a pod, in %.0f s", calls, each, took.Seconds()).against("about one a pod (≤ 1.1)", each <= 1.1)}
		return err
	})
	return findings, err
}
