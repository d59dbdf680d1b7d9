package e2e_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/test/internal/process"
)

// runner is one jobrunner process.
type runner struct {
	*process.Process
	site *site
}

// stateLine is a line of jobrunner's -json output.
type stateLine struct {
	State      lifecycle.State `json:"state"`
	Attempt    int32           `json:"attempt"`
	Submission string          `json:"submission"`
	Reason     string          `json:"reason"`
}

// jobrunner starts the binary on the site's job. A flag in args overrides the site's.
func (s *site) jobrunner(args ...string) runner { return s.start(jobrunnerBinary, args...) }

// start is jobrunner for any build of it.
func (s *site) start(binary string, args ...string) runner {
	return runner{site: s, Process: process.Run(s.t, binary, append([]string{
		"-kubeconfig", s.user.Kubeconfig, "-namespace", s.namespace, "-project", s.project, "-job", s.job,
		"-evidence", s.evidence, "-json",
	}, args...)...)}
}

// submit starts the job with n pods of the site's template.
func (s *site) submit(n string, args ...string) runner {
	return s.jobrunner(append([]string{"-f", s.template, "-pods", n}, args...)...)
}

func (r runner) exits(status int) runner {
	r.site.t.Helper()
	require.Equal(r.site.t, status, r.Wait(r.site.t, patience), "exit status")
	return r
}

// everSays waits for text on standard error, and returns false if the runner exits without it.
func (r runner) everSays(text string) (found bool) {
	r.site.t.Helper()
	waitUntil(r.site.t, "jobrunner says "+text, func() bool {
		exited := r.Exited()
		found = strings.Contains(r.Stderr(), text)
		return found || exited
	})
	return found
}

func (r runner) says(text string) {
	r.site.t.Helper()
	require.True(r.site.t, r.everSays(text), "jobrunner exited without saying %q", text)
}

// shows waits for a state on standard output.
func (r runner) shows(state lifecycle.State) {
	r.site.t.Helper()
	waitUntil(r.site.t, "jobrunner shows "+string(state), func() bool {
		return strings.Contains(r.Stdout(), `"state":"`+string(state)+`"`)
	})
}

func (r runner) lines() (lines []stateLine) {
	for text := range strings.Lines(r.Stdout()) {
		var line stateLine
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.DisallowUnknownFields()
		require.NoError(r.site.t, decoder.Decode(&line), text)
		lines = append(lines, line)
	}
	require.NotEmpty(r.site.t, lines, "jobrunner printed no state")
	return lines
}

func (r runner) lastLine() stateLine {
	lines := r.lines()
	return lines[len(lines)-1]
}

// savedEvidence returns the content of every evidence file.
func (s *site) savedEvidence() string {
	files, err := os.ReadDir(s.evidence)
	require.NoError(s.t, err)
	var all []byte
	for _, file := range files {
		content, err := os.ReadFile(filepath.Join(s.evidence, file.Name()))
		require.NoError(s.t, err)
		all = append(all, content...)
	}
	return string(all)
}
