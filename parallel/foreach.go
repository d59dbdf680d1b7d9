package parallel

import (
	"context"
	"errors"
	"fmt"
)

// defaultLimit suits calls to an API server, which wait rather than compute.
const defaultLimit = 16

var errNilFunc = errors.New("the function is nil")

// Options tunes one call. The zero value runs every item, 16 at a time.
type Options struct {
	// Limit is the most items that run at once. Zero means the size of Shared
	// if that is set, and otherwise 16. A negative limit is an error.
	Limit int

	// StopOnError starts no further item after one has failed. Running items
	// are not canceled: a request that is cut short has an unknown outcome.
	StopOnError bool

	// SlowStart begins with one item at a time and allows one more after each
	// success, which gives rounds of 1, 2, 4 … up to the limit. With
	// StopOnError, work that is bound to fail then costs few attempts.
	SlowStart bool

	// Shared is a further limit, held in common with other calls.
	Shared *Limiter
}

// limit returns the number of workers that the options allow.
func (o Options) limit() (int, error) {
	switch {
	case o.Limit < 0:
		return 0, fmt.Errorf("the limit %d is negative", o.Limit)
	case o.Shared == nil && o.Limit == 0:
		return defaultLimit, nil
	case o.Shared == nil:
		return o.Limit, nil
	case o.Shared.slots == nil:
		return 0, errors.New("the shared limiter was not made by NewLimiter")
	case o.Limit == 0:
		return o.Shared.size, nil
	default:
		return min(o.Limit, o.Shared.size), nil
	}
}

// ForEach calls fn once for each item and returns when all calls have returned.
//
// The error is nil only if every item is done. Otherwise it matches each item's
// error under [errors.Is] and [errors.As], and [ItemError] takes it apart.
func ForEach[T any](ctx context.Context, items []T, opts Options, fn func(context.Context, T) error) error {
	if fn == nil {
		return refuse(len(items), errNilFunc)
	}
	limit, err := opts.limit()
	if err != nil {
		return refuse(len(items), err)
	}
	if ctx, err = opts.Shared.enter(ctx); err != nil {
		return refuse(len(items), err)
	}
	p := &pool[T]{ctx: ctx, opts: opts, items: items, fn: fn}
	return p.run(limit)
}

// Map is [ForEach] for a function with a result. Element i of the results is
// what fn returned for item i, even beside an error; it is the zero value if
// the item panicked or was not attempted.
func Map[T, R any](ctx context.Context, items []T, opts Options, fn func(context.Context, T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	if fn == nil {
		return results, refuse(len(items), errNilFunc)
	}
	indexes := make([]int, len(items))
	for i := range indexes {
		indexes[i] = i
	}
	return results, ForEach(ctx, indexes, opts, func(ctx context.Context, i int) (err error) {
		results[i], err = fn(ctx, items[i])
		return err
	})
}
