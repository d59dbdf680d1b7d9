package main

import (
	"context"
	"time"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
	"github.com/podsteward/podsteward/test/internal/controller"
	"github.com/podsteward/podsteward/test/internal/meter"
	"github.com/podsteward/podsteward/test/internal/virtual"
)

func init() {
	register(row{id: "9", title: "The whole Steward on podtest, from submission to success", measure: stewardScale})
}

// idleTime is how long running jobs are watched for API calls.
const idleTime = time.Hour

func stewardScale(ctx context.Context, s *session) ([]finding, error) {
	var findings []finding
	idleCalls := 0
	for _, c := range []struct {
		what         string
		small, large jobSet
		rounds       int
	}{
		{"15,000 then 150,000 pods in jobs of 8", jobSet{15_000 / fleetJobSize, fleetJobSize}, jobSet{fleetSize / fleetJobSize, fleetJobSize}, 1},
		{"one job of 1,000 then 10,000", jobSet{1, 1_000}, jobSet{1, 10_000}, 3},
	} {
		trialOf := func(set jobSet) func() (setCost, error) {
			return func() (setCost, error) {
				cost, err := set.run(s)
				idleCalls += cost.idleCalls
				return cost, err
			}
		}
		results, err := takeTurns(ctx, s.capped(c.rounds), trialOf(c.small), trialOf(c.large))
		if err != nil {
			return nil, err
		}
		var cpu, heap [2]float64
		for i, costs := range results {
			cpu[i], heap[i] = medianOf(costs, func(c setCost) float64 { return c.cpu }), medianOf(costs, func(c setCost) float64 { return c.heap })
		}
		findings = append(findings,
			note("%s: %.2f then %.2f ms a pod", c.what, cpu[0]/1e6, cpu[1]/1e6),
			atMost(cpu[1]/cpu[0], 1.5, "the CPU"), atMost(heap[1]/heap[0], 1.5, "the heap"))
	}
	return append(findings, note("%d calls in an idle hour", idleCalls).against("0", idleCalls == 0)), nil
}

type jobSet struct{ jobs, members int }

// setCost's CPU and heap are for one pod, and include podtest, which shares the process.
type setCost struct {
	cpu, heap float64
	idleCalls int
}

// run takes the jobs to Running, leaves them idle, and has every pod succeed.
func (set jobSet) run(s *session) (cost setCost, err error) {
	jobs, pods := make([]grouping.Job, set.jobs), float64(set.jobs*set.members)
	for j := range jobs {
		jobs[j] = fleetJob(j * fleetJobSize)
	}
	heapBefore := liveHeapBytes()
	kubelet := virtual.Always(podtest.Script{Fate: podtest.Runs})
	err = virtual.Run(s.t, podtest.Options{Kubelet: kubelet}, func(ctx context.Context, w virtual.World) error {
		began := cpuTime()
		replica, err := w.Start(ctx, 0, controller.Options{Workers: jobWorkers, Cached: true})
		if err != nil {
			return err
		}
		replica.Submit(controller.SpecOf(set.members, controller.SmallPod()), jobs...)
		if err := replica.Await(ctx, controller.Started, jobs...); err != nil {
			return err
		}
		time.Sleep(time.Minute) // for the last pods to start
		busy := cpuTime() - began
		cost.heap = (liveHeapBytes() - heapBefore) / pods
		replica.Meter.Reset()
		time.Sleep(idleTime)
		cost.idleCalls = replica.Meter.Usage().Calls.Count(func(c meter.Call) bool { return c.Verb != "watch" })

		began = cpuTime()
		for _, job := range jobs {
			member := podsteward.Member{Submission: grouping.Submission{Job: job, ID: replica.Status(job).Submission}}
			for ; member.Index < set.members; member.Index++ {
				if err := w.Play(job.Namespace, member.PodName(), podtest.Script{}); err != nil {
					return err
				}
				time.Sleep(time.Millisecond) // a thousand a second, which the informer can follow
			}
		}
		err = replica.Await(ctx, controller.In(lifecycle.Succeeded), jobs...)
		cost.cpu = float64(busy+cpuTime()-began) / pods
		return err
	})
	return cost, err
}
