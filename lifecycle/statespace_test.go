package lifecycle_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/lifecycle"
)

// The bound of the search. Events are drawn for every submission and run within
// it, so each status also meets all stale and premature ones.
const (
	maxAttempts = 3
	maxRuns     = 2
)

// order restates the state diagram independently of the code under test.
var order = map[lifecycle.State]int{
	lifecycle.Suspended: 1, lifecycle.Pending: 2, lifecycle.Running: 3,
	lifecycle.Succeeding: 4, lifecycle.Failing: 4, lifecycle.Restarting: 4, lifecycle.Aborting: 5,
	lifecycle.Succeeded: 6, lifecycle.Failed: 6, lifecycle.Aborted: 6,
}

type namedEvent struct {
	lifecycle.Event
	submission string
	run        int32
}

func allEvents() []namedEvent {
	var events []namedEvent
	opens := func(from lifecycle.State, id string) {
		for _, revision := range []int64{1, 2} {
			for _, suspend := range []bool{false, true} {
				events = append(events, namedEvent{submission: id, Event: lifecycle.Open{
					From: from, Submission: id, Members: 1, Revision: revision, Suspend: suspend,
				}})
			}
		}
	}
	opens("", "")
	for attempt := 1; attempt <= maxAttempts; attempt++ {
		id := fmt.Sprint("s", attempt)
		opens(lifecycle.Suspended, id)
		opens(lifecycle.Restarting, id)
		own := story{
			lifecycle.Progress{Submission: id, Created: []int{0}},
			lifecycle.Progress{Submission: id, Finished: []int{0}},
			lifecycle.Progress{Submission: id, CreateRefused: true},
			lifecycle.Block{Submission: id, State: lifecycle.Aborting, Message: "blocked"},
			lifecycle.Restart{Submission: id, Revision: 2},
			lifecycle.Restart{Submission: id, Charge: lifecycle.Retries{Infrastructure: 1}, Cause: lifecycle.Cause{Pod: "p"}},
		}
		for state := range order {
			if state != lifecycle.Aborting && state != lifecycle.Restarting {
				own = append(own, lifecycle.Report{Submission: id, State: state})
			}
		}
		for _, event := range own {
			events = append(events, namedEvent{Event: event, submission: id})
		}
	}
	for n := int32(1); n <= maxRuns; n++ {
		run := lifecycle.RunRef{Number: n}
		events = append(events, namedEvent{Event: lifecycle.Abort{Run: run}, run: n}, namedEvent{Event: lifecycle.Resubmit{Run: run}, run: n})
	}
	return events
}

// broken returns the rule that a step from one status to another breaks, if any.
func broken(from, to lifecycle.Status, event namedEvent) string {
	_, isResubmit := event.Event.(lifecycle.Resubmit)
	sameRun, sameAttempt := from.Run == to.Run, from.Attempt == to.Attempt
	spent := func(s lifecycle.Status) int32 { return s.Retries.User + s.Retries.Infrastructure }
	switch {
	case from.State == "":
		return ""
	case event.submission != "" && event.submission != from.Submission, event.run != 0 && event.run != from.Run:
		return "only the current submission and run can be changed"
	case to.Incarnation != from.Incarnation, to.Revision < from.Revision:
		return "the incarnation stays and the revision counts up"
	case !sameRun && (!isResubmit || to.Run != from.Run+1 || to.State != lifecycle.Restarting || !sameAttempt):
		return "only a resubmit starts a run, and through a teardown"
	case !sameRun && from.State.Outcome() != "" && !from.State.Terminal():
		return "a decided run gets to end"
	case sameRun && from.State.Outcome() != "" && to.State.Outcome() != from.State.Outcome():
		return "a run's outcome never changes"
	case to.State == lifecycle.Aborted && from.State.Outcome() != lifecycle.Aborted:
		return "Aborting comes before Aborted"
	case sameRun && from.State == lifecycle.Restarting && sameAttempt && to.State != from.State && to.State != lifecycle.Aborting:
		return "only an abort overrides a restart"
	case sameAttempt != (from.Submission == to.Submission):
		return "each attempt has its own submission"
	case !sameAttempt && (from.State != lifecycle.Restarting || to.Attempt != from.Attempt+1 || order[to.State] > 2 || to.Created != ""):
		return "an attempt opens empty, from Restarting"
	case sameRun && sameAttempt && to.State != from.State && order[to.State] <= order[from.State]:
		return "state only moves forward"
	case sameAttempt && (to.Created.Len() < from.Created.Len() || to.Finished.Len() < from.Finished.Len()), to.Finished.Len() > to.Created.Len():
		return "members are never forgotten"
	case sameRun && spent(to) != spent(from) && (spent(to) != spent(from)+1 || order[from.State] > 3 || to.State != lifecycle.Restarting):
		return "a retry is charged once, on entering Restarting"
	}
	return ""
}

func TestEveryReachableStepKeepsTheRules(t *testing.T) {
	events := allEvents()
	seen := map[lifecycle.Status]bool{{}: true}
	states := map[lifecycle.State]bool{}
	for queue := []lifecycle.Status{{}}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		for _, event := range events {
			to, err := next(from, event.Event)
			if refusal := (*lifecycle.RefusedError)(nil); err != nil && (!errors.As(err, &refusal) || to != from) {
				t.Fatalf("%#v on %+v: not a clean refusal: %v", event.Event, from, err)
			}
			if to == from {
				continue
			}
			if rule := broken(from, to, event); rule != "" {
				t.Fatalf("%s:\n%#v\nfrom %+v\nto   %+v", rule, event.Event, from, to)
			}
			if again, _ := next(to, event.Event); again != to {
				t.Fatalf("repeating %#v changed\n%+v to\n%+v", event.Event, to, again)
			}
			if !seen[to] && to.Attempt <= maxAttempts && to.Run <= maxRuns {
				seen[to], states[to.State] = true, true
				queue = append(queue, to)
			}
		}
	}
	for status := range seen {
		stored, err := json.Marshal(status)
		require.NoError(t, err)
		var read lifecycle.Status
		require.NoError(t, json.Unmarshal(stored, &read))
		require.Equal(t, status, read)
	}
	assert.Len(t, states, len(order), "every state is reachable")
	t.Logf("%d statuses, %d events each", len(seen), len(events))
}
