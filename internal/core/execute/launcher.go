package execute

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/core/members"
)

// launcher bounds the launches in flight.
type launcher struct {
	limit   int
	enqueue func(grouping.Job)
	clock   clock.PassiveClock

	mu      sync.Mutex
	running int
	// waiting has the jobs that found no slot, the first to ask first.
	waiting []slotWait
	// idle is closed once running falls to zero.
	idle chan struct{}
}

type slotWait struct {
	job     grouping.Job
	askedAt time.Time
}

// slotWaitLasts outlasts the time between the steps of a job that waits. One that stays away for longer was deleted.
const slotWaitLasts = members.MaxRecheck + time.Minute

// reserve takes a slot, or else has the job enqueued when one is free.
func (l *launcher) reserve(job grouping.Job) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	at := slices.IndexFunc(l.waiting, func(w slotWait) bool { return w.job == job })
	switch {
	case l.running < l.limit && at >= 0:
		l.waiting = slices.Delete(l.waiting, at, at+1)
	case l.running >= l.limit:
		if at < 0 {
			at, l.waiting = len(l.waiting), append(l.waiting, slotWait{job: job})
		}
		l.waiting[at].askedAt = l.clock.Now()
		return false
	}
	if l.running++; l.running == 1 {
		l.idle = make(chan struct{})
	}
	return true
}

// free gives a slot back.
func (l *launcher) free() {
	l.mu.Lock()
	if l.running--; l.running == 0 {
		close(l.idle)
	}
	l.mu.Unlock()
	l.wakeWaiting()
}

// withdraw is for a job that found no slot and has stopped asking. One that it was woken for goes to the next.
func (l *launcher) withdraw(job grouping.Job) {
	l.mu.Lock()
	l.waiting = slices.DeleteFunc(l.waiting, func(w slotWait) bool { return w.job == job })
	l.mu.Unlock()
	l.wakeWaiting()
}

// wakeWaiting wakes a job for every free slot.
func (l *launcher) wakeWaiting() {
	l.mu.Lock()
	now := l.clock.Now()
	l.waiting = slices.DeleteFunc(l.waiting, func(w slotWait) bool { return now.Sub(w.askedAt) > slotWaitLasts })
	n := min(len(l.waiting), l.limit-l.running)
	woken := slices.Clone(l.waiting[:n])
	l.waiting = slices.Delete(l.waiting, 0, n)
	l.mu.Unlock()
	for _, w := range woken {
		l.enqueue(w.job)
	}
}

func (l *launcher) wait(ctx context.Context) error {
	l.mu.Lock()
	idle := l.idle
	l.mu.Unlock()
	if idle == nil {
		return nil
	}
	select {
	case <-idle:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
