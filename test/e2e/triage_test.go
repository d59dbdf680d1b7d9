package e2e_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/test/internal/process"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

// report is triage's JSON output.
type report struct {
	Jobs []jobReport `json:"jobs"`
	Pods []podReport `json:"pods"`
}

type jobReport struct {
	Namespace  string `json:"namespace"`
	Project    string `json:"project"`
	Job        string `json:"job"`
	Submission string `json:"submission"`
	Action     string `json:"action"`
	Cause      string `json:"cause"`
}

type podReport struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Action    string `json:"action"`
	Blame     string `json:"blame"`
	Kind      string `json:"kind"`
	Message   string `json:"message"`
}

func (s *site) output(binary string, args ...string) string {
	s.t.Helper()
	p := process.Run(s.t, binary, args...)
	require.Zero(s.t, p.Wait(s.t, patience))
	return p.Stdout()
}

func (s *site) triageText(args ...string) string {
	s.t.Helper()
	return s.output(triageBinary, append([]string{"-kubeconfig", s.user.Kubeconfig, "-n", s.namespace}, args...)...)
}

func (s *site) triage(args ...string) (r report) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal([]byte(s.triageText(append(args, "-o", "json")...)), &r))
	return r
}

// explains checks that triage gives cause as the root cause of the site's job,
// with that kind and action, and returns what it says of the pod.
func (s *site) explains(cause *corev1.Pod, kind, action string, args ...string) podReport {
	s.t.Helper()
	r := s.triage(args...)
	assert.Equal(s.t, []jobReport{{
		Namespace: s.namespace, Project: s.project, Job: s.job,
		Submission: cause.Labels[submissionLabel], Action: action, Cause: cause.Name,
	}}, r.Jobs)
	i := slices.IndexFunc(r.Pods, func(pod podReport) bool { return pod.Name == cause.Name })
	require.NotEqual(s.t, -1, i, "triage does not list %s", cause.Name)
	assert.Equal(s.t, kind, r.Pods[i].Kind)
	assert.Equal(s.t, action, r.Pods[i].Action)
	assert.Contains(s.t, s.triageText(args...), cause.Name)
	return r.Pods[i]
}

func TestTriageOnlyReadsAndSaysTheSameOfWhatKubectlSaves(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.play(realcluster.Behavior{Exit: func(*corev1.Pod) (int32, bool) { return 42, true }})
	s.submit("1").exits(exitFailed)
	s.user = s.cluster.Login(t, "reader-of-"+s.namespace, "system:masters")

	pod := s.explains(s.pods()[0], "Failed", "fail")
	assert.Equal(t, "user", pod.Blame)
	assert.Contains(t, pod.Message, "42")
	s.assertNothingWasWritten()

	kubectl, err := realcluster.Binary("kubectl")
	require.NoError(t, err)
	for _, format := range []string{"json", "yaml"} {
		saved := s.output(kubectl, "--kubeconfig", s.cluster.Kubeconfig, "--cache-dir", t.TempDir(), "-n", s.namespace, "get", "pods,events", "-o", format)
		assert.JSONEq(t, s.triageText("-o", "json"), s.output(triageBinary, "-f", writeFile(t, saved), "-o", "json"))
	}
}
