package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
	"github.com/podsteward/podsteward/test/internal/controller"
)

func init() {
	register(row{id: "9", title: "the whole Steward on podtest", measure: stewardScale})
}

// idleTime is how long running jobs are watched for API calls.
const idleTime = 2 * time.Second

func stewardScale(ctx context.Context) ([]finding, error) {
	var findings []finding
	idleCalls := int64(0)
	for _, c := range []struct {
		what         string
		small, large jobSet
		rounds       int
	}{
		{"15,000 to 150,000 pods", jobSet{15_000 / fleetJobSize, fleetJobSize}, jobSet{fleetSize / fleetJobSize, fleetJobSize}, 1},
		{"one job of 1,000 to 10,000", jobSet{1, 1_000}, jobSet{1, 10_000}, 3},
	} {
		var heaps [2][]float64
		trialOf := func(i int, set jobSet) trial {
			return func() (float64, error) {
				cost, err := set.run(ctx)
				heaps[i], idleCalls = append(heaps[i], cost.heap), idleCalls+cost.idleCalls
				return cost.cpu, err
			}
		}
		cpu, err := interleave(ctx, c.rounds, trialOf(0, c.small), trialOf(1, c.large))
		if err != nil {
			return nil, err
		}
		small, large := median(heaps[0]), median(heaps[1])
		findings = append(findings,
			note("%s: %.0f to %.0f µs and %.1f to %.1f kB a pod", c.what, cpu[0]/1e3, cpu[1]/1e3, small/1e3, large/1e3),
			atMost(cpu[1]/cpu[0], 1.5, "the CPU"), atMost(large/small, 1.5, "the heap"))
	}
	return append(findings, check(idleCalls == 0, "%d API calls while idle (target 0)", idleCalls)), nil
}

type jobSet struct{ jobs, members int }

// setCost is per pod, and includes podtest, which shares the process.
type setCost struct {
	cpu, heap float64
	idleCalls int64
}

// run takes the jobs to Running, leaves them idle, and has every pod succeed.
func (s jobSet) run(ctx context.Context) (cost setCost, err error) {
	template, err := memberTemplate()
	if err != nil {
		return cost, err
	}
	heapBefore := liveHeapBytes()
	cluster, err := podtest.New(podtest.Options{Kubelet: func(*corev1.Pod) podtest.Script { return podtest.Script{Fate: podtest.Runs} }})
	if err != nil {
		return cost, err
	}
	var calls atomic.Int64
	client := cluster.NewClient("controller")
	client.Intercept(func(_ context.Context, _ podtest.Request, next func() error) error { calls.Add(1); return next() })

	jobs := make([]grouping.Job, s.jobs)
	for j := range jobs {
		jobs[j] = fleetJob(j * fleetJobSize)
	}
	running := newTally(s.jobs, func(status lifecycle.Status) bool {
		return status.State == lifecycle.Running && status.Created.Len() == s.members
	})
	succeeded := newTally(s.jobs, func(status lifecycle.Status) bool { return status.State == lifecycle.Succeeded })

	var wg sync.WaitGroup
	defer wg.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	began := cpuTime()
	wg.Go(func() { stop(cluster.Run(ctx)) })
	wg.Go(func() {
		stop(controller.Run(ctx, controller.Config{
			Client: client, Jobs: jobs, Members: s.members, Pod: template, Workers: 4,
			Synced: func(job grouping.Job, status lifecycle.Status) { running.see(job, status); succeeded.see(job, status) },
		}))
	})
	if err := running.wait(ctx); err != nil {
		return cost, err
	}
	for last := int64(-1); calls.Load() != last; time.Sleep(idleTime / 8) {
		last = calls.Load() // the last pods' events are still being handled
	}
	busy, before := cpuTime()-began, calls.Load()
	pods := float64(s.jobs * s.members)
	cost.heap = (liveHeapBytes() - heapBefore) / pods
	time.Sleep(idleTime)
	cost.idleCalls = calls.Load() - before

	began = cpuTime()
	for _, job := range jobs {
		member := podsteward.Member{Submission: grouping.Submission{Job: job, ID: running.submission(job)}}
		for ; member.Index < s.members; member.Index++ {
			if err := cluster.Play(job.Namespace, member.PodName(), podtest.Script{}); err != nil {
				return cost, err
			}
		}
	}
	err = succeeded.wait(ctx)
	cost.cpu = float64(busy+cpuTime()-began) / pods
	return cost, err
}

// memberTemplate returns the fleet's pod as a user would write it.
func memberTemplate() (*corev1.Pod, error) {
	pods, err := decodeFleet([]int{0}, "")
	if err != nil {
		return nil, err
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: pods[0].Annotations}, Spec: pods[0].Spec}
	pod.Spec.NodeName, pod.Spec.RestartPolicy = "", corev1.RestartPolicyNever
	return pod, nil
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// A tally waits until every job has had a status that it accepts.
type tally struct {
	jobs    int
	accepts func(lifecycle.Status) bool
	done    chan struct{}

	mu          sync.Mutex
	submissions map[grouping.Job]string
}

func newTally(jobs int, accepts func(lifecycle.Status) bool) *tally {
	return &tally{jobs: jobs, accepts: accepts, done: make(chan struct{}), submissions: map[grouping.Job]string{}}
}

func (t *tally) see(job grouping.Job, status lifecycle.Status) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, seen := t.submissions[job]; !seen && t.accepts(status) {
		if t.submissions[job] = status.Submission; len(t.submissions) == t.jobs {
			close(t.done)
		}
	}
}

func (t *tally) submission(job grouping.Job) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.submissions[job]
}

func (t *tally) wait(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, 5*time.Minute, errors.New("timed out"))
	defer cancel()
	select {
	case <-t.done:
		return nil
	case <-ctx.Done():
		t.mu.Lock()
		defer t.mu.Unlock()
		return fmt.Errorf("after %d of %d jobs: %w", len(t.submissions), t.jobs, context.Cause(ctx))
	}
}
