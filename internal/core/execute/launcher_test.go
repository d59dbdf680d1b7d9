package execute

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/podsteward/podsteward/grouping"
)

func TestAJobThatHasStoppedAskingForALaunchSlotDelaysNoOther(t *testing.T) {
	var woken []string
	clock := clocktesting.NewFakePassiveClock(time.Now())
	l := &launcher{limit: 1, clock: clock, enqueue: func(job grouping.Job) { woken = append(woken, job.Name) }}
	require.True(t, l.reserve(grouping.Job{Name: "running"}))
	require.False(t, l.reserve(grouping.Job{Name: "deleted"}))
	require.False(t, l.reserve(grouping.Job{Name: "waiting"}))
	clock.SetTime(clock.Now().Add(time.Hour))
	require.False(t, l.reserve(grouping.Job{Name: "waiting"}))
	l.free()
	assert.Equal(t, []string{"waiting"}, woken)
}
