package deletion

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// statusCode returns the HTTP status of an API error, or 0 if the server gave none.
func statusCode(err error) int {
	var status apierrors.APIStatus
	if errors.As(err, &status) {
		return int(status.Status().Code)
	}
	return 0
}

// refused reports whether the server certainly did not act on the request.
func refused(err error) bool {
	code := statusCode(err)
	return code >= http.StatusBadRequest && code < http.StatusInternalServerError
}

// permanent reports whether trying again is pointless.
func permanent(err error) bool {
	code := statusCode(err)
	switch code {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusGone, http.StatusTooManyRequests:
		return false
	case 0:
		// A broken connection takes too many shapes to list, so only a fence's own error is final.
		var netErr net.Error
		return errors.Is(err, errFence) && !errors.As(err, &netErr)
	}
	return refused(err)
}

var errFence = errors.New("fence")

// alreadyGone reports whether a request failed because its object no longer exists. A proxy with no
// route to the server answers 404 too, and a webhook can deny a request with any code.
func alreadyGone(err error) bool {
	if err == nil || apierrors.IsUnexpectedServerError(err) || strings.Contains(err.Error(), "admission webhook") {
		return false
	}
	return apierrors.IsNotFound(err) || apierrors.IsConflict(err) && strings.Contains(err.Error(), "UID")
}

// lacksRight reports whether a delete was refused for who sent it. Other 403s come from admission
// and may concern one pod alone.
func lacksRight(err error) bool {
	return apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) && strings.Contains(err.Error(), "cannot delete resource")
}

// failures folds any number of errors into one of bounded size, and keeps a permanent one if there is any.
type failures struct {
	first error
	count int
}

func (f *failures) add(err error) {
	if err == nil {
		return
	}
	if f.count++; f.first == nil || permanent(err) && !permanent(f.first) {
		f.first = err
	}
}

func (f *failures) err() error {
	if f.count > 1 {
		return fmt.Errorf("%w (and %d more failed)", f.first, f.count-1)
	}
	return f.first
}
