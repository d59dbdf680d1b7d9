package ledger_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/internal/core/ledger"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/lifecycle/jobstatus"
)

var (
	now       = time.Unix(1_800_000_000, 0)
	open      = ledger.Open{Members: 4, Revision: 1}
	preempted = jobstatus.Failure{Time: now, Kind: "Disrupted", Member: 1, Pod: "p"}
	oneRetry  = lifecycle.Retries{Infrastructure: 1}
)

// after applies each operation in a write of its own, which must pass the check.
func after(t *testing.T, status lifecycle.Status, at time.Time, ops ...ledger.Op) lifecycle.Status {
	t.Helper()
	for _, op := range ops {
		next, err := ledger.Apply(status, at, fmt.Sprint("s", status.Attempt+1), op)
		require.NoError(t, err, "%#v", op)
		require.NoError(t, ledger.Check(status, next), "%#v", op)
		status = next
	}
	return status
}

func running(t *testing.T, ops ...ledger.Op) lifecycle.Status {
	t.Helper()
	all := []int{0, 1, 2, 3}
	return after(t, lifecycle.Status{}, now, append([]ledger.Op{open, ledger.Progress{Created: all, Lifted: all, Finished: []int{3}}, ledger.Start{}}, ops...)...)
}

func TestARestartAndAReplacementDifferInWhichSlotsAndWhoPays(t *testing.T) {
	recycle := ledger.Recycle{Charge: oneRetry, Failure: preempted, NotBefore: now.Add(time.Second)}
	restarted := running(t, recycle, open)
	assert.Equal(t, oneRetry, restarted.Retries)
	assert.Empty(t, restarted.Created+restarted.Finished+restarted.GateLifted)
	assert.Equal(t, jobstatus.Totals{Failures: 1, Restarts: 1, Retries: oneRetry}, restarted.Totals)

	recycle.Slots = []int{1}
	replaced := running(t, recycle)
	assert.Zero(t, replaced.Retries)
	assert.Equal(t, "Running 0,2-3 0,2-3 3 1/0/1/Disrupted@1800000001=1",
		fmt.Sprint(replaced.State, " ", replaced.Created, " ", replaced.GateLifted, " ", replaced.Finished, " ", replaced.Replacements))
	assert.Equal(t, jobstatus.Totals{Failures: 1, Retries: oneRetry}, replaced.Totals)
	assert.Equal(t, restarted.RecentFailures, replaced.RecentFailures)
	assert.Equal(t, "1/0/1/Disrupted=1", after(t, replaced, now, ledger.Progress{Created: []int{1}}).Replacements)
}

func TestAKindThatARuleChoseCannotDamageTheStatus(t *testing.T) {
	failure := preempted
	failure.Kind = "a=1;b/2@3 é" + strings.Repeat("x", 100)
	status := running(t, ledger.Recycle{Slots: []int{1}, Failure: failure})
	assert.Len(t, status.RecentFailures.All(), 1)
}

func TestOperationsApplyAllOrNone(t *testing.T) {
	status := running(t)
	next, err := ledger.Apply(status, now, "", ledger.Succeed{}, ledger.Abort{})
	require.ErrorIs(t, err, lifecycle.ErrBackward)
	assert.Equal(t, status, next)

	large := after(t, lifecycle.Status{}, now, ledger.Open{Members: 1000})
	var ops []ledger.Op
	for member := range 1000 {
		ops = append(ops, ledger.Recycle{Slots: []int{member}, NotBefore: now.Add(time.Duration(member) * time.Second)})
	}
	next, err = ledger.Apply(large, now, "", ops...)
	require.ErrorIs(t, err, ledger.ErrNoRoom)
	assert.Equal(t, large, next)
}

func TestTheDeadlinesClockStandsStillDuringASuspension(t *testing.T) {
	status := running(t, ledger.TimeRun{HasDeadline: true})
	status = after(t, status, now.Add(time.Minute), ledger.Recycle{}, ledger.TimeRun{Suspended: true})
	status = after(t, status, now.Add(time.Hour), ledger.TimeRun{Suspended: true})
	resumed := now.Add(2 * time.Hour)
	status = after(t, status, resumed, ledger.TimeRun{})
	assert.Equal(t, time.Minute, resumed.Sub(status.DeadlineStart.Time))
	assert.Zero(t, status.SuspendedAt)

	withoutDeadline := running(t, ledger.Recycle{})
	assert.Equal(t, resumed, after(t, withoutDeadline, resumed, ledger.TimeRun{HasDeadline: true}).DeadlineStart.Time)
}

func TestCheckRefusesEachBreachOfAnInvariant(t *testing.T) {
	type status = lifecycle.Status
	replaced := running(t, ledger.Recycle{Slots: []int{1}, Charge: oneRetry}, ledger.Launch{Token: "a", Deadline: now})
	restarting, succeeding := running(t, ledger.Recycle{Charge: oneRetry}), running(t, ledger.Succeed{})
	for want, c := range map[string]struct {
		from status
		edit func(*status)
	}{
		"damaged":                   {replaced, func(s *status) { s.Created = "4" }},
		"the incarnation changes":   {replaced, func(s *status) { s.Incarnation = "other" }},
		"the revision falls":        {replaced, func(s *status) { s.Revision = 0 }},
		"opens from Running":        {replaced, func(s *status) { s.Attempt++ }},
		"Succeeding becomes Failed": {succeeding, func(s *status) { s.State = lifecycle.Failed }},
		"retries are given back":    {restarting, func(s *status) { s.Retries = lifecycle.Retries{} }},
		"changes its size":          {replaced, func(s *status) { s.Members++ }},
		"Restarting goes back":      {restarting, func(s *status) { s.State = lifecycle.Running }},
		"Running goes back":         {replaced, func(s *status) { s.State = lifecycle.Pending }},
		"launched again":            {replaced, func(s *status) { s.LaunchToken = "b" }},
		"member 1 goes from":        {replaced, func(s *status) { s.Replacements = "" }},
		"the last epoch is 1":       {replaced, func(s *status) { s.Replacements = "2/0/1=1" }},
		"member 3 is recycled":      {replaced, func(s *status) { s.Replacements += ";1/0/0=3" }},
		"member 3 goes back to":     {replaced, func(s *status) { s.Finished = "" }},
		"member 0 goes back":        {replaced, func(s *status) { s.GateLifted = "2-3" }},
	} {
		to := c.from
		c.edit(&to)
		require.ErrorContains(t, ledger.Check(c.from, to), want)
	}
}
