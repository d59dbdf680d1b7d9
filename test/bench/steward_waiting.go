package main

import (
	"context"
	"fmt"
	"time"

	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
	"github.com/podsteward/podsteward/test/internal/controller"
	"github.com/podsteward/podsteward/test/internal/virtual"
)

func init() {
	register(row{id: "14", title: "1,000 jobs that each wait for a pod on a dead node, in their second hour of virtual time", measure: waiting})
}

func waiting(_ context.Context, s *session) ([]finding, error) {
	cached, err := callsWhileWaiting(s, true)
	if err != nil {
		return nil, err
	}
	plain, err := callsWhileWaiting(s, false)
	return []finding{
		note("%.2f calls a second", cached).against("< 2", cached < 2),
		note("%.2f without the cached store", plain),
	}, err
}

func callsWhileWaiting(s *session, cached bool) (perSecond float64, err error) {
	jobs := controller.Jobs("default", "job", 1000)
	kubelet := virtual.Always(podtest.Script{Fate: podtest.NodeLost, After: time.Minute})
	err = virtual.Run(s.t, podtest.Options{Kubelet: kubelet}, func(ctx context.Context, w virtual.World) error {
		replica, err := w.Start(ctx, jobQPS, controller.Options{Workers: jobWorkers, Cached: cached})
		if err != nil {
			return err
		}
		replica.Submit(controller.SpecOf(1, controller.SmallPod()), jobs...)
		time.Sleep(time.Hour)
		replica.Meter.Reset()
		time.Sleep(time.Hour)
		perSecond = float64(replica.Meter.Usage().Calls.Total()) / time.Hour.Seconds()
		for _, job := range jobs {
			if status := replica.Status(job); status.State != lifecycle.Restarting {
				return fmt.Errorf("job %s does not wait to restart: %+v", job, status)
			}
		}
		return nil
	})
	return perSecond, err
}
