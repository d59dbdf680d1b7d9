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
	testingclock "k8s.io/utils/clock/testing"

	"github.com/podsteward/podsteward/podcache"
)

func init() {
	register(row{id: "5", title: "Expiry of created pods that the informer has not shown, with reads answered at once", measure: cacheExpiry})
}

// Pods are created in cohorts, a second apart. Each round expires the oldest and creates it again.
const cohortSize = 1_500

func cacheExpiry(ctx context.Context, s *session) ([]finding, error) {
	const rounds = 31
	pods, err := wholeFleet()
	if err != nil {
		return nil, err
	}
	few, _, err := expiryTrials(ctx, pods[:fleetSize/10])
	if err != nil {
		return nil, err
	}
	many, noneDue, err := expiryTrials(ctx, pods)
	if err != nil {
		return nil, err
	}
	runtime.GC()
	m, err := s.interleave(ctx, rounds, few, many, noneDue)
	if err != nil {
		return nil, err
	}
	return []finding{
		note("%d due cost %.1f ms among %d and %.1f ms among %d", cohortSize, m[0]/1e6, fleetSize/10, m[1]/1e6, fleetSize),
		note("none due, %.2f µs", m[2]/1e3),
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

// expiryTrials creates pods, and returns trials that time an expiry with one cohort due and with none.
func expiryTrials(ctx context.Context, pods []*corev1.Pod) (oneDue, noneDue trial, err error) {
	cohorts := slices.Collect(slices.Chunk(pods, cohortSize))
	clock := testingclock.NewFakeClock(time.Now())
	server := &forgetfulServer{notFound: apierrors.NewNotFound(corev1.Resource("pods"), "")}
	c, err := newFedCache(server, podcache.Options{AssumeTTL: time.Duration(len(cohorts)) * time.Second, Clock: clock})
	if err != nil {
		return nil, nil, err
	}
	for _, cohort := range cohorts {
		clock.Step(time.Second)
		if _, err := c.Create(ctx, cohort); err != nil {
			return nil, nil, err
		}
	}
	expireTo := func(want int) trial {
		return timed(1, func() (err error) {
			for next := time.Nanosecond; next == time.Nanosecond && err == nil; {
				next, err = c.Expire(ctx)
			}
			if left := c.Stats().Assumed; err == nil && left != want {
				err = fmt.Errorf("%d pods are left, want %d", left, want)
			}
			return err
		})
	}
	return func() (float64, error) {
		clock.Step(time.Second)
		took, err := expireTo(len(pods) - cohortSize)()
		if err == nil {
			_, err = c.Create(ctx, cohorts[0])
			cohorts = append(cohorts[1:], cohorts[0])
		}
		return took, err
	}, expireTo(len(pods)), nil
}
