package simulation

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/podsteward/podsteward/podtest"
)

// mishap is what befalls one request.
type mishap string

const (
	delivered   mishap = ""
	crashBefore mishap = "crash before a call"
	crashAfter  mishap = "crash after a call"
	crashDuring mishap = "crash with a write on the wire"
	stallBefore mishap = "stall before a call"
	stallAfter  mishap = "stall after a call"
	throttled   mishap = "429"
	serverError mishap = "500"
	replyLost   mishap = "lost reply"
	landsLate   mishap = "write that lands late"
)

var errTimeout = apierrors.NewTimeoutError("no answer", 0)

func (w *world) drawMishap(r *request) mishap {
	if w.isCalm() {
		return delivered
	}
	s := w.dice.roll("mishap", r.call.process, r.call.job.Namespace, r.call.job.Project, r.Verb, r.Name)
	switch writes := r.writes(); {
	case s.chance(w.Stall):
		return pick(s, stallBefore, stallAfter)
	case s.chance(w.Refuse):
		return pick(s, throttled, serverError)
	case writes && s.chance(3*w.Crash):
		return pick(s, crashBefore, crashAfter, crashDuring)
	case s.chance(w.Crash / 2):
		return crashBefore
	case writes && s.chance(w.LoseReply):
		return replyLost
	case writes && s.chance(w.LandLate):
		return landsLate
	}
	return delivered
}

// transmit is the process's interceptor, and the simulation's scheduler. Virtual
// time moves only while every goroutine waits, so delays that the seed draws to
// the nanosecond put the requests of all processes in one order.
func (p *process) transmit(ctx context.Context, api podtest.Request, next func() error) error {
	from, ok := ctx.Value(originKey{}).(origin)
	if !ok {
		return next() // the informer's
	}
	r := &request{Request: api, call: from.call}
	s := p.dice.roll("delay", p.name, r.call.job.Namespace, r.call.job.Project, r.Verb, r.Name)
	delay := func(long bool) time.Duration {
		if long {
			return s.between(200*time.Millisecond, 2*assumeTTL)
		}
		return s.between(200*time.Microsecond, 20*time.Millisecond)
	}
	if !p.sleep(ctx, time.Microsecond+time.Duration(s.IntN(100_000))) {
		return ctx.Err()
	}
	m := p.mishap(r)
	if m != delivered {
		p.record(fault{r.call.job, string(m), r.String()})
	}
	if m == crashBefore {
		p.crash(s.between(100*time.Millisecond, 30*time.Second))
		return context.Canceled
	}
	r.unanswered = m == crashAfter || m == crashDuring || m == replyLost || m == landsLate || m == serverError
	p.record(sent{r})

	var err error
	switch m {
	case throttled:
		err = apierrors.NewTooManyRequests("slow down", 1)
	case serverError:
		err = apierrors.NewInternalError(errors.New("etcd has no leader"))
	case landsLate, crashDuring:
		p.after(delay(true), func() { _ = p.serve(r, next) })
		err = errTimeout
	default:
		if !p.pause(ctx, delay(m == stallBefore)) {
			return ctx.Err()
		}
		if err = p.serve(r, next); r.unanswered {
			err = errTimeout
		}
	}
	if m == crashAfter || m == crashDuring {
		p.crash(s.between(100*time.Millisecond, 30*time.Second))
	}
	if !p.pause(ctx, delay(m == stallAfter)) {
		return ctx.Err()
	}
	return err
}

// pause is a sleep that counts as a fault under way.
func (w *world) pause(ctx context.Context, d time.Duration) bool {
	if d > time.Second {
		w.locked(func() { w.pending++ })
		defer w.locked(func() { w.pending-- })
	}
	return w.sleep(ctx, d)
}

func (w *world) serve(r *request, next func() error) error {
	w.wire.Lock()
	defer w.wire.Unlock()
	w.locked(func() { w.serving = r })
	err := next()
	w.locked(func() {
		w.serving = nil
		w.recordLocked(served{r, err})
	})
	return err
}

// disturbController plays one fault on a replica or its informer.
func (w *world) disturbController(s stream) {
	p := w.anyProcess(s)
	if p == nil {
		return
	}
	lasts := s.between(time.Second, 3*assumeTTL)
	note := func(kind string) {
		w.record(fault{kind: kind, detail: fmt.Sprint(p.name, " for ", lasts.Round(time.Millisecond))})
	}
	switch s.IntN(5) {
	case 0:
		p.crash(lasts / 4)
	case 1:
		note("informer lag")
		p.client.SetLag(lasts / 2)
		w.after(lasts, func() { p.client.SetLag(usualLag) })
	case 2:
		note("silent watch, then closed")
		p.client.DropWatches(podtest.Silenced)
		w.after(lasts, func() { p.dropWatch(podtest.Closed) })
	default:
		note("silent watch, then 410")
		p.client.DropWatches(podtest.Silenced)
		w.after(lasts, func() { p.dropWatch(podtest.Expired) })
	}
}

// anyProcess returns nil if the replica that it picks is down.
func (w *world) anyProcess(s stream) *process {
	return read(w, func() *process { return pick(s, w.processes...) })
}
