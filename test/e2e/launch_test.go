package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

// foreignSubmission is the ID of pods that are there before their job's record.
const foreignSubmission = "theirs"

// script is a file for -launch. It notes each call, and has two functions:
// "member N" creates a pod with the job's labels, and "pod LABELS" one with any.
type script struct {
	t    *testing.T
	path string
}

func (s *site) script(body string) script {
	kubectl, err := realcluster.Binary("kubectl")
	require.NoError(s.t, err)
	path := filepath.Join(s.t.TempDir(), "launch")
	text := fmt.Sprintf(`#!/bin/sh -e
pod() {
  echo '{"apiVersion":"v1","kind":"Pod","metadata":{"generateName":"launched-","labels":{'"$1"'}},
    "spec":{"restartPolicy":"Never","containers":[{"name":"main","image":"busybox:1.37"}]}}' |
    '%s' create --raw "/api/v1/namespaces/$PODSTEWARD_NAMESPACE/pods" -f - >/dev/null
}
member() {
  pod "$(printf '"podsteward.dev/%%s":"%%s",' project "$PODSTEWARD_PROJECT" job "$PODSTEWARD_JOB" \
    submission "$PODSTEWARD_SUBMISSION" member "$1")"'"app":"launched"'
}
echo "$PODSTEWARD_SUBMISSION" >>"$0.calls"
%s
`, kubectl, body)
	// A child forked during the write would hold the script open: "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	require.NoError(s.t, os.WriteFile(path, []byte(text), 0o700))
	return script{s.t, path}
}

func (s script) words(suffix string) []string {
	text, err := os.ReadFile(s.path + suffix)
	if !os.IsNotExist(err) {
		require.NoError(s.t, err)
	}
	return strings.Fields(string(text))
}

// calls returns the submissions that were launched.
func (s script) calls() []string { return s.words(".calls") }

// hang ends a script in a wait for its child.
const hang = `sleep 600 & echo $! >"$0.child"; wait`

func (s script) waitUntilItHangs() {
	waitUntil(s.t, "the launch hangs", func() bool { return len(s.words(".child")) > 0 })
}

func (s script) waitUntilItsChildIsGone() {
	s.waitUntilItHangs()
	pid, err := strconv.Atoi(s.words(".child")[0])
	require.NoError(s.t, err)
	waitUntil(s.t, "the launch's child is gone", func() bool {
		// In a container there may be no init to reap it.
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
	})
}

func (s *site) launch(file script, args ...string) runner {
	return s.jobrunner(append([]string{"-launch", file.path, "-pods", "2"}, args...)...)
}

func TestOnlyTheMembersOfALaunchDecideAndItsOtherPodsGoWithIt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.play(realcluster.Behavior{Exit: func(pod *corev1.Pod) (int32, bool) { return 0, member(pod) < 2 }})
	file := s.script("member 2; member 0; member 1; echo submitted")

	one, other := s.launch(file), s.launch(file)

	last := one.exits(exitSucceeded).lastLine()
	assert.Equal(t, last, other.exits(exitSucceeded).lastLine())
	assert.Equal(t, []string{last.Submission}, file.calls())
	assert.Contains(t, one.Stderr()+other.Stderr(), "submitted")
	assert.Equal(t, 3, s.history.podsCreated())
	s.waitForPods(2, succeeded)
}

func TestABadLaunchEndsWithAStatusThatSaysSo(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ script, reason, message string }{
		"fails":      {"member 0; echo no such queue; exit 7", "LaunchFailed", "exit status 7: no such queue"},
		"hangs":      {hang, "LaunchTimedOut", "launch"},
		"too few":    {"member 0", "LaunchTimedOut", "member"},
		"unlabelled": {"pod ''", "LaunchTimedOut", "label"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.play(realcluster.Behavior{})
			file := s.script(test.script)

			r := s.launch(file, "-retries", "0", "-launch-timeout", "8s").exits(exitFailed)

			assert.Equal(t, test.reason, r.lastLine().Reason)
			assert.Contains(t, s.status().Message, test.message)
			assert.Len(t, file.calls(), 1)
			assert.Empty(t, s.pods())
			if test.script == hang {
				file.waitUntilItsChildIsGone()
			}
		})
	}
}

func TestAFailedLaunchIsRetriedUnderANewID(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.play(realcluster.Behavior{Exit: s.exitFromAttempt(2)})
	file := s.script(`member 0; [ "$(wc -l <"$0.calls")" -gt 1 ]; member 1`)

	last := s.launch(file).exits(exitSucceeded).lastLine()

	first := s.history.entered(lifecycle.Restarting).Submission
	assert.NotEqual(t, first, last.Submission)
	assert.Equal(t, []string{first, last.Submission}, file.calls())
	assert.Equal(t, lifecycle.Retries{Infrastructure: 1}, s.status().Retries)
}

func TestARunnerKilledDuringALaunchDoesNotLaunchAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.play(realcluster.Behavior{Exit: realcluster.Succeed})
	file := s.script(`kill -s KILL $PPID; member 0; member 1; ` + hang)
	s.launch(file, "-launch-timeout", "10s").exits(-1)

	last := s.launch(file).exits(exitSucceeded).lastLine()

	assert.Equal(t, []string{last.Submission}, file.calls())
	assert.Zero(t, s.status().Retries)
	file.waitUntilItsChildIsGone()
}

func TestAnAbortEndsALaunch(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.play(realcluster.Behavior{})
	file := s.script("member 0; " + hang)
	r := s.launch(file, "-launch-timeout", "10m")
	file.waitUntilItHangs()

	s.jobrunner("-abort").exits(exitAborted)

	r.exits(exitAborted)
	assert.Empty(t, s.pods())
	file.waitUntilItsChildIsGone()
}

func TestAdoptionDeletesNothingAndStartsNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.play(realcluster.Behavior{})
	for _, index := range []string{"0", "1"} {
		_, err := s.podClient().Create(t.Context(), &corev1.Pod{Spec: s.podSpec(), ObjectMeta: metav1.ObjectMeta{
			Name:   "theirs-" + index,
			Labels: map[string]string{projectLabel: s.project, jobLabel: s.job, submissionLabel: foreignSubmission, memberLabel: index},
		}}, metav1.CreateOptions{})
		require.NoError(t, err)
	}
	pods, file := s.waitForPods(2, running), s.script("")

	s.launch(file, "-adopt", "mistyped").exits(exitError).says("nothing to adopt")
	s.assertNothingWasWritten()

	r := s.launch(file, "-adopt", foreignSubmission)
	r.shows(lifecycle.Running)
	assert.Equal(t, pods, s.pods())
	for _, pod := range pods {
		require.NoError(t, s.cluster.Kubelet().Exit(t.Context(), pod, 0))
	}
	assert.Equal(t, stateLine{State: lifecycle.Succeeded, Attempt: 1, Submission: foreignSubmission}, r.exits(exitSucceeded).lastLine())
	assert.Empty(t, file.calls())
	assert.Empty(t, s.requests("create", "pods"))
	assert.Empty(t, s.requests("delete", "pods"))
}
