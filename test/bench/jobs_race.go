package main

import (
	"context"
	"sync"
	"time"

	"github.com/podsteward/podsteward/test/internal/meter"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

func init() {
	register(row{id: "10", title: "100 jobs of 8 pods to Succeeded, real server", measure: raceUntracked})
	register(row{id: "11", title: "The same with a finalizer on each pod, as the Job controller has", measure: raceTracked})
}

// The contenders of the race.
const (
	untracked = iota
	tracked
	jobController
)

// A raceResult is the medians of one contender's rounds.
type raceResult struct {
	seconds float64
	jobCost
}

func raceUntracked(ctx context.Context, s *session) ([]finding, error) {
	if err := s.runRace(ctx); err != nil {
		return nil, err
	}
	ours, peer := s.race[untracked], s.race[jobController]
	return []finding{
		note("%v in %.1f s", ours.jobCost, ours.seconds).against("≤ 1,155 calls", ours.calls <= 1155),
		atLeast(peer.seconds/ours.seconds, 1.3, "as fast as the Job controller"),
		note("that takes %v in %.1f s, and writes %.0f Events besides", peer.jobCost, peer.seconds, peer.events),
	}, nil
}

func raceTracked(ctx context.Context, s *session) ([]finding, error) {
	if err := s.runRace(ctx); err != nil {
		return nil, err
	}
	ours, peer := s.race[tracked], s.race[jobController]
	return []finding{
		note("%v in %.1f s", ours.jobCost, ours.seconds),
		note("%+.0f calls beside the Job controller", ours.calls-peer.calls).against("within 1%", ours.calls <= 1.01*peer.calls),
		noSlower(peer.seconds, ours.seconds),
	}, nil
}

// runRace runs the rounds that both rows report, unless they have been run.
func (s *session) runRace(ctx context.Context) error {
	if s.race != nil {
		return nil
	}
	stage, err := newJobStage(ctx)
	if err != nil {
		return err
	}
	defer stage.close()
	roundOf := func(run contender, watchesCluster bool) func() (raceRound, error) {
		return func() (raceRound, error) { return stage.race(ctx, run, watchesCluster) }
	}
	results, err := takeTurns(ctx, s.capped(serverRounds), []func() (raceRound, error){
		untracked:     roundOf(stage.steward(false), false),
		tracked:       roundOf(stage.steward(true), false),
		jobController: roundOf(stage.jobController, true),
	}...)
	for _, rounds := range results {
		var usages []meter.Usage
		for _, round := range rounds {
			usages = append(usages, round.Usage)
		}
		s.race = append(s.race, raceResult{medianOf(rounds, func(r raceRound) float64 { return r.took.Seconds() }), costOf(usages)})
	}
	return err
}

type raceRound struct {
	took time.Duration
	meter.Usage
}

// race is one round, in which each pod succeeds as soon as it runs.
func (s *jobStage) race(ctx context.Context, run contender, watchesCluster bool) (raceRound, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	namespace, m, err := s.newRound(ctx)
	if err != nil {
		return raceRound{}, err
	}
	var kubelet sync.WaitGroup
	defer kubelet.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	kubelet.Go(func() {
		s.cluster.Kubelet().Serve(ctx, namespace, realcluster.Behavior{Exit: realcluster.Succeed}, stop)
	})

	s.clusterWide.Reset()
	took, err := run(ctx, namespace, 100, 8)
	usage := m.Usage()
	if watchesCluster {
		usage.Bytes += s.clusterWide.Usage().Bytes
	}
	return raceRound{took, usage}, err
}
