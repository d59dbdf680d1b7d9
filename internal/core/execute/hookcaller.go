package execute

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
)

var errHookTimeout = errors.New("the call did not return in time")

// slowFailure is how long a hook that fails must have taken to count as hung. Its own timeout may be
// shorter than ours. Like ours, this is in real time.
const slowFailure = 2 * stepTime

// outageAfter is for how many jobs in a row a hook must hang to count as down for all.
const outageAfter = 3

type hookKind int

const (
	eventsHook hookKind = iota
	recoverHook
	evidenceHook
	issueHook
	transitionHook
	outcomeHook
	// The spec's functions and the other kinds are bounded as hooks are.
	podHook
	prepareHook
	listHook
	deleteHook
	hookKinds
)

// hungHooks has, for each hook whose last call for a job timed out or failed slowly, that call's error.
type hungHooks [hookKinds]error

// hookCaller bounds what hooks can cost.
type hookCaller struct {
	timeout time.Duration
	kinds   [hookKinds]hookState
}

type hookState struct {
	// retrying is set while a job for which the hook has hung is calling it again, and probing while another does so in an outage.
	retrying, probing atomic.Bool
	// hangs counts the jobs for which it has come to hang since a call last returned in time.
	hangs    atomic.Int32
	lastHang atomic.Pointer[error]
}

// inTurn runs calls, which returns their first failure. Jobs for which the hook has hung take turns, so
// that together they hold up one worker. In an outage the others do too. Out of turn, a job gets the last error again.
func (h *hookCaller) inTurn(kind hookKind, hung *hungHooks, calls func() error) (called bool, err error) {
	state, turn, last := &h.kinds[kind], new(atomic.Bool), hung[kind]
	if last != nil {
		turn = &state.retrying
	} else if state.hangs.Load() >= outageAfter {
		turn, last = &state.probing, *state.lastHang.Load()
	}
	if !turn.CompareAndSwap(false, true) {
		return false, last
	}
	defer turn.Store(false)
	began, first := time.Now(), hung[kind] == nil
	if err, hung[kind] = calls(), nil; !errors.Is(err, errHookTimeout) && (err == nil || time.Since(began) <= slowFailure) {
		state.hangs.Store(0)
	} else if hung[kind] = err; first {
		state.lastHang.Store(ptr.To(err))
		state.hangs.Add(1)
	}
	return true, err
}

// callHook returns when the hook does or at the deadline, whichever is first.
func callHook[T any](ctx context.Context, h *hookCaller, hook func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, h.timeout)
	defer cancel()
	var value, zero T
	done := make(chan error, 1)
	go func() {
		done <- withoutPanic(ctx, func(ctx context.Context) (err error) {
			value, err = hook(ctx)
			return err
		})
	}()
	select {
	case err := <-done:
		if err == nil || ctx.Err() == nil {
			return value, err
		}
	case <-ctx.Done():
	}
	return zero, fmt.Errorf("%w: %w", errHookTimeout, ctx.Err())
}

func (h *hookCaller) run(ctx context.Context, hook func(context.Context) error) error {
	_, err := callHook(ctx, h, func(ctx context.Context) (struct{}, error) { return struct{}{}, hook(ctx) })
	return err
}

// withoutPanic turns a panic into an error. That can end up in the status, which is no place for a stack.
func withoutPanic(ctx context.Context, fn func(context.Context) error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("it panicked: %v", value)
			klog.FromContext(ctx).Error(err, "A callback panicked", "stack", string(debug.Stack()))
		}
	}()
	return fn(ctx)
}
