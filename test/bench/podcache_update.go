package main

import (
	"context"
	"runtime"

	corev1 "k8s.io/api/core/v1"
)

func init() {
	register(row{id: "4", title: "A status-only update, among 150,000", measure: cacheUpdate})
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

func cacheUpdate(ctx context.Context, s *session) ([]finding, error) {
	const rounds = 11
	c, err := newContenders()
	if err != nil {
		return nil, err
	}
	updates, err := newStatusUpdates(c.pods)
	if err != nil {
		return nil, err
	}
	runtime.GC()
	n := len(updates.after)
	m, err := s.interleave(ctx, rounds, timed(n, updates.through(c.ours.update)), timed(n, updates.through(c.updatePeer)))
	if err != nil {
		return nil, err
	}
	return []finding{note("%.1f µs", m[0]/1e3), note("%.2f× as fast as an Indexer with one index, by job", m[1]/m[0])}, nil
}
