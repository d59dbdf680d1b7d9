package operator_test

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/test/internal/process"
)

// dropGangJob removes the GangJob "job" as an impatient user does.
func (s session) dropGangJob() {
	s.t.Helper()
	s.kubectl("patch", "gangjob/job", "--type=merge", "-p", `{"metadata": {"finalizers": null}}`)
	s.kubectl("delete", "gangjob/job")
}

func TestPodsAreReleasedIfTheirGangJobGoesWithoutItsFinalizer(t *testing.T) {
	access := install(t)
	start := func(t *testing.T) *process.Process { return startOperator(t, access, "-leader-elect=false") }
	// Each keeps the operator from putting its finalizer back, and returns what ends that.
	for name, interrupt := range map[string]func(*testing.T, *process.Process) (resume func()){
		"while the operator is down": func(t *testing.T, operator *process.Process) func() {
			operator.Kill()
			return func() { start(t) }
		},
		"while the operator runs": func(t *testing.T, operator *process.Process) func() {
			require.NoError(t, operator.Signal(syscall.SIGSTOP))
			return func() { require.NoError(t, operator.Signal(syscall.SIGCONT)) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			operator := start(t)
			gone, reused, kept := newSession(t), newSession(t), newSession(t)
			gonePods, oldPods, keptPods := gone.runHeld(1), reused.runHeld(0), kept.runHeld(0)
			resume := interrupt(t, operator)

			gone.dropGangJob()
			gone.createLate(gonePods[1], "late", startGate)
			gone.kubectl("delete", "pod", gonePods[1].Name, "--wait=false")
			// Here no pod changes, and the name is taken by another GangJob.
			reused.dropGangJob()
			reused.applyText(manifestWith("job", "forever", 0, `"suspend": true`))
			resume()

			// With no garbage collector, a pod that runs stays.
			gone.awaitHolds(map[string][]string{gonePods[0].Name: nil})
			reused.awaitHolds(map[string][]string{oldPods[0].Name: nil})
			reused.await("Suspended")
			assert.Equal(t, keptPods, kept.pods(), "the pods of a GangJob that is still there are not touched")
		})
	}
}
