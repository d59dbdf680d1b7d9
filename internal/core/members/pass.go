package members

import (
	"time"

	"github.com/podsteward/podsteward/internal/timestamp"
)

// Recheck and MaxRecheck bound the wait for something that the informer may not report.
const (
	Recheck    = 30 * time.Second
	MaxRecheck = 15 * time.Minute
)

// RecheckAfter returns how long to wait before looking again, which grows with the wait so far.
func RecheckAfter(waited time.Duration) time.Duration {
	//safeguard:always re-checks that grow rarer
	if waited/2 < Recheck {
		return Recheck
	}
	return min(waited/2, MaxRecheck)
}

// Pass is one pass over a View, and what deciding and planning both can ask for in it.
// Methods that plan something report whether they did, so that a chain of them stops at the first.
type Pass struct {
	*View
	Reads Reads
	// Wake is when the job needs another step.
	Wake time.Time
	// Left says what the plan waits for, once it has nothing to do. Gone says that a teardown is over.
	Left string
	Gone bool
}

// May reports whether work of that kind can still be planned in this step.
func (p *Pass) May(work Work) bool {
	if p.Step.Stopped&work != 0 {
		return false
	}
	if p.Step.OutOfTime {
		p.WakeAt(p.Now)
	}
	return !p.Step.OutOfTime
}

// Pick fills field with a batch of the rows that have one of flags.
func (p *Pass) Pick(field *[]*Row, flags Flags, work Work) bool {
	if p.Count(flags) == 0 || !p.May(work) {
		return false
	}
	*field = p.Table.Next(flags, p.Step.Batch)
	return true
}

// WakeAt asks for another step no later than t. The zero time asks for none.
func (p *Pass) WakeAt(t time.Time) { p.Wake = timestamp.Earliest(p.Wake, t) }

// Reached reports whether t has come, and otherwise asks for a step then.
func (p *Pass) Reached(t time.Time) bool {
	if p.Now.Before(t) {
		p.WakeAt(t)
		return false
	}
	return true
}
