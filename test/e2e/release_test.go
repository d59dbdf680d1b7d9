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

// releases has the commit that wrote each earlier version of the status, and the flags with which it does.
var releases = map[string]struct {
	commit string
	flags  []string
}{
	"version 1": {commit: "e3ea3da"},
	"version 2": {commit: "e7d7013", flags: []string{"-track"}},
}

func buildReleasedJobrunner(t *testing.T, commit string) string {
	dir := t.TempDir()
	archive, binary := filepath.Join(dir, "source.tar"), filepath.Join(dir, "released")
	for _, command := range [][]string{
		{"git", "-C", process.Checkout(), "archive", "--output", archive, commit},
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

func TestThisJobrunnerAndTheEarlierReleases(t *testing.T) {
	t.Parallel()
	for name, release := range releases {
		released := buildReleasedJobrunner(t, release.commit)
		t.Run(name+" is upgraded", func(t *testing.T) {
			t.Parallel()
			testHandOver(t, released, release.flags)
		})
		t.Run(name+" refuses version 3 and leaves it alone", func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.play(realcluster.Behavior{})
			r := s.submit("2")
			pods := s.waitUntilStarted(2)
			r.Kill()

			s.user = s.cluster.Login(t, "second-"+s.user.Username, "system:masters")
			s.start(released, "-abort").exits(exitError).says("version 3")

			s.assertNothingWasWritten()
			assert.Equal(t, pods, s.pods())
		})
	}
}

// testHandOver takes over a job that an earlier release has started, and retries and resubmits it.
func testHandOver(t *testing.T, released string, flags []string) {
	s := newSite(t)
	s.play(realcluster.Behavior{Exit: s.exitFromAttempt(2)})
	r := s.start(released, append([]string{"-f", s.template, "-pods", "3"}, flags...)...)
	pods := s.waitUntilStarted(3)
	r.Kill()

	r = s.start(jobrunnerBinary, flags...)
	r.shows(lifecycle.Running)
	assert.Equal(t, pods, s.pods())
	s.preempt(pods[0])
	r.exits(exitSucceeded)
	s.assertOneRetry(pods[0], "Disrupted")
	s.start(jobrunnerBinary, "-resubmit").exits(exitSucceeded)
	assert.Equal(t, 9, s.history.podsCreated())
}
