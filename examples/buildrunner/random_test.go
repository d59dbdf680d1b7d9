package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/podtest"
)

var firstSeed, seeds = flag.Uint64("seed", 1, "the first history"), flag.Uint64("histories", 200, "how many to play")

// dice is a seeded source that goroutines can share.
type dice struct {
	mu   sync.Mutex
	rand *rand.Rand
}

func (d *dice) roll(n int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.rand.IntN(n)
}

func (d *dice) upTo(limit time.Duration) time.Duration { return time.Duration(d.roll(int(limit))) }

// The site's judge watches every write. Here the cache, the Deleter and the guard are under faults meanwhile.
func TestCanceledMeansGoneAndARetryWaitsUnderFaults(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			d := &dice{rand: rand.New(rand.NewPCG(seed, 0))}
			kubelet := func(*corev1.Pod) podtest.Script {
				return podtest.Script{After: d.upTo(2 * time.Minute), ExitCode: int32(d.roll(2)), StopAfter: d.upTo(20 * time.Second)}
			}
			onPodtest(t, kubelet, func(s *site) { s.playHistory(d) })
		})
	}
}

func (s *site) playHistory(d *dice) {
	ctx, client, shards := s.t.Context(), s.client.(*podtest.Client), 1+d.roll(8)
	var calls atomic.Int64
	heal := client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
		calls.Add(1)
		time.Sleep(d.upTo(200 * time.Millisecond))
		fault := d.roll(16)
		if fault > 2 || r.Verb == "watch" {
			return next()
		}
		switch {
		case fault == 0:
			return apierrors.NewTooManyRequests("slow down", 1)
		case fault == 1 && r.Resource == "pods" && r.Verb == "create":
			time.AfterFunc(d.upTo(50*time.Second), func() { _ = next() })
		default:
			_ = next()
		}
		return apierrors.NewTimeoutError("no answer", 0)
	})

	const actions = 12
	var overlapping sync.WaitGroup
	for range actions {
		switch d.roll(5) {
		case 0:
			client.SetLag(d.upTo(20 * time.Second))
		case 1:
			overlapping.Go(func() { _, _ = s.server.cancel(ctx, job) })
		case 2: // a second caller, beside the runner's own steps
			overlapping.Go(func() {
				_, _ = s.server.deleter.Delete(ctx, deletion.Job(job, func(ctx context.Context) (func(metav1.Object) bool, error) {
					latest, err := s.server.builds.Get(ctx, job)
					return latest.keeps, err
				}))
			})
		default:
			overlapping.Go(func() { _, _ = s.server.submit(ctx, job, "tests", shards) })
		}
		time.Sleep(d.upTo(time.Second << d.roll(7)))
	}
	overlapping.Wait()
	b := s.after(8 * time.Minute)
	heal()
	s.after(time.Second) // for the calls that are under way
	assert.NotContains(s.t, []string{queued, running, canceling}, b.Phase, b.Message)

	// Nearly one call in five fails, and a teardown polls while a create may land.
	const perShard, perAttempt, perAction, idle = 12, 120, 25, 30
	limit := b.Attempt*(shards*perShard+perAttempt) + actions*perAction + idle
	assert.LessOrEqual(s.t, int(calls.Load()), limit)
}
