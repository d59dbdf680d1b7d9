package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/lifecycle"
)

// permanent reports whether trying again is pointless. A controller of many jobs
// would log these and carry on with the others.
func permanent(err error) bool {
	return errors.Is(err, podsteward.ErrInvalid) || errors.Is(err, lifecycle.ErrDamaged) || errors.Is(err, lifecycle.ErrNewerFormat) ||
		denied(err) || apierrors.IsNotFound(err)
}

func denied(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) }

// denialGrace is how long a 401 or 403 is taken to be passing. An API server that
// has just started denies everyone until it has read its roles.
const denialGrace = 3 * time.Second

// retryDenied repeats a call while it is denied, for denialGrace.
func retryDenied[T any](ctx context.Context, call func() (T, error)) (T, error) {
	result, err := call()
	if denied(err) {
		_ = wait.PollUntilContextTimeout(ctx, denialGrace/8, denialGrace, false, func(context.Context) (bool, error) {
			result, err = call()
			return !denied(err), nil
		}) // Whatever ends the wait, the caller gets the last answer.
	}
	return result, err
}

// denial is retryDenied for steps. The Steward spaces denied creates itself, and the
// steps in between return no error, but the same reason for being blocked.
type denial struct {
	since   time.Time
	blocked string
}

func (d *denial) record(status lifecycle.Status, err error) {
	switch {
	case denied(err):
		*d = denial{cmp.Or(d.since, time.Now()), status.Blocked}
	case err != nil || d.blocked == "" || d.blocked != status.Blocked:
		*d = denial{}
	}
}

func (d *denial) mayPass() bool { return time.Since(d.since) < denialGrace }
