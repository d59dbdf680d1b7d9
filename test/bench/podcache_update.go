package main

import (
	"context"
	"fmt"
	"runtime"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/grouping"
)

func init() {
	register(row{id: "4", title: "a status-only update, among 150,000", measure: cacheUpdate})
}

// statusUpdates holds two versions of some of the fleet's pods.
type statusUpdates struct{ before, after []*corev1.Pod }

func newStatusUpdates(fleet []*corev1.Pod) (u statusUpdates, err error) {
	numbers := shuffled(fleetSize)[:fleetSize/5]
	for _, i := range numbers {
		u.before = append(u.before, fleet[i])
	}
	u.after, err = decodeFleet(numbers, corev1.PodSucceeded)
	return u, err
}

// through is the work of updating each pod once. Every run goes to the other version.
func (u statusUpdates) through(update func(before, after *corev1.Pod) error) func() error {
	return func() error {
		for i := range u.after {
			if err := update(u.before[i], u.after[i]); err != nil {
				return err
			}
		}
		u.before, u.after = u.after, u.before
		return nil
	}
}

func (f *fedCache) update(before, after *corev1.Pod) error {
	f.events.OnUpdate(before, after)
	return nil
}

func (c contenders) updatePeer(_, after *corev1.Pod) error { return c.peer.Update(after) }

func cacheUpdate(ctx context.Context) ([]finding, error) {
	const rounds = 21
	c, err := newContenders()
	if err != nil {
		return nil, err
	}
	// The same pods again, with each sweep as one job.
	layout := grouping.Scheme{}.Layout()
	layout.Job = []grouping.Source{grouping.Label(sweepLabel)}
	bySweep, err := grouping.NewScheme(layout)
	if err != nil {
		return nil, err
	}
	large, err := observedCache(bySweep, c.pods)
	if err != nil {
		return nil, err
	}
	if sub, _ := bySweep.Read(c.pods[0]); len(large.Job(sub.Job)) != sweepSize {
		return nil, fmt.Errorf("job %v does not have %d pods", sub.Job, sweepSize)
	}
	// A custom scheme for both, so that the job's size is the only difference.
	byJob, err := grouping.NewScheme(grouping.Scheme{}.Layout())
	if err != nil {
		return nil, err
	}
	small, err := observedCache(byJob, c.pods)
	if err != nil {
		return nil, err
	}
	updates, err := newStatusUpdates(c.pods)
	if err != nil {
		return nil, err
	}
	runtime.GC()

	n, ours := len(updates.after), updates.through(c.ours.update)
	m, err := interleave(ctx, rounds, timed(n, ours), timed(n, updates.through(c.updatePeer)),
		timed(n, updates.through(large.update)), timed(n, updates.through(small.update)))
	if err != nil {
		return nil, err
	}
	allocs, err := allocations(n, ours)()
	return []finding{
		note("%.0f ns", m[0]),
		atLeast(m[1]/m[0], 2, "an Indexer with three indexes"),
		check(allocs < 0.01, "%.0f allocations (target: none)", allocs),
		atMost(m[2]/m[3], 1.1, "as long in a job of 10,000"), // level, give or take noise
	}, err
}
