package simulation

import (
	"hash/fnv"
	"math"
	"math/rand/v2"
	"sync"
	"time"
)

// dice hands out random streams by name. What one actor draws then does not
// depend on when the others run.
type dice struct {
	seed uint64

	mu   sync.Mutex
	used map[uint64]uint64
}

func newDice(seed uint64) *dice { return &dice{seed: seed, used: map[uint64]uint64{}} }

// roll returns the next stream of that name.
func (d *dice) roll(name ...string) stream {
	hash := fnv.New64a()
	for _, part := range name {
		_, _ = hash.Write(append([]byte(part), 0))
	}
	key := hash.Sum64()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.used[key]++
	const odd = 0x9e3779b97f4a7c15 // spreads neighbouring numbers apart
	return stream{rand.New(rand.NewPCG(key+d.used[key]*odd, key^d.seed*odd))}
}

type stream struct{ *rand.Rand }

func (s stream) chance(p float64) bool { return s.Float64() < p }

// between draws a duration in which every order of magnitude is as likely.
func (s stream) between(low, high time.Duration) time.Duration {
	return time.Duration(float64(low) * math.Pow(float64(high)/float64(low), s.Float64()))
}

func pick[T any](s stream, choices ...T) T { return choices[s.IntN(len(choices))] }
