package stories

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// docs/contributing/architecture.md follows this story call by call.
func TestOnePreemptionCallByCall(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		var trace []string
		note := func(call string) { w.locked(func() { trace = append(trace, call) }) }
		w.opts.Hooks.Issue = func(context.Context, podsteward.Incident) { note("Issue") }
		w.opts.Hooks.Evidence = func(context.Context, podsteward.Incident) error { note("Evidence"); return nil }
		w.script = always(podtest.Script{Fate: podtest.Runs, StopAfter: 3500 * time.Millisecond, StopCode: 143})
		w.start()
		w.after(time.Minute)
		w.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
			if call := r.Verb + " " + r.Resource; call != "get configmaps" { // each step begins with one
				note(call)
			}
			return next()
		})
		w.client.SetLag(100 * time.Millisecond)
		w.play(1, podtest.Script{Fate: podtest.Preempted, StopAfter: 1500 * time.Millisecond, StopCode: 143})

		assert.Equal(t, lifecycle.Running, w.after(time.Minute).State)
		const list, write = "list pods", "patch configmaps"
		assert.Equal(t, []string{
			"list events", "Issue", list, "Evidence", list, write, // the decision
			list, "delete pods", write, write, // the teardown, and what it waits for
			write, "create pods", "create pods", write, write, // the next attempt
		}, trace)
	})
}
