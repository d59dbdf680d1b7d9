package main

import (
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type result struct {
	code           int
	stdout, stderr string
}

func command(t *testing.T, stdin io.Reader, args ...string) result {
	t.Helper()
	var stdout, stderr strings.Builder
	code := run(t.Context(), append([]string{"-now", "2026-03-01T12:00:00Z"}, args...), stdin, &stdout, &stderr)
	return result{code, stdout.String(), stderr.String()}
}

func piped(t *testing.T, input string, args ...string) result {
	t.Helper()
	return command(t, strings.NewReader(input), append([]string{"-f", "-"}, args...)...)
}

type rows struct {
	Jobs []jobRow
	Pods []podRow
}

func (r result) rows(t *testing.T) (decoded rows) {
	t.Helper()
	require.Zero(t, r.code, r.stderr)
	require.NoError(t, json.Unmarshal([]byte(r.stdout), &decoded))
	return decoded
}

func (r result) requireRefusal(t *testing.T, cause string) {
	t.Helper()
	require.Equal(t, 2, r.code)
	require.Empty(t, r.stdout)
	require.Contains(t, r.stderr, cause)
}

func sample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(data)
}

func TestOutputFormats(t *testing.T) {
	assert.Equal(t, result{stdout: sample(t, "tree.golden")}, command(t, nil, "-f", "testdata/dump.json"))
	assert.Equal(t, result{stdout: sample(t, "json.golden")}, command(t, nil, "-f", "testdata/dump.json", "-o", "json"))
}

func TestNoPodsIsNoError(t *testing.T) {
	assert.Equal(t, result{stdout: "no pods found\n"}, piped(t, `{"kind": "PodList", "items": null}`))
	assert.JSONEq(t, `{"jobs": [], "pods": []}`, piped(t, sample(t, "dump.json"), "-n", "other", "-o", "json").stdout)
}

func TestFlagsChangeTheJudgement(t *testing.T) {
	dump := sample(t, "dump.json")
	assert.Contains(t, piped(t, dump, "-rules", "testdata/rules.yaml").stdout, "ml/scratch: retry (GPUFault, blame: infrastructure)")
	assert.Contains(t, piped(t, dump, "-now", "2026-03-01T12:20:00Z").stdout, "1 pod: retry (Unschedulable")
	assert.Contains(t, piped(t, dump, "-now", "2026-03-01T12:20:00Z").stdout, "also: StuckTerminating: pod train-1")

	got := piped(t, dump, "-scheme", "job", "-o", "json").rows(t)
	assert.Equal(t, []jobRow{{Namespace: "ml", Job: "sweep", Submission: "5f0c", Action: "wait", Cause: "sweep-x8k2p"}}, got.Jobs)
	assert.Len(t, got.Pods, 5)
}

func TestEveryEventOfAPodIsRead(t *testing.T) {
	items := sampleItems(t)
	other := strings.ReplaceAll(items[5], "FailedMount", "Scheduled")
	dump := "[" + strings.Join(items[:5], ",") + "," + other + "," + items[5] + "," + other + "]"
	assert.Equal(t, result{stdout: sample(t, "json.golden")}, piped(t, dump, "-n", "ml", "-o", "json"))
}

func TestSparkDriverDecides(t *testing.T) {
	pod := func(role, phase string) string {
		return `{"kind": "Pod", "status": {"phase": "` + phase + `"}, "metadata": {"name": "` + role +
			`", "labels": {"sparkoperator.k8s.io/app-name": "pi", "spark-role": "` + role + `"}}}`
	}
	assert.Contains(t, piped(t, pod("driver", "Succeeded")+pod("executor", "Failed")).stdout, "2 pods: succeeded")
}

func TestBadUsageExits2(t *testing.T) {
	for args, cause := range map[string]string{
		"-o yaml":                        "not tree or json",
		"-now yesterday":                 "RFC 3339",
		"dump.json":                      "name a file with -f",
		"-f - -scheme nope":              "nope",
		"-f - -kubeconfig x":             "not both",
		"-f testdata/missing":            "testdata/missing",
		"-f testdata":                    "testdata",
		"-f - -rules testdata/dump.yaml": "unknown field",
		"-kubeconfig testdata/missing":   "load kubeconfig",
	} {
		t.Run(args, func(t *testing.T) { command(t, nil, strings.Fields(args)...).requireRefusal(t, cause) })
	}
}

func TestControlCharactersNeverReachTheTerminal(t *testing.T) {
	const evil = `\u001b]0;x\u0007\u009b2J\u202e\u007f\r`
	dump := strings.NewReplacer("train", "tr"+evil, "vision", evil, "k7x2q", evil, `"ml"`, `"`+evil+`"`, "lost", evil, "scratch", evil).
		Replace(sample(t, "dump.json"))
	for _, got := range []result{piped(t, dump), piped(t, dump, "-o", "json"), piped(t, `{"kind": "Status", "message": "`+"\u009b2J"+`"}`)} {
		assert.Contains(t, got.stdout+got.stderr, "2J")
		assertPrintable(t, got)
	}
}

func assertPrintable(t *testing.T, got result) {
	t.Helper()
	assert.False(t, strings.ContainsFunc(got.stdout+got.stderr, func(r rune) bool {
		return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control)
	}), "%q", got)
}
