//go:build unix

package main

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/grouping"
)

// runScript launches a script, and returns what was printed.
func runScript(ctx context.Context, t *testing.T, timeout time.Duration, script string) (string, error) {
	path := filepath.Join(t.TempDir(), "my launch; true")
	if err := os.WriteFile(path, []byte(script), 0o700); err != nil {
		return "", err
	}
	var stderr bytes.Buffer
	launch, err := launcher(options{launch: path, kubeconfig: "config", launchTimeout: timeout}, &printer{stderr: &stderr})
	if err == nil {
		err = launch(ctx, grouping.Submission{Job: grouping.Job{Namespace: "n", Project: "p", Name: "j"}, ID: "s"})
	}
	return stderr.String(), err
}

func TestALaunchIsToldItsSubmission(t *testing.T) {
	t.Setenv("KUBECONFIG", "another")
	printed, err := runScript(t.Context(), t, time.Minute,
		"#!/bin/sh\necho $PODSTEWARD_NAMESPACE $PODSTEWARD_PROJECT $PODSTEWARD_JOB $PODSTEWARD_SUBMISSION $KUBECONFIG")
	require.NoError(t, err)
	kubeconfig, err := filepath.Abs("config")
	require.NoError(t, err)
	assert.Equal(t, "  Launch: n p j s "+kubeconfig+"\n", printed)
}

func TestAFailedLaunchSaysWhy(t *testing.T) {
	printed, err := runScript(t.Context(), t, time.Minute, "#!/bin/sh\nseq 100000; printf '\\033[2Jno quota\\n\\n' >&2; exit 7")
	require.ErrorContains(t, err, "exit status 7")
	require.ErrorContains(t, err, "no quota")
	assert.Contains(t, printed, "100000")
	assert.NotContains(t, printed, "\033")
	assert.Less(t, len(printed), 4*shownOutput)

	printed, err = runScript(t.Context(), t, time.Minute, "#!/bin/sh\r\ntrue\r\n")
	require.Error(t, err)
	assert.Contains(t, printed, "lines end in LF")
}

func TestALaunchLeavesNoChildBehind(t *testing.T) {
	for name, test := range map[string]struct {
		then    string
		timeout time.Duration
		cancel  bool
		failure string
	}{
		"its context ends": {"wait", time.Hour, true, "context canceled"},
		"it fails":         {"exit 1", time.Hour, false, "exit status 1"},
		"the child stays":  {"exit 0", time.Millisecond, false, ""},
	} {
		t.Run(name, func(t *testing.T) {
			// The child holds a FIFO open for as long as it lives.
			fifo := filepath.Join(t.TempDir(), "fifo")
			require.NoError(t, syscall.Mkfifo(fifo, 0o600))
			t.Setenv("FIFO", fifo)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			returned := make(chan error)
			go func() {
				_, err := runScript(ctx, t, test.timeout, "#!/bin/sh\nexec 3>\"$FIFO\"\n(echo started; sleep 60; echo survived) >&3 &\n"+test.then)
				returned <- err
			}()
			child, err := os.Open(fifo)
			require.NoError(t, err)
			defer func() { _ = child.Close() }()
			if test.cancel {
				_, err = child.Read(make([]byte, 1))
				require.NoError(t, err)
				cancel()
			}

			said, err := io.ReadAll(child)
			require.NoError(t, err)
			assert.NotContains(t, string(said), "survived")
			if err := <-returned; test.failure == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, test.failure)
			}
		})
	}
}
