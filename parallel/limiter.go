package parallel

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/semaphore"
)

var errNested = errors.New("an enclosing call uses the same limiter, which could deadlock")

// A Limiter bounds the items that run at once across all the calls that name
// it in [Options.Shared]. Items get their turn in the order that they ask.
//
// An item holds its slot until it returns, so nested calls on one Limiter could
// wait for each other for ever. A call whose context comes from an item of the
// same Limiter is therefore refused, even if slots are free. Give each level a
// Limiter of its own, or share one at the innermost level only.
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

// insideKey marks the context of the items that run under a limiter.
type insideKey struct{ limiter *Limiter }

// enter returns the context for a call's items. A nil l leaves it as it is.
func (l *Limiter) enter(ctx context.Context) (context.Context, error) {
	if l == nil {
		return ctx, nil
	}
	if ctx.Value(insideKey{l}) != nil {
		return nil, errNested
	}
	return context.WithValue(ctx, insideKey{l}, true), nil
}
