// Package crash cuts a controller in the test's own process off from the API server, as a kill would.
package crash

import (
	"errors"
	"net/http"
	"regexp"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/transport"
)

// Point is one of a controller's writes, before it has the answer. No later request passes.
type Point struct {
	// Write counts down, once Armed is set. Lands says whether that write reaches the server.
	Write           int
	Lands           bool
	Armed, Happened atomic.Bool
	// Spares, if set, matches the paths whose writes do not count.
	Spares *regexp.Regexp

	mu sync.Mutex // Writes pass one at a time, so no other is in flight.
}

var errKilled = errors.New("the controller was killed")

// Wrap is for the controller's rest.Config. It calls kill at the point.
func (p *Point) Wrap(kill func()) transport.WrapperFunc {
	return Intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		response, err := p.roundTrip(request, next)
		if errors.Is(err, errKilled) {
			kill()
		}
		return response, err
	})
}

func (p *Point) roundTrip(request *http.Request, next http.RoundTripper) (*http.Response, error) {
	counts := request.Method != http.MethodGet && (p.Spares == nil || !p.Spares.MatchString(request.URL.Path))
	if counts {
		p.mu.Lock()
		defer p.mu.Unlock()
	}
	if p.Happened.Load() {
		return nil, errKilled
	}
	if !counts || !p.Armed.Load() {
		return next.RoundTrip(request)
	}
	if p.Write--; p.Write > 0 {
		return next.RoundTrip(request)
	}
	defer p.Happened.Store(true)
	if p.Lands {
		response, err := next.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		_ = response.Body.Close()
	}
	return nil, errKilled
}

// Intercept makes a transport wrapper of a function.
func Intercept(handle func(*http.Request, http.RoundTripper) (*http.Response, error)) transport.WrapperFunc {
	return func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) { return handle(request, next) })
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }
