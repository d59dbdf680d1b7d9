package stories

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

func TestRetentionCountsFromEachPodsFinish(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.script = func(_, member int) podtest.Script {
			return podtest.Script{After: 5*time.Hour + time.Duration(member)*30*time.Minute}
		}
		w.start()
		w.after(5*time.Hour + 59*time.Minute)
		assert.Len(t, w.pods(), 2)
		w.after(2 * time.Minute)
		assert.Len(t, w.pods(), 1)
		assert.Equal(t, lifecycle.Succeeded, w.after(30*time.Minute).State)
		assert.Empty(t, w.pods())
	})
}

func TestRetentionCostsNoList(t *testing.T) {
	inWorld(t, 120, func(t *testing.T, w *world) {
		w.script = func(_, member int) podtest.Script { return podtest.Script{After: time.Duration(member) * time.Second} }
		w.start()
		require.Equal(t, lifecycle.Succeeded, w.after(59*time.Minute).State)
		before := w.count("list pods")
		w.after(5 * time.Minute)
		assert.Empty(t, w.pods())
		assert.Equal(t, before, w.count("list pods"))
	})
}

func TestPodsOfAFinishedJobThatGoOneByOneCostNoFurtherList(t *testing.T) {
	const members = 10
	for _, until := range []deletion.Condition{deletion.Gone, deletion.Stopped} {
		inWorld(t, members, func(t *testing.T, w *world) {
			w.opts.Until, w.opts.Retention = until, time.Minute
			w.script = func(int, int) podtest.Script { return succeeds }
			w.start()
			require.Equal(t, lifecycle.Succeeded, w.after(55*time.Second).State)
			for member := range members {
				w.patch(member, `{"metadata":{"finalizers":["example.com/hold"]}}`)
			}
			before := w.count("list pods")
			w.after(10 * time.Second)
			require.Equal(t, members, w.count("delete pods"))
			for member := range members {
				w.patch(member, `{"metadata":{"finalizers":null}}`)
				w.after(time.Second)
			}
			assert.Empty(t, w.pods())
			assert.Equal(t, before, w.count("list pods"), "until %v", until)
		})
	}
}
