package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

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
	proxyError  mishap = "404 from a proxy"
	sentTwice   mishap = "write that a gateway sends twice"
)

var (
	errTimeout = apierrors.NewTimeoutError("no answer", 0)
	errProxy   = apierrors.NewGenericServerResponse(http.StatusNotFound, "", schema.GroupResource{}, "", "404 page not found", 0, true)
)

func (w *world) drawMishap(r *request) mishap {
	if w.isCalm() {
		return delivered
	}
	s := w.dice.roll("mishap", r.call.process, r.call.job.Namespace, r.call.job.Project, r.Verb, r.Name)
	switch writes := r.writes(); {
	case s.chance(w.Stall):
		return pick(s, stallBefore, stallAfter)
	case s.chance(w.Refuse):
		return pick(s, throttled, throttled, serverError, serverError, proxyError)
	case writes && s.chance(3*w.Crash):
		return pick(s, crashBefore, crashAfter, crashDuring)
	case s.chance(w.Crash / 2):
		return crashBefore
	case writes && s.chance(w.LoseReply):
		return replyLost
	case writes && s.chance(w.LandLate), r.is("create", "pods") && s.chance(w.LandLate):
		return landsLate
	case writes && !r.isHook() && s.chance(w.SendTwice):
		return sentTwice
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
			r.stall = s.between(200*time.Millisecond, 2*assumeTTL)
			return r.stall
		}
		return s.between(200*time.Microsecond, 20*time.Millisecond)
	}
	p.sleep(ctx, p.Latency+time.Microsecond+time.Duration(s.IntN(100_000)))
	if err := cmp.Or(ctx.Err(), p.alive.Err()); err != nil {
		return err
	}
	if answer := p.obstacleTo(r); answer != nil {
		return p.meetObstacle(ctx, r, answer)
	}
	m := p.mishap(r)
	if m != delivered {
		p.record(fault{r.call.job, string(m), r.String()})
	}
	if m == crashBefore {
		p.crash(s.between(100*time.Millisecond, 30*time.Second))
		return context.Canceled
	}
	r.unanswered = m == crashAfter || m == crashDuring || m == replyLost || m == landsLate || m == serverError || m == proxyError || m == sentTwice
	r.refused = m == throttled
	there, back := delay(m == stallBefore || m == landsLate || m == crashDuring), delay(m == stallAfter)
	p.record(sent{r})

	var err error
	switch m {
	case throttled:
		err = apierrors.NewTooManyRequests("slow down", 1)
	case serverError:
		err = apierrors.NewInternalError(errors.New("etcd has no leader"))
	case proxyError:
		err = errProxy
	case landsLate, crashDuring:
		p.landLate(s, r, there, next)
		err = errTimeout
	default:
		if !p.pause(ctx, there) {
			return ctx.Err()
		}
		if err = p.serve(r, next); m == sentTwice {
			err = p.serve(r, next)
		} else if r.unanswered {
			err = errTimeout
		}
	}
	if m == crashAfter || m == crashDuring {
		p.crash(s.between(100*time.Millisecond, 30*time.Second))
	}
	if !p.pause(ctx, back) {
		return ctx.Err()
	}
	return err
}

// landLate serves a request after a delay. A create may lie in wait instead, for the worst
// moment: just after a pod of its name has gone.
func (w *world) landLate(s stream, r *request, delay time.Duration, next func() error) {
	serve := sync.OnceFunc(func() { _ = w.serve(r, next) })
	if r.is("create", "pods") && s.chance(0.5) {
		delay = 2*assumeTTL - delay/2
		w.locked(func() { w.lurking[r.Name] = serve })
		if s.chance(0.3) {
			w.after(s.between(time.Second, 20*time.Second), func() { w.freeName(r.call.job, r.Name) })
		}
	}
	w.after(delay, serve)
}

func (p *process) meetObstacle(ctx context.Context, r *request, answer error) error {
	r.obstructed = true
	p.record(sent{r})
	switch {
	case errors.Is(answer, errHang):
		p.sleep(ctx, 4*hookTimeout)
		p.letOthersReact() // the caller has woken too
	case errors.Is(answer, errDeaf):
		p.sleep(p.alive, 4*hookTimeout)
	}
	return p.serve(r, func() error { return answer })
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
