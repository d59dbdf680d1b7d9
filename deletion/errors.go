package deletion

import (
	"errors"
	"fmt"
	"net"

	"github.com/podsteward/podsteward/internal/apierr"
)

// permanent reports whether trying again is unlikely to help.
func permanent(err error) bool {
	if err == nil || apierr.Code(err) == 0 {
		// A broken connection takes too many shapes to list, so only a fence's non-network error is permanent.
		var netErr net.Error
		return errors.Is(err, errFence) && !errors.As(err, &netErr)
	}
	return !apierr.Of(err).IsTransient()
}

var errFence = errors.New("fence")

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
