package process_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/test/internal/process"
)

func TestRunKeepsOutputAndExitStatus(t *testing.T) {
	p := process.Run(t, "sh", "-c", `echo "$0"; echo err >&2; exit 3`, "a $word")

	assert.Equal(t, 3, p.Wait(t, time.Minute))
	assert.Equal(t, "a $word\n", p.Stdout())
	assert.Equal(t, "err\n", p.Stderr())
}

func TestATetheredProgramDiesWithAKilledParent(t *testing.T) {
	tethered := filepath.Join(t.TempDir(), "sh")
	require.NoError(t, process.Tether(tethered, "/bin/sh"))
	// The program holds the pipe open for as long as it lives.
	output, input, err := os.Pipe()
	require.NoError(t, err)
	require.NoError(t, output.SetReadDeadline(time.Now().Add(30*time.Second)))
	parent := exec.Command("sh", "-c", `"$0" -c 'echo; exec sleep 60' & wait`, tethered)
	parent.Stdout = input
	require.NoError(t, parent.Start())
	require.NoError(t, input.Close())
	_, err = output.Read(make([]byte, 1))
	require.NoError(t, err)

	require.NoError(t, parent.Process.Kill())
	require.Error(t, parent.Wait())

	_, err = io.ReadAll(output)
	require.NoError(t, err, "the program still runs")
	require.NoError(t, output.Close())
}
