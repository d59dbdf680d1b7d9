package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	testingclock "k8s.io/utils/clock/testing"

	"github.com/podsteward/podsteward/podcache"
)

func init() {
	register(row{id: "5", title: "expiry with 1% of 150,000 due", measure: cacheExpiry})
}

// The fleet is added in cohorts of 1%. Each round expires the oldest and adds it again.
const (
	cohortSize = fleetSize / 100
	cohortTTL  = 100 * time.Second
)

func cacheExpiry(ctx context.Context) ([]finding, error) {
	const rounds = 31
	pods, err := wholeFleet()
	if err != nil {
		return nil, err
	}
	cohorts := slices.Collect(slices.Chunk(pods, cohortSize))
	ours, err := podcacheExpiry(ctx, cohorts)
	if err != nil {
		return nil, err
	}
	peer, err := ttlStoreExpiry(cohorts)
	if err != nil {
		return nil, err
	}
	runtime.GC()
	m, err := interleave(ctx, rounds, ours, peer)
	if err != nil {
		return nil, err
	}
	return []finding{
		note("%.2f ms, with live reads that are answered at once", m[0]/1e6),
		atLeast(m[1]/m[0], 100, "TTLStore"),
	}, nil
}

// forgetfulServer accepts every pod and then finds none.
type forgetfulServer struct {
	typedcorev1.PodInterface
	notFound error
}

func (s *forgetfulServer) Pods(string) typedcorev1.PodInterface { return s }

func (s *forgetfulServer) Create(_ context.Context, pod *corev1.Pod, _ metav1.CreateOptions) (*corev1.Pod, error) {
	return pod, nil
}

func (s *forgetfulServer) Get(context.Context, string, metav1.GetOptions) (*corev1.Pod, error) {
	return nil, s.notFound
}

func podcacheExpiry(ctx context.Context, cohorts [][]*corev1.Pod) (trial, error) {
	clock := testingclock.NewFakeClock(time.Now())
	server := &forgetfulServer{notFound: apierrors.NewNotFound(corev1.Resource("pods"), "")}
	c, err := newFedCache(server, podcache.Options{AssumeTTL: cohortTTL, Clock: clock})
	if err != nil {
		return nil, err
	}
	add := func(cohort []*corev1.Pod) error {
		_, err := c.Create(ctx, cohort)
		clock.Step(time.Second)
		return err
	}
	return rollingExpiry(cohorts, add, func() (left int, err error) {
		for next := time.Nanosecond; next == time.Nanosecond && err == nil; {
			next, err = c.Expire(ctx)
		}
		return c.Stats().Assumed, err
	})
}

func ttlStoreExpiry(cohorts [][]*corev1.Pod) (trial, error) {
	// The store stamps items with the real time; the policy's clock says which are due.
	clock := testingclock.NewFakeClock(time.Now())
	store := cache.NewExpirationStore(cache.MetaNamespaceKeyFunc, &cache.TTLPolicy{TTL: cohortTTL, Clock: clock})
	var added []time.Time
	add := func(cohort []*corev1.Pod) error {
		for _, pod := range cohort {
			if err := store.Add(pod); err != nil {
				return err
			}
		}
		added = append(added, time.Now())
		return nil
	}
	return rollingExpiry(cohorts, add, func() (int, error) {
		clock.SetTime(added[0].Add(cohortTTL + time.Nanosecond))
		added = added[1:]
		return len(store.List()), nil // the only call that purges the whole store
	})
}

// rollingExpiry adds every cohort, and returns the trial that times one expire.
func rollingExpiry(cohorts [][]*corev1.Pod, add func([]*corev1.Pod) error, expire func() (left int, err error)) (trial, error) {
	for _, cohort := range cohorts {
		if err := add(cohort); err != nil {
			return nil, err
		}
	}
	round := 0
	return func() (float64, error) {
		start := time.Now()
		left, err := expire()
		took := time.Since(start)
		if err != nil {
			return 0, err
		}
		if left != fleetSize-cohortSize {
			return 0, fmt.Errorf("%d pods expired, want %d", fleetSize-left, cohortSize)
		}
		oldest := cohorts[round%len(cohorts)]
		round++
		return float64(took), add(oldest)
	}, nil
}
