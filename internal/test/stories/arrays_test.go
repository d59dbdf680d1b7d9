package stories

import (
	"context"
	"encoding/json"
	"flag"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

var tasks = flag.Int("tasks", 2_000, "the size of the array whose cost is counted; a tenth of it runs at once")

func TestAnArrayCostsAtMostThreeCallsATask(t *testing.T) {
	withGroups(t, groups{{Name: "a", Size: *tasks, Slice: 1, Parallelism: *tasks / 10}}, nil, func(t *testing.T, w *groupsWorld) {
		dice, pods, longest := rand.New(rand.NewPCG(1, 2)), 0, 0
		w.scriptOf = func(pod *corev1.Pod) (script podtest.Script) {
			// As many end in a second whatever the size: about six.
			script.After = time.Duration((0.5 + dice.Float64()) * float64(*tasks) * float64(15*time.Millisecond))
			if index, _ := strconv.Atoi(pod.Labels["podsteward.dev/member"]); index%7 == 0 && !strings.Contains(pod.Name, "-r") {
				script.Fate, script.StopAfter, script.StopCode = podtest.Preempted, time.Second, 143
			}
			return script
		}
		w.spec.RestartKey, w.spec.Pod = "1", func(context.Context, podsteward.Member) (*corev1.Pod, error) {
			w.locked(func() { pods++ })
			return template, nil
		}
		w.useCachedConfigMap()
		w.start()
		for status := w.after(0); status.State != lifecycle.Succeeded; status = w.after(10 * time.Second) {
			require.Empty(t, status.Reason)
			stored, err := json.Marshal(status)
			require.NoError(t, err)
			longest = max(longest, len(stored))
		}
		w.locked(func() {
			calls := 0
			for _, n := range w.calls {
				calls += n
			}
			t.Logf("%.2f calls a task, and a record of at most %d bytes: %v", float64(calls)/float64(*tasks), longest, w.calls)
			assert.LessOrEqual(t, calls, 3**tasks)
			assert.Equal(t, *tasks+(*tasks+6)/7, pods, "calls of Spec.Pod")
		})
		assert.Less(t, longest, 256<<10)
	})
}

func TestARetryWaitsForRoomInTheStatus(t *testing.T) {
	withGroups(t, groups{{Name: "a", Size: 3000, Slice: 1}}, scripts{"a": fails, "a'": exits}, func(t *testing.T, w *groupsWorld) {
		rules, err := issues.New(issues.Options{Rules: []issues.Rule{{
			Name: "long", Kind: issues.Kind(strings.Repeat("K", 32)), Action: issues.ActionRetry, Source: issues.SourceExit, ExitCodes: []int32{1},
		}}})
		require.NoError(t, err)
		w.spec.Classifier, w.spec.Retry = rules, func(f podsteward.Fault) podsteward.Retry { // no two histories are alike
			return podsteward.Retry{Again: true, After: time.Hour + time.Duration(f.Member.Index%3)*time.Second, Charge: lifecycle.Retries{User: int32(1 + f.Member.Index/3)}}
		}
		w.start()
		status := w.after(50 * time.Minute)
		assert.Contains(t, status.Blocked, "waits for room")
		assert.Greater(t, status.Totals.Failures, int32(2000))
		assert.Less(t, status.Totals.Failures, int32(3000))
		assert.Equal(t, lifecycle.Succeeded, w.after(3*time.Hour).State)
	})
}
