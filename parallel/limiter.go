package parallel

import (
	"fmt"

	"golang.org/x/sync/semaphore"
)

// A Limiter bounds the items that run at once across all the calls that name
// it in [Options.Shared]. Items get their turn in the order that they ask.
//
// An item holds its slot until it returns, so an item that makes a nested call
// with the same Limiter can deadlock.
type Limiter struct {
	size  int
	slots *semaphore.Weighted
}

// NewLimiter returns a Limiter with size slots. The size must be positive.
func NewLimiter(size int) (*Limiter, error) {
	if size < 1 {
		return nil, fmt.Errorf("limiter size %d is not positive", size)
	}
	return &Limiter{size: size, slots: semaphore.NewWeighted(int64(size))}, nil
}
