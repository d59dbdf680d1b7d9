package main

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
	"github.com/podsteward/podsteward/test/internal/controller"
	"github.com/podsteward/podsteward/test/internal/meter"
	"github.com/podsteward/podsteward/test/internal/virtual"
)

func init() {
	register(row{id: "21", title: "The whole restart of a gang of 1,000, from its fault, in virtual time", measure: gangRestart})
	register(row{id: "22", title: "A controller with no records adopts 1,000 jobs, in virtual time", measure: adoptAll})
	register(row{id: "23", title: "1,000 arrays of 10,000 tasks that are all suspended, in virtual time", measure: suspendedArrays})
}

func gangRestart(_ context.Context, s *session) (findings []finding, err error) {
	const members = 1000
	floor, job := 2.0*members/jobQPS, controller.Jobs("default", "gang", 1)[0]
	for _, fault := range []struct {
		name   string
		script podtest.Script
	}{{"a preemption", podtest.Script{Fate: podtest.Preempted}}, {"an exit", podtest.Script{ExitCode: 1}}} {
		err = errors.Join(err, virtual.Run(s.t, podtest.Options{Kubelet: virtual.Always(podtest.Script{Fate: podtest.Runs})}, func(ctx context.Context, w virtual.World) error {
			replica, err := w.Start(ctx, jobQPS, controller.Options{Workers: jobWorkers, Cached: true})
			if err != nil {
				return err
			}
			spec := controller.SpecOf(members, controller.SmallPod())
			spec.MaxRetries = &lifecycle.Retries{User: 1, Infrastructure: 1}
			replica.Submit(spec, job)
			time.Sleep(10 * time.Minute)
			victim, began := podsteward.Member{Submission: grouping.Submission{Job: job, ID: replica.Status(job).Submission}, Index: 7}, time.Now()
			err = errors.Join(w.Play(job.Namespace, victim.PodName(), fault.script),
				replica.Await(ctx, func(status lifecycle.Status) bool { return status.Attempt == 2 && controller.Started(status) }, job))
			took := time.Since(began).Seconds()
			findings = append(findings, note("after %s, %.1f s", fault.name, took), atMost(took/floor, 1.2, "a delete and a create for each pod"))
			return err
		}))
	}
	return findings, err
}

func adoptAll(_ context.Context, s *session) (findings []finding, err error) {
	jobs := controller.Jobs("default", "job", 1000)
	err = virtual.Run(s.t, podtest.Options{Kubelet: virtual.Always(podtest.Script{Fate: podtest.Runs})}, func(ctx context.Context, w virtual.World) error {
		for _, job := range jobs {
			pod := controller.SmallPod()
			pod.Name = job.Name
			err := grouping.Scheme{}.Stamp(pod, grouping.Submission{Job: job, ID: "theirs"}, "0")
			if _, createErr := w.CoreV1().Pods(job.Namespace).Create(ctx, pod, metav1.CreateOptions{}); errors.Join(err, createErr) != nil {
				return errors.Join(err, createErr)
			}
		}
		replica, err := w.Start(ctx, jobQPS, controller.Options{Workers: jobWorkers, Store: &lifecycle.MemoryStore{}})
		if err != nil {
			return err
		}
		replica.Meter.Reset()
		spec, began := controller.SpecOf(1, controller.SmallPod()), time.Now()
		spec.Adopt = &podsteward.Adoption{SubmissionID: "theirs"}
		replica.Submit(spec, jobs...)
		err = replica.Await(ctx, controller.In(lifecycle.Running), jobs...)
		took := time.Since(began)
		time.Sleep(5 * time.Minute)
		calls := replica.Meter.Usage().Calls.Total()
		findings = []finding{note("%d calls, in %.1f s", calls, took.Seconds()).against("≤ 20 calls", calls <= 20)}
		return err
	})
	return findings, err
}

func suspendedArrays(_ context.Context, s *session) (findings []finding, err error) {
	jobs := controller.Jobs("default", "array", 1000)
	spec := podsteward.Spec{Suspend: true, Groups: []podsteward.Group{
		{Name: "task", Size: 10_000, Slice: 1, Parallelism: 100, Template: corev1.PodTemplateSpec{Spec: controller.SmallPod().Spec}},
	}}
	err = virtual.Run(s.t, podtest.Options{}, func(ctx context.Context, w virtual.World) error {
		replica, err := w.Start(ctx, jobQPS, controller.Options{Workers: jobWorkers, Cached: true})
		if err != nil {
			return err
		}
		before := liveHeapBytes()
		replica.Submit(spec, jobs...)
		err = replica.Await(ctx, controller.In(lifecycle.Suspended), jobs...)
		time.Sleep(5 * time.Minute)
		replica.Meter.Reset()
		time.Sleep(time.Hour)
		calls := replica.Meter.Usage().Calls.Count(func(call meter.Call) bool { return call.Verb != "watch" })
		heap := (liveHeapBytes() - before) / 1e3 / float64(len(jobs))
		findings = []finding{
			note("%d calls in an idle hour", calls).against("0", calls == 0),
			note("%.1f kB of heap each, with its record in the informer and in podtest", heap).against("< 10 kB", heap < 10),
		}
		return err
	})
	return findings, err
}
