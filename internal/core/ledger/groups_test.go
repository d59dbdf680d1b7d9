package ledger_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/internal/core/ledger"
	"github.com/podsteward/podsteward/internal/layout"
	"github.com/podsteward/podsteward/internal/memberset"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

// sized returns a group of slices of two, and after it a group of one member that waits.
func sized(size int) layout.Layout {
	return layout.Read(fmt.Sprintf("a=%d/2+;b=1/0", size), int32(size+1))
}

// sliced has four slices: one has succeeded, one has failed, one has restarted, and one has half finished.
func sliced(t *testing.T, ops ...ledger.Op) lifecycle.Status {
	t.Helper()
	return after(t, lifecycle.Status{}, now, append([]ledger.Op{
		ledger.Open{Members: 9, Groups: sized(8)}, ledger.Progress{Created: []int{2, 3, 4, 5, 7}, Finished: []int{0, 1, 6}},
		ledger.FailSlice{Slice: memberset.Span{First: 2, End: 4}}, ledger.Recycle{Slots: []int{4, 5}, Charge: oneRetry, NotBefore: now},
	}, ops...)...)
}

func TestASuspensionKeepsOnlyWholeSlicesAndWhatWasSpent(t *testing.T) {
	resumed := sliced(t, ledger.Recycle{KeepsResults: true}, ledger.Open{Members: 9, Groups: sized(8)})
	assert.Equal(t, jobstatus.GroupStatus{Size: 8, Succeeded: "0-1", Failed: "2-3"}, resumed.Group("a"))
	assert.Equal(t, "0-3 0/0/1=4-5", fmt.Sprint(resumed.Finished, " ", resumed.Replacements))

	restarted := sliced(t, ledger.Recycle{}, ledger.Open{Members: 9, Groups: sized(8)})
	assert.Equal(t, jobstatus.GroupStatus{Size: 8}, restarted.Group("a"))
	assert.Empty(t, restarted.Replacements)
}

func TestAShrinkForgetsResultsAndAGrowthRepeatsNoEpoch(t *testing.T) {
	status := sliced(t, ledger.Resize{Groups: sized(2)}, ledger.Resize{Groups: sized(6)})
	assert.Equal(t, jobstatus.GroupStatus{Size: 6, Succeeded: "0-1"}, status.Group("a"))
	assert.Equal(t, "3/0/0=2-5", status.Replacements)
}

func TestCheckRefusesToReopenWhatHasEndedInAGroup(t *testing.T) {
	from := sliced(t, ledger.StartGroup{Group: 1})
	for want, edit := range map[string]func(*lifecycle.Status){
		"group b goes back":      func(s *lifecycle.Status) { s.Groups = "a=8/2+;b=1/0" },
		"its size or its groups": func(s *lifecycle.Status) { s.Groups = "a=8/4+;b=1/0+" },
		"member 2 goes back":     func(s *lifecycle.Status) { s.Failed = "" },
		"member 0 is recycled":   func(s *lifecycle.Status) { s.Replacements += ";1/0/0=0-1" },
	} {
		to := from
		edit(&to)
		require.ErrorContains(t, ledger.Check(from, to), want)
	}
}
