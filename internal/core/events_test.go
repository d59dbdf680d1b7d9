package core_test

import (
	"testing"
	"time"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/lifecycle"
)

var (
	readsEvents = members.Options{HasEvents: true}
	probedExit  = pods(pod(0, probed, succeeded), pod(1))

	exitEventsRead = onEach(members.ToFetchExitEvents, func(table *members.Table, row *members.Row) {
		table.EditHooks(row, func(log *members.HookLog) { log.EventsAt, log.ExitEventsRead = now, true })
	})
)

func TestEvents(t *testing.T) {
	check(t, []row{
		{
			name:   "are not fetched for healthy pods",
			status: running, options: readsEvents, pods: healthy,
			want: "nothing",
		},
		{
			name:   "are fetched before a decision",
			status: running, options: readsEvents, pods: pods(pod(0, badImage), pod(1)),
			want: "fetch events 0",
		},
		{
			name:   "hold no decision back while fetching is paused",
			status: running, options: readsEvents, pods: pods(pod(0, badImage), pod(1)), notes: members.Notes{EventsAfter: now.Add(time.Minute)},
			want: "list",
		},
	})
}

func TestAnExitThatAProbeMayHaveCaused(t *testing.T) {
	check(t, []row{
		{
			name:   "waits for its events",
			status: running, options: readsEvents, pods: probedExit,
			want: "fetch events 0",
		},
		{
			name:   "is believed after them",
			status: running, options: readsEvents, pods: probedExit, then: exitEventsRead,
			want: "write Finished=0",
		},
		{
			name:    "is asked about again after a failure",
			status:  lifecycle.Status{State: lifecycle.Running, Created: "0-1", Blocked: "Waiting for the events that tell an exit 0 from a kill: down"},
			options: readsEvents, pods: probedExit, notes: members.Notes{EventsFailure: members.Failure{Message: "down", Since: ago(time.Minute), At: now}},
			want: "wake in 15s",
		},
		{
			name:   "is believed without them in the end",
			status: running, options: readsEvents, pods: probedExit, seenFor: time.Hour,
			want: "write Finished=0",
		},
		{
			name:   "is believed at once with no hook",
			status: running, pods: probedExit,
			want: "write Finished=0",
		},
	})
}
