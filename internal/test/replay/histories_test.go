package replay

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/internal/test/recorded"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

// cause is what ends a first attempt. It is zero for a success.
type cause struct {
	kind   issues.Kind
	action issues.Action
	blame  issues.Blame
}

var (
	deleted   = cause{issues.KindDeletedByOthers, issues.ActionRetry, issues.BlameUnknown}
	vanished  = cause{issues.KindVanished, issues.ActionRetry, issues.BlameUnknown}
	disrupted = cause{issues.KindDisrupted, issues.ActionRetry, issues.BlameInfrastructure}
	nodeLost  = cause{issues.KindNodeLost, issues.ActionRetry, issues.BlameInfrastructure}
)

func usersFault(kind issues.Kind) cause { return cause{kind, issues.ActionFail, issues.BlameUser} }

// expectation is the right end for a history. It comes from what the test did to the
// job, and not from what the Steward made of that while the history was recorded.
type expectation struct {
	// cause is that of an aborted job's pods too, for a reader who knows of no abort.
	cause   cause
	outcome lifecycle.State
	retries int32
}

var expectations = map[string]expectation{
	"success":             {outcome: lifecycle.Succeeded},
	"sidecar":             {outcome: lifecycle.Succeeded},
	"kubelet-restart":     {outcome: lifecycle.Succeeded},
	"exited-then-deleted": {outcome: lifecycle.Succeeded},
	"abort":               {deleted, lifecycle.Aborted, 0},
	"grace-period-0":      {deleted, lifecycle.Aborted, 0},
	"deletion":            {deleted, lifecycle.Succeeded, 1},
	"api-eviction":        {disrupted, lifecycle.Succeeded, 1},
	"frozen-node":         {nodeLost, lifecycle.Succeeded, 1},
	"frozen-node-forced":  {nodeLost, lifecycle.Succeeded, 1},
	"deleted-then-exited": {deleted, lifecycle.Failed, 0},
	"kubelet-preemption":  {disrupted, lifecycle.Failed, 0},
	"memory-eviction":     {disrupted, lifecycle.Failed, 0},
	"reboot":              {disrupted, lifecycle.Failed, 0},
	"pull-rate-limit":     {cause{issues.KindImagePullFailed, issues.ActionRetry, issues.BlameInfrastructure}, lifecycle.Failed, 0},
	"missing-image":       {usersFault(issues.KindBadImage), lifecycle.Failed, 0},
	"failure":             {usersFault(issues.KindFailed), lifecycle.Failed, 0},
	"init-failure":        {usersFault(issues.KindFailed), lifecycle.Failed, 0},
	"liveness-probe":      {usersFault(issues.KindFailed), lifecycle.Failed, 0},
	"post-start-hook":     {usersFault(issues.KindFailed), lifecycle.Failed, 0},
	"crash-loop":          {usersFault(issues.KindCrashLoop), lifecycle.Failed, 0},
	"out-of-memory":       {usersFault(issues.KindOutOfMemory), lifecycle.Failed, 0},
	"storage-eviction":    {usersFault(issues.KindStorageExceeded), lifecycle.Failed, 0},
}

// forEachHistory runs a subtest for each history. Each must have an expectation, and each expectation a history.
func forEachHistory(t *testing.T, test func(*testing.T, recorded.History, expectation)) {
	histories, err := recorded.All()
	require.NoError(t, err)
	var names []string
	for _, history := range histories {
		names = append(names, history.Name)
	}
	require.ElementsMatch(t, slices.Collect(maps.Keys(expectations)), names)
	for _, history := range histories {
		t.Run(history.Name, func(t *testing.T) { test(t, history, expectations[history.Name]) })
	}
}

func classifier(t *testing.T, settings recorded.Settings) *issues.Classifier {
	c, err := issues.New(issues.Options{
		Grace:             issues.Grace{MissingImage: settings.Grace, ImagePull: settings.Grace, NodeLost: settings.Grace, Settle: settings.Grace},
		CrashLoopRestarts: settings.CrashLoopRestarts,
	})
	require.NoError(t, err)
	return c
}

// hidden holds the indexes of the steps that the informer misses.
type hidden []int

// hidings returns no step, each unbroken run of the pods' states, and some seeded random sets of them.
func hidings(steps []recorded.Step, random int) []hidden {
	var states hidden
	for i, step := range steps {
		if step.Pod != nil {
			states = append(states, i)
		}
	}
	all := []hidden{nil}
	for from := range states {
		for to := from + 1; to <= len(states); to++ {
			all = append(all, states[from:to])
		}
	}
	dice := rand.New(rand.NewPCG(1, 1))
	for range random {
		all = append(all, slices.DeleteFunc(slices.Clone(states), func(int) bool { return dice.IntN(2) == 0 }))
	}
	return all
}

// story prints the steps for a failure's message.
type story struct {
	steps  []recorded.Step
	hidden hidden
}

func (s story) String() string {
	var text strings.Builder
	for i, step := range s.steps {
		mark := ""
		if slices.Contains(s.hidden, i) {
			mark = "hidden"
		}
		fmt.Fprintf(&text, "\n%6s %s", mark, step)
	}
	return text.String()
}
