package parallel

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
)

var errStopped = errors.New("another item failed")

// A pool is the workers of one call.
type pool[T any] struct {
	ctx   context.Context
	opts  Options
	items []T
	fn    func(context.Context, T) error

	next    atomic.Int64 // the first item that no worker has taken
	workers sync.WaitGroup
	reserve atomic.Int64 // workers that slow start still holds back

	stopped     atomic.Bool
	waiting     context.Context // ends the waits for a shared slot
	stopWaiting context.CancelFunc

	mu   sync.Mutex
	errs []error // by index; nil until an item is not done
}

// run works through the items with at most limit workers.
func (p *pool[T]) run(limit int) error {
	if p.opts.Shared != nil {
		p.waiting, p.stopWaiting = context.WithCancel(p.ctx)
		defer p.stopWaiting()
	}

	workers := min(limit, len(p.items))
	if p.opts.SlowStart && workers > 1 {
		p.reserve.Store(int64(workers - 1))
		workers = 1
	}
	for range workers {
		p.workers.Go(p.work)
	}
	p.workers.Wait()

	for i := int(p.next.Load()); i < len(p.items); i++ {
		p.record(i, ErrNotAttempted)
	}
	if p.errs == nil {
		return nil
	}
	return newCallError(p.errs, p.whyHalted())
}

// work runs items until none is left to claim or the call halts.
func (p *pool[T]) work() {
	const none = -1
	running := none
	// One deferred call serves all of a worker's items. runtime.Goexit cannot
	// be recovered from, so a new worker takes over, as it does after a panic.
	defer func() {
		if running != none {
			p.finish(running, newPanicError(recover()))
			p.workers.Go(p.work)
		}
	}()

	for !p.halted() {
		i := int(p.next.Add(1) - 1)
		if i >= len(p.items) {
			return
		}
		if p.opts.Shared != nil && !p.acquire() {
			p.record(i, ErrNotAttempted)
			return
		}
		running = i
		err := p.fn(p.ctx, p.items[i])
		running = none
		p.finish(i, err)
	}
}

// acquire waits for a shared slot. It reports false if the call halts first.
func (p *pool[T]) acquire() bool {
	if p.opts.Shared.slots.Acquire(p.waiting, 1) != nil {
		return false
	}
	if p.halted() {
		p.opts.Shared.slots.Release(1)
		return false
	}
	return true
}

// finish accounts for an item that ran.
func (p *pool[T]) finish(index int, err error) {
	if err != nil {
		p.fail(index, err)
	} else if p.reserve.Load() > 0 && p.reserve.Add(-1) >= 0 {
		p.workers.Go(p.work)
	}
	// Last, so that whoever gets the slot already sees a stop.
	if p.opts.Shared != nil {
		p.opts.Shared.slots.Release(1)
	}
}

func (p *pool[T]) fail(index int, err error) {
	if p.opts.StopOnError {
		p.stopped.Store(true)
		if p.opts.Shared != nil {
			p.stopWaiting()
		}
	}
	if errors.Is(err, ErrNotAttempted) {
		err = attemptedError{err}
	}
	p.record(index, err)
}

func (p *pool[T]) record(index int, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.errs == nil {
		p.errs = make([]error, len(p.items))
	}
	p.errs[index] = err
}

func (p *pool[T]) halted() bool {
	return p.stopped.Load() || p.ctx.Err() != nil
}

// whyHalted explains the items that were not attempted, if there are any.
func (p *pool[T]) whyHalted() error {
	err, cause := p.ctx.Err(), context.Cause(p.ctx)
	switch {
	case err == nil:
		return errStopped
	case errors.Is(cause, err):
		return cause
	default:
		return fmt.Errorf("%w: %w", err, cause)
	}
}
