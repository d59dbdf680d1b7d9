//go:build realnode

package node

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/test/internal/process"
)

// The exit statuses of jobrunner.
const (
	exitSucceeded = 0
	exitFailed    = 1
	exitAborted   = 3
)

// jobrunner starts the binary on the job.
func (j *job) jobrunner(args ...string) *process.Process {
	return process.Run(j.t, jobrunnerBinary, append([]string{
		"-kubeconfig", *kubeconfig, "-namespace", j.key.Namespace, "-job", j.key.Name, "-evidence", j.t.TempDir(),
		"-pods", strconv.Itoa(j.settings.Members), "-retries", strconv.Itoa(int(j.settings.Retries)),
	}, args...)...)
}

// manifest returns the path of a file that holds the pod.
func (j *job) manifest(pod *corev1.Pod) string {
	data, err := json.Marshal(pod)
	require.NoError(j.t, err)
	path := filepath.Join(j.t.TempDir(), "pod.json")
	require.NoError(j.t, os.WriteFile(path, data, 0o600))
	return path
}

// triageRow is what triage says of a pod.
type triageRow struct {
	Action issues.Action
	Kind   issues.Kind
	Blame  issues.Blame
}

func (j *job) triage() []triageRow {
	j.t.Helper()
	triage := process.Run(j.t, triageBinary, "-kubeconfig", *kubeconfig, "-n", j.key.Namespace, "-o", "json")
	require.Zero(j.t, triage.Wait(j.t, patience))
	var report struct{ Pods []triageRow }
	require.NoError(j.t, json.Unmarshal([]byte(triage.Stdout()), &report))
	return report.Pods
}
