// Package meter counts a controller's API requests and holds them to a rate limit,
// on podtest or in front of a real server.
package meter

import (
	"context"
	"maps"
	"sync"

	"k8s.io/client-go/util/flowcontrol"

	"github.com/podsteward/podsteward/podtest"
)

// Call is a kind of request. Verb is as in RBAC, and Resource has no subresource.
type Call struct{ Verb, Resource string }

// Calls counts requests by kind.
type Calls map[Call]int

// Count returns the number of requests whose kind matches.
func (c Calls) Count(matches func(Call) bool) (n int) {
	for call, count := range c {
		if matches(call) {
			n += count
		}
	}
	return n
}

// Total counts every request but writes of Events, which a controller can do without.
func (c Calls) Total() int { return c.Count(func(call Call) bool { return !call.IsEventWrite() }) }

// IsRead reports whether the call is a get, a list or a watch.
func (c Call) IsRead() bool { return c.Verb == "get" || c.Verb == "list" || c.Verb == "watch" }

// IsPodWrite reports whether the call creates, changes or deletes a pod.
func (c Call) IsPodWrite() bool { return !c.IsRead() && c.Resource == "pods" }

// IsStatusWrite reports whether the call writes a Job or a job's ConfigMap.
func (c Call) IsStatusWrite() bool {
	return !c.IsRead() && (c.Resource == "jobs" || c.Resource == "configmaps")
}

// IsEventWrite reports whether the call writes an Event.
func (c Call) IsEventWrite() bool { return !c.IsRead() && c.Resource == "events" }

// Usage is what a Meter has counted.
type Usage struct {
	Calls Calls
	// Bytes are those of the bodies, both ways. Only a Proxy counts them.
	Bytes int
}

// Meter is safe for concurrent use.
type Meter struct {
	limiter flowcontrol.RateLimiter

	mu    sync.Mutex
	usage Usage
}

// New returns a Meter that admits qps requests a second, and a burst of as many.
// Zero means no limit.
func New(qps int) *Meter {
	m := &Meter{limiter: flowcontrol.NewFakeAlwaysRateLimiter(), usage: Usage{Calls: Calls{}}}
	if qps > 0 {
		m.limiter = flowcontrol.NewTokenBucketRateLimiter(float32(qps), qps)
	}
	return m
}

// Intercept is a [podtest.Interceptor].
func (m *Meter) Intercept(ctx context.Context, r podtest.Request, next func() error) error {
	if err := m.admit(ctx, Call{r.Verb, r.Resource}); err != nil {
		return err
	}
	return next()
}

// Usage returns the counts since the last Reset.
func (m *Meter) Usage() Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	return Usage{Calls: maps.Clone(m.usage.Calls), Bytes: m.usage.Bytes}
}

// Reset sets the counts to zero.
func (m *Meter) Reset() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.usage = Usage{Calls: Calls{}}
}

// admit does not limit watches, as in client-go, nor writes of Events, so that a
// controller that writes them is not the slower for it.
func (m *Meter) admit(ctx context.Context, call Call) error {
	if call.Verb != "watch" && !call.IsEventWrite() {
		if err := m.limiter.Wait(ctx); err != nil {
			return err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.usage.Calls[call]++
	return nil
}

func (m *Meter) addBytes(n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.usage.Bytes += n
}
