package main

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/podsteward/podsteward/parallel"
	"github.com/podsteward/podsteward/test/internal/meter"
)

func init() {
	register(row{id: "12", title: "One job of 1,000 pods that finish one by one over two minutes, real server, from the first exit", measure: trickle})
}

const trickleSize, trickleTime = 1000, 2 * time.Minute

// A trickleRound is one job whose pods are played by hand.
type trickleRound struct {
	namespace string
	meter     *meter.Meter
	pods      []corev1.Pod
}

// trickle runs all rounds of both contenders side by side, since they mostly wait.
func trickle(ctx context.Context, s *session) ([]finding, error) {
	stage, err := newJobStage(ctx)
	if err != nil {
		return nil, err
	}
	defer stage.close()
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()

	contenders := []contender{stage.steward(false), stage.jobController}
	rounds := make([]*trickleRound, len(contenders)*s.capped(serverRounds))
	for i := range rounds {
		rounds[i] = &trickleRound{}
		if rounds[i].namespace, rounds[i].meter, err = stage.newRound(ctx); err != nil {
			return nil, err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for i, round := range rounds {
		group.Go(func() error {
			_, err := contenders[i%len(contenders)](ctx, round.namespace, 1, trickleSize)
			return err
		})
	}
	group.Go(func() error {
		all := parallel.Options{Limit: len(rounds)}
		if err := parallel.ForEach(ctx, rounds, all, stage.startPods); err != nil {
			return err
		}
		time.Sleep(3 * time.Second) // for the last writes about the start
		return parallel.ForEach(ctx, rounds, all, stage.finishPods)
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}

	usages := make([][]meter.Usage, len(contenders))
	for i, round := range rounds {
		usages[i%len(contenders)] = append(usages[i%len(contenders)], round.meter.Usage())
	}
	ours, peer := costOf(usages[0]), costOf(usages[1])
	return []finding{
		note("%.0f reads", ours.reads).against("none for each event (≤ 10)", ours.reads <= 10),
		note("%.0f status writes, to the Job controller's %.0f", ours.statusWrites, peer.statusWrites).against("no more", ours.statusWrites <= peer.statusWrites),
		note("in all %.0f calls and %.1f MB with its watches, to %.0f calls and %.1f MB without", ours.calls, ours.megabytes, peer.calls, peer.megabytes),
	}, nil
}

// startPods waits for the job's pods, and reports them as running.
func (s *jobStage) startPods(ctx context.Context, round *trickleRound) error {
	listAll := func(ctx context.Context) (bool, error) {
		if round.meter.Usage().Calls[meter.Call{Verb: "create", Resource: "pods"}] < trickleSize {
			return false, nil
		}
		list, err := s.cluster.Client.CoreV1().Pods(round.namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return false, err
		}
		round.pods = list.Items
		return len(round.pods) == trickleSize, nil
	}
	if err := wait.PollUntilContextCancel(ctx, 200*time.Millisecond, false, listAll); err != nil {
		return err
	}
	if err := parallel.ForEach(ctx, round.pods, parallel.Options{Limit: 4}, func(ctx context.Context, pod corev1.Pod) error {
		return s.cluster.Kubelet().Run(ctx, &pod)
	}); err != nil {
		return err
	}
	_, err := listAll(ctx) // or each exit would begin with a conflict
	return err
}

// finishPods has the pods succeed at even intervals, in a random order, and counts from the first.
func (s *jobStage) finishPods(ctx context.Context, round *trickleRound) error {
	round.meter.Reset()
	began := time.Now()
	for turn, i := range shuffled(trickleSize) {
		time.Sleep(time.Until(began.Add(time.Duration(turn) * trickleTime / trickleSize)))
		if err := s.cluster.Kubelet().Exit(ctx, &round.pods[i], 0); err != nil {
			return err
		}
	}
	return nil
}
