// Package ledger answers what has been recorded of a job. A step changes the status only by the
// operations here, and [Check] states what no series of them may do. It is pure.
package ledger

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/podsteward/podsteward/lifecycle"
)

// Op is one change to the status.
type Op interface{ apply(*edit) }

// Apply returns the status after ops, all or none. id is fresh, for an operation that opens a submission.
func Apply(status lifecycle.Status, now time.Time, id string, ops ...Op) (lifecycle.Status, error) {
	e := edit{Status: status, now: now, id: cmp.Or(id, "unused")}
	for i := 0; i < len(ops) && e.err == nil; i++ {
		ops[i].apply(&e)
	}
	if e.storeSlots(); e.err != nil {
		return status, e.err
	}
	return e.Status, nil
}

// Names returns the kinds of operation among ops, for a log.
func Names(ops []Op) (names []string) {
	for _, op := range ops {
		names = append(names, reflect.TypeOf(op).Name())
	}
	return slices.Compact(names)
}

// edit is a status while operations change it.
type edit struct {
	lifecycle.Status
	now time.Time
	id  string
	err error
	// decoded stands in for the members' part of the status, so that many operations share one parse.
	decoded *slots
}

// transition applies one of the guard's own events, which refuses a step backward.
func (e *edit) transition(event lifecycle.Event) {
	if e.storeSlots(); e.err == nil {
		e.Status, e.err = lifecycle.Transition(e.Status, event, e.now, e.id)
	}
}
