package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
	"github.com/podsteward/podsteward/test/internal/controller"
	"github.com/podsteward/podsteward/test/internal/virtual"
)

func init() {
	register(row{id: "13", title: "A controller restarts with 10,000 finished jobs and 500 running; its first ten minutes of virtual time", measure: restart})
}

// restart has half of the finished jobs past their retention, and half with their pod.
func restart(_ context.Context, s *session) (findings []finding, err error) {
	var expired, retained []grouping.Job
	for n := range 100 {
		namespace := fmt.Sprint("tenant-", n)
		expired = append(expired, controller.Jobs(namespace, "expired", 50)...)
		retained = append(retained, controller.Jobs(namespace, "retained", 50)...)
	}
	running := controller.Jobs("default", "running", 500)
	single, gang := controller.SpecOf(1, controller.SmallPod()), controller.SpecOf(8, controller.SmallPod())
	kubelet := func(pod *corev1.Pod) podtest.Script {
		if strings.HasPrefix(pod.Labels[jobLabel], "running") {
			return podtest.Script{Fate: podtest.Runs}
		}
		return podtest.Script{}
	}
	opts, succeeded := controller.Options{Workers: jobWorkers, Cached: true}, controller.In(lifecycle.Succeeded)

	err = virtual.Run(s.t, podtest.Options{Kubelet: kubelet}, func(ctx context.Context, w virtual.World) error {
		first, err := w.Start(ctx, 0, opts)
		if err != nil {
			return err
		}
		first.Submit(single, expired...)
		time.Sleep(2 * time.Hour)
		first.Submit(single, retained...)
		first.Submit(gang, running...)
		time.Sleep(10 * time.Minute)
		first.Stop()

		second, err := w.Start(ctx, jobQPS, opts)
		if err != nil {
			return err
		}
		finished, began := slices.Concat(expired, retained), time.Now()
		if pods, want := second.Steward.CacheStats().Observed, len(retained)+len(running)*gang.Members; pods != want {
			return fmt.Errorf("the restart finds %d pods, want %d", pods, want)
		}
		second.Submit(single, finished...)
		second.Submit(gang, running...)
		if err := second.Await(ctx, succeeded, finished...); err != nil {
			return err
		}
		if err := second.Await(ctx, controller.Started, running...); err != nil {
			return err
		}
		time.Sleep(time.Until(began.Add(10 * time.Minute)))
		calls := second.Meter.Usage().Calls.Total()
		each := float64(calls) / float64(len(finished)+len(running))
		findings = []finding{note("%d calls, or %.4f a job", calls, each).against("< 0.2 a job", each < 0.2)}
		return nil
	})
	return findings, err
}
