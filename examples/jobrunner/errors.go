package main

import (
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

// retryDenied repeats a call for 3 seconds while it gets 401 or 403. An API server
// that has just started denies everyone until it has read its roles.
func retryDenied[T any](ctx context.Context, call func() (T, error)) (result T, err error) {
	backoff := wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Steps: 5}
	waitErr := wait.ExponentialBackoffWithContext(ctx, backoff, func(context.Context) (bool, error) {
		result, err = call()
		return !denied(err), nil
	})
	if err == nil {
		err = waitErr // ctx ended before the first call
	}
	return result, err
}
