package e2e_test

import (
	"net"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/test/internal/process"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

func TestBadInputNamesItsCauseAndWritesNothing(t *testing.T) {
	t.Parallel()
	missing := filepath.Join(t.TempDir(), "no-such-file")
	for name, test := range map[string]struct {
		args  []string
		cause string
	}{
		"job is no label value":   {[]string{"-job", "a,b=c"}, "a,b=c"},
		"job is too long":         {[]string{"-job", strings.Repeat("j", 64)}, "63"},
		"empty job":               {[]string{"-job", ""}, "empty"},
		"empty project":           {[]string{"-project", ""}, "empty"},
		"empty namespace":         {[]string{"-namespace", ""}, "empty"},
		"no members":              {[]string{"-pods", "0"}, "-pods"},
		"too many members":        {[]string{"-pods", "100001"}, "100001"},
		"negative retries":        {[]string{"-retries", "-1"}, "-retries"},
		"negative force delay":    {[]string{"-force-after", "-1s"}, "force-after"},
		"abort and resubmit":      {[]string{"-abort", "-resubmit"}, "-resubmit"},
		"template is no Pod":      {[]string{"-f", writeFile(t, "apiVersion: apps/v1\nkind: Deployment\n")}, "Deployment"},
		"template is no YAML":     {[]string{"-f", writeFile(t, "kind: [Pod")}, "yaml"},
		"template is missing":     {[]string{"-f", missing}, "no-such-file"},
		"kubeconfig is missing":   {[]string{"-kubeconfig", missing}, "no-such-file"},
		"abort an unknown job":    {[]string{"-abort"}, "vision/train"},
		"resubmit an unknown job": {[]string{"-resubmit"}, "vision/train"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)

			r := s.jobrunner(test.args...).exits(exitError)

			// The usage text, if any, comes later and names every flag.
			complaint, _, _ := strings.Cut(r.Stderr(), "Usage")
			assert.Contains(t, complaint, test.cause)
			assert.Empty(t, r.Stdout())
			s.assertNothingWasWritten()
		})
	}
}

func TestAMissingNamespaceIsAnError(t *testing.T) {
	t.Parallel()
	newSite(t).jobrunner("-namespace", "absent").exits(exitError).says(`"absent" not found`)
}

// deadAddress returns the near end of a connection: nothing listens there, and
// unlike a port that was closed, no other test can be given it.
func deadAddress(t *testing.T) string {
	server := httptest.NewServer(nil)
	t.Cleanup(server.Close)
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn.LocalAddr().String()
}

func TestAnUnreachableServerIsAnErrorThatNamesIt(t *testing.T) {
	t.Parallel()
	address := deadAddress(t)
	kubeconfig := kubeconfigFor(t, "http://"+address)

	for _, binary := range []string{jobrunnerBinary, triageBinary} {
		p := process.Run(t, binary, "-kubeconfig", kubeconfig)

		assert.Equal(t, exitError, p.Wait(t, patience))
		assert.Contains(t, p.Stderr(), address)
		assert.Contains(t, p.Stderr(), "connection refused")
	}
}

func TestARecordThatCannotBeReadIsNeverOverwritten(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ old, replacement, cause string }{
		"broken JSON":   {`}`, ``, "damaged"},
		"unknown state": {`"Running"`, `"Dancing"`, "Dancing"},
		"newer format":  {`"version":3`, `"version":99`, "version 99"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.play(realcluster.Behavior{})
			r := s.submit("2")
			s.waitUntilStarted(2)
			r.Kill()
			record := s.record()
			require.Contains(t, record.Data[statusKey], test.old)
			record.Data[statusKey] = strings.Replace(record.Data[statusKey], test.old, test.replacement, 1)
			_, err := s.configMapClient().Update(t.Context(), record, metav1.UpdateOptions{})
			require.NoError(t, err)

			s.user = s.cluster.Login(t, "second-"+s.user.Username, "system:masters")
			for _, args := range [][]string{nil, {"-abort"}, {"-resubmit"}} {
				s.jobrunner(args...).exits(exitError).says(test.cause)
			}

			s.assertNothingWasWritten()
			assert.Equal(t, record.Data, s.record().Data)
		})
	}
}

func TestAPodThatTheServerCallsInvalidFailsTheJob(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.editTemplate(func(pod *corev1.Pod) { pod.Spec.Containers[0].Name = "Not_A_Name" })

	s.submit("64").exits(exitFailed).says("Not_A_Name")

	assert.Len(t, s.requests("create", "pods"), 1, "creation starts slowly")
	assert.Zero(t, s.history.podsCreated())
}
