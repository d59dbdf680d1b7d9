package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

type outcome struct {
	code           int
	states         []string
	stderr, folder string
}

// runFor runs the program in virtual time. After limit it gets Ctrl-C, if
// interrupt is set, and otherwise SIGTERM.
func runFor(t *testing.T, limit time.Duration, interrupt bool, args ...string) outcome {
	t.Helper()
	o := outcome{folder: t.TempDir()}
	var stdout, stderr bytes.Buffer
	synctest.Test(t, func(t *testing.T) {
		ctx, terminate := context.WithCancel(t.Context())
		defer terminate()
		interrupts := make(chan os.Signal, 1)
		stop := terminate
		if interrupt {
			stop = func() { interrupts <- os.Interrupt }
		}
		defer time.AfterFunc(limit, stop).Stop()
		o.code = run(ctx, append([]string{"-json", "-evidence", o.folder}, args...), interrupts, &stdout, &stderr)
	})
	for text := range strings.Lines(stdout.String()) {
		var line stateLine
		require.NoError(t, json.Unmarshal([]byte(text), &line))
		require.NotEmpty(t, line.Submission)
		o.states = append(o.states, strings.TrimSpace(fmt.Sprint(line.Attempt, " ", line.State, " ", line.Reason)))
	}
	o.stderr = stderr.String()
	return o
}

func TestTheDefaultJobSucceeds(t *testing.T) {
	o := runFor(t, time.Minute, false)
	assert.Equal(t, exitSucceeded, o.code, o.stderr)
	assert.Equal(t, []string{"1 Pending", "1 Running", "1 Succeeding", "1 Succeeded"}, o.states)
}

func TestCtrlCAbortsAndWaits(t *testing.T) {
	o := runFor(t, runTime/2, true)
	assert.Equal(t, exitAborted, o.code, o.stderr)
	assert.Equal(t, []string{"1 Pending", "1 Running", "1 Aborting AbortRequested", "1 Aborted AbortRequested"}, o.states)
}

func TestAPreemptionIsRetriedAndItsEvidenceNamed(t *testing.T) {
	o := runFor(t, time.Minute, false, "-fault", "preemption")
	assert.Equal(t, exitSucceeded, o.code, o.stderr)
	assert.Contains(t, o.states, "1 Restarting Disrupted")
	assert.Contains(t, o.states, "2 Succeeded")
	_, rest, found := strings.Cut(o.stderr, "Evidence: ")
	require.True(t, found, o.stderr)
	path, _, _ := strings.Cut(rest, "\n")
	evidence, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Contains(t, string(evidence), "PreemptionByScheduler")

	assert.Equal(t, exitFailed, runFor(t, time.Minute, false, "-fault", "preemption", "-retries", "0").code)
}

func TestReplaceMendsAPreemptionInTheSameAttempt(t *testing.T) {
	o := runFor(t, time.Minute, false, "-fault", "lone-preemption", "-replace", "-track", "-gate")
	assert.Equal(t, exitSucceeded, o.code, o.stderr)
	assert.Equal(t, []string{"1 Pending", "1 Running", "1 Succeeding", "1 Succeeded"}, o.states)
	assert.Regexp(t, "Disrupted: .* Evidence: ", o.stderr)

	assert.Contains(t, runFor(t, time.Minute, false, "-fault", "lone-preemption").states, "2 Succeeded")
	assert.Equal(t, exitFailed, runFor(t, time.Minute, false, "-fault", "lone-preemption", "-replace", "-retries", "0").code)
	assert.Equal(t, exitFailed, runFor(t, time.Second, false, "-fault", "bad-image", "-replace").code)
}

func TestABadImageFailsAtOnce(t *testing.T) {
	o := runFor(t, time.Second, false, "-fault", "bad-image")
	assert.Equal(t, exitFailed, o.code, o.stderr)
	assert.Equal(t, "1 Failed BadImage", o.states[len(o.states)-1])
}

func TestAPodThatWillNotStopIsForcedOnlyByOptIn(t *testing.T) {
	o := runFor(t, time.Hour, false, "-fault", "will-not-stop")
	assert.Equal(t, exitTerminated, o.code)
	assert.Contains(t, o.stderr, "3 of 4 pods gone; 1 overdue")

	o = runFor(t, time.Hour, false, "-fault", "will-not-stop", "-force-after", "0s")
	assert.Equal(t, exitSucceeded, o.code, o.stderr)
	assert.Contains(t, o.stderr, "by force")
}

func TestBadUsageNamesTheCause(t *testing.T) {
	for args, want := range map[string]string{
		"-pods 0":          "from 1 to 100000",
		"-pods 100001":     "from 1 to 100000",
		"-retries -1":      "negative",
		"-force-after -1s": "negative",
		"-job a,b=c":       "job name",
		"-project=":        "project",
		"-kubeconfig=":     "must not be empty",
		"-abort -resubmit": "exclude",
		"-abort":           "unknown",
		"-fault x":         "bad-image, lone-preemption, preemption, will-not-stop",
		"-f role.yaml":     `its kind is "Role"`,
		"-f missing.yaml":  "missing.yaml",
		"-nope":            "not defined",
		"extra":            "unexpected argument",

		"-gate -pods 50001":            "at most 50000",
		"-adopt a":                     "need -launch",
		"-launch-timeout 1s":           "need -launch",
		"-launch=":                     "must not be empty",
		"-launch x -adopt=":            "must not be empty",
		"-launch x -adopt a,b":         "no submission ID",
		"-launch x -launch-timeout 0s": "not positive",
		"-launch x -f pod.yaml":        "creates none",
		"-launch x -replace":           "creates none",
		"-launch x -track":             "creates none",
		"-launch x -gate":              "creates none",
		"-launch missing.sh":           "missing.sh",
		"-launch " + os.Args[0]:        "needs -kubeconfig",
	} {
		o := runFor(t, time.Minute, false, strings.Fields(args)...)
		assert.Equal(t, exitError, o.code, args)
		assert.Contains(t, o.stderr, want, args)
		assert.Empty(t, o.states, args)
	}
}

func TestATemplateReadsTheSameHoweverItWasSaved(t *testing.T) {
	want, err := readTemplate("")
	require.NoError(t, err)
	text := string(builtInTemplate)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	for name, saved := range map[string]string{
		"CRLF":           strings.ReplaceAll(text, "\n", "\r\n"),
		"BOM":            "\ufeff" + text,
		"blank lines":    "\n \n" + strings.ReplaceAll(text, "\n", "\n\n"),
		"UTF-16":         utf16,
		"separators":     "# note\n---\n" + text + "---\n",
		"from a cluster": strings.Replace(text, "name: member", "{name: x, uid: u}", 1) + "status: {phase: Failed}\n",
	} {
		path := filepath.Join(t.TempDir(), "pod.yaml")
		require.NoError(t, os.WriteFile(path, []byte(saved), 0o600))
		got, err := readTemplate(path)
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestATemplateThatWouldLoseSomethingIsRefused(t *testing.T) {
	text := string(builtInTemplate)
	for want, saved := range map[string]string{
		"holds 2 documents":   text + "---\n" + text,
		"holds 0 documents":   "",
		"spec.restartpolicy":  strings.Replace(text, "restartPolicy", "restartpolicy", 1),
		"no containers":       "apiVersion: v1\nkind: Pod\n",
		"not a v1 Pod":        "just words",
		"larger than 512 KiB": text + strings.Repeat("#", maxTemplate),
	} {
		_, err := parseTemplate(strings.NewReader(saved))
		assert.ErrorContains(t, err, want)
	}
}
