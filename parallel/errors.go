package parallel

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
)

// ErrNotAttempted marks an item for which the function was never called. The
// error that wraps it says why, and matches the context's error if that ended.
var ErrNotAttempted = errors.New("not attempted")

var errGoexit = errors.New("runtime.Goexit was called")

// ItemError returns item i's part of an error from [ForEach] or [Map]: nil if
// the item is done, an error that matches [ErrNotAttempted] if it never
// started, and otherwise its failure. Any other err is returned as it is.
func ItemError(err error, i int) error {
	var call *callError
	if !errors.As(err, &call) {
		return err
	}
	if i < 0 || i >= len(call.items) {
		return fmt.Errorf("%w: no item %d among %d", ErrNotAttempted, i, len(call.items))
	}
	return call.items[i]
}

// A PanicError is the failure of an item that panicked or called
// [runtime.Goexit].
type PanicError struct {
	// Value is what was passed to panic, or an error that names Goexit.
	Value any
	// Stack is the item's stack at that moment.
	Stack []byte
}

func newPanicError(recovered any) *PanicError {
	if recovered == nil {
		recovered = errGoexit
	}
	return &PanicError{Value: recovered, Stack: debug.Stack()}
}

// Error returns the value and the stack.
func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v\n\n%s", e.Value, e.Stack) }

// Unwrap returns the value if it is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// A callError is the outcome of a call in which some item is not done.
type callError struct {
	items   []error // by index; nil for an item that is done
	failed  []int
	skipped int
	skipErr error // shared by the items that were not attempted
}

// newCallError takes the items' errors and adds why to each ErrNotAttempted.
func newCallError(items []error, why error) *callError {
	e := &callError{items: items, skipErr: fmt.Errorf("%w: %w", ErrNotAttempted, why)}
	for i, err := range items {
		if errors.Is(err, ErrNotAttempted) {
			items[i] = e.skipErr
			e.skipped++
		} else if err != nil {
			e.failed = append(e.failed, i)
		}
	}
	return e
}

// refuse is the outcome of a call with bad arguments.
func refuse(size int, why error) error {
	if size == 0 {
		return why
	}
	return newCallError(slices.Repeat([]error{ErrNotAttempted}, size), why)
}

// Error spells out only the first failure, since there can be very many.
func (e *callError) Error() string {
	var parts []string
	if len(e.failed) > 0 {
		first := e.failed[0]
		parts = append(parts, fmt.Sprintf("%d of %d items failed: item %d: %v", len(e.failed), len(e.items), first, e.items[first]))
	}
	if e.skipped > 0 {
		parts = append(parts, fmt.Sprintf("%d of %d items %v", e.skipped, len(e.items), e.skipErr))
	}
	return strings.Join(parts, "; ")
}

func (e *callError) Unwrap() []error {
	errs := make([]error, 0, len(e.failed)+1)
	for _, i := range e.failed {
		errs = append(errs, e.items[i])
	}
	if e.skipped > 0 {
		errs = append(errs, e.skipErr)
	}
	return errs
}

// An attemptedError hides the ErrNotAttempted in the failure of an item that
// made a call of its own: that item did run.
type attemptedError struct{ error }

func (e attemptedError) Is(target error) bool {
	return !errors.Is(target, ErrNotAttempted) && errors.Is(e.error, target)
}

func (e attemptedError) As(target any) bool { return errors.As(e.error, target) }
