package operator_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/test/internal/process"
)

func TestAbortEndsWhenTheLeaderIsKilledInTheMiddleOfIt(t *testing.T) {
	access := install(t)
	replicas := []*process.Process{startOperator(t, access), startOperator(t, access)}
	leads := func(replica *process.Process) bool { return strings.Contains(replica.Stderr(), "Starting workers") }
	s := newSession(t)
	s.stubborn.Store(true)
	s.apply("job", "forever", 3)
	s.await("Running")
	leader := slices.IndexFunc(replicas, leads)
	require.NotEqual(t, -1, leader)
	standby := replicas[1-leader]

	s.edit(`{"abort": true}`)
	s.eventually(`Aborting .*0 of 4 pods gone`, "get", "gangjobs", "-o", "wide")
	require.False(t, leads(standby))
	replicas[leader].Kill()

	require.Eventually(t, func() bool { return leads(standby) }, patience, tick)
	assert.Equal(t, "Aborting", s.status("state"), "the pods are still there")
	s.stubborn.Store(false)
	s.await("Aborted")
	assert.Equal(t, "1 1", s.status("run", "attempt"))
	assert.Empty(t, s.remains())
}
