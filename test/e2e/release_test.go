package e2e_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/test/internal/process"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

// firstRelease is the last commit that knows only version 1 of the status.
const firstRelease = "e3ea3dac651f229113a20f656ead57727920efd7"

func buildReleasedJobrunner(t *testing.T) string {
	dir := t.TempDir()
	archive, binary := filepath.Join(dir, "source.tar"), filepath.Join(dir, "released")
	for _, command := range [][]string{
		{"git", "-C", process.Checkout(), "archive", "--output", archive, firstRelease},
		{"tar", "-xf", archive},
		{"go", "build", "-buildvcs=false", "-o", binary, "./examples/jobrunner"},
	} {
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.Dir = dir
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "this test needs a full clone: %q: %s", command, output)
	}
	return binary
}

func TestThisJobrunnerAndTheFirstRelease(t *testing.T) {
	t.Parallel()
	released := buildReleasedJobrunner(t)

	for name, binaries := range map[string][2]string{"rollback": {jobrunnerBinary, released}, "upgrade": {released, jobrunnerBinary}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testHandOver(t, binaries[0], binaries[1])
		})
	}
	t.Run("side by side", func(t *testing.T) {
		t.Parallel()
		s := newSite(t)
		s.play(realcluster.Behavior{Exit: realcluster.Succeed})

		one, other := s.submit("16"), s.start(released, "-f", s.template, "-pods", "16")

		assert.Equal(t, one.exits(exitSucceeded).lastLine(), other.exits(exitSucceeded).lastLine())
		assert.Equal(t, 16, s.history.podsCreated())
	})
	t.Run("version 2 is refused and left alone", func(t *testing.T) {
		t.Parallel()
		s := newSite(t)
		s.play(realcluster.Behavior{})
		r := s.submit("2", "-track")
		s.waitUntilStarted(2)
		r.Kill()

		s.user = s.cluster.Login(t, "second-"+s.user.Username, "system:masters")
		s.start(released, "-abort").exits(exitError).says("version 2")

		s.assertNothingWasWritten()
	})
}

// testHandOver passes a job between two builds while it runs, while it restarts, and once it has ended.
func testHandOver(t *testing.T, first, second string) {
	s := newSite(t)
	s.user = s.cluster.User(t, s.namespace, documentedRights(t)...)
	s.play(realcluster.Behavior{Exit: s.exitFromAttempt(2)})
	r := s.start(first, "-f", s.template, "-pods", "3")
	pods := s.waitUntilStarted(3)
	r.Kill()

	r = s.start(second)
	r.shows(lifecycle.Running)
	assert.Equal(t, pods, s.pods())
	s.preempt(pods[0])
	r.shows(lifecycle.Restarting)
	r.Kill()

	s.start(first).exits(exitSucceeded)
	s.assertOneRetry(pods[0], "Disrupted")
	s.start(second, "-resubmit").exits(exitSucceeded)

	assert.Equal(t, 9, s.history.podsCreated())
	for _, c := range s.history.upToNow() {
		if status := statusOf(c.object); status.State != "" {
			assert.EqualValues(t, 1, status.Version)
		}
	}
}
