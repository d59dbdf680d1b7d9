package deletion

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/podsteward/podsteward/internal/kube/apierr"
	"github.com/podsteward/podsteward/internal/timestamp"
)

// A callError is the error of a call that backs off.
type callError struct {
	error
	retryAt time.Time
	// mayPass says that the error is not to be taken for permanent yet.
	mayPass bool
}

func (e *callError) Unwrap() error { return e.error }

// retryAt returns when the first of the calls that failed may be sent again, or zero.
func retryAt(err error) time.Time {
	var failed *callError
	if errors.As(err, &failed) {
		return failed.retryAt
	}
	return time.Time{}
}

// permanent reports whether trying again is unlikely to help.
func permanent(err error) bool {
	var failed *callError
	var netErr net.Error
	switch {
	case err == nil, errors.As(err, &failed) && failed.mayPass:
		return false
	case apierr.Code(err) == 0:
		// A broken connection takes too many shapes to list, so only a fence's non-network error is permanent.
		return errors.Is(err, errFence) && !errors.As(err, &netErr)
	}
	return !apierr.Of(err).IsTransient()
}

var errFence = errors.New("fence")

// failures folds any number of errors into one of bounded size, and keeps a permanent one if there is any.
type failures struct {
	first   error
	count   int
	retryAt time.Time
}

func (f *failures) add(err error) {
	if err == nil {
		return
	}
	if f.count++; f.first == nil || permanent(err) && !permanent(f.first) {
		f.first = err
	}
	f.retryAt = timestamp.Earliest(f.retryAt, retryAt(err))
}

func (f *failures) err() error {
	if f.count > 1 {
		return &callError{error: fmt.Errorf("%w (and %d more failed)", f.first, f.count-1), retryAt: f.retryAt, mayPass: !permanent(f.first)}
	}
	return f.first
}
