package issues_test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/podsteward/podsteward/issues"
)

func goldenRules(t testing.TB) string {
	t.Helper()
	return readFile(t, "testdata/rules-v1.yaml")
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestVersion1RuleFileIsReadInEveryEncoding(t *testing.T) {
	want := []rule{
		{Name: "gpu-fault", Source: issues.SourceExit, Container: "trainer", Reason: "Error", Message: "(?i)uncorrectable ECC",
			ExitCodes: []int32{1, 134}, Action: issues.ActionRetry, Blame: issues.BlameInfrastructure, Kind: "GPUFault"},
		{Name: "only-creating-is-normal", Source: issues.SourceWaiting, Reason: "ContainerCreating|PodInitializing", Invert: true,
			Action: issues.ActionFail, Grace: 90 * sec},
		{Name: "wait-for-capacity", Source: issues.SourceCondition, Condition: "PodScheduled", Status: "False", Action: issues.ActionWait},
		{Name: "no-address", Source: issues.SourceEvent, Reason: "FailedCreatePodSandBox", Action: issues.ActionRetry},
		{Name: "evictions-are-final", Source: issues.SourcePod, Reason: "Evicted", Action: issues.ActionFail, Blame: issues.BlameUnknown},
	}
	golden := goldenRules(t)
	asJSON, err := yaml.YAMLToJSON([]byte(golden))
	require.NoError(t, err)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(golden)
	require.NoError(t, err)

	for name, text := range map[string]string{
		"YAML": golden, "JSON": string(asJSON), "BOM": "\ufeff" + string(asJSON), "UTF-16": utf16,
		"CRLF":             strings.ReplaceAll(golden, "\n", "\r\n"),
		"document markers": "---\n" + golden + "---\n",
		"unquoted False":   strings.ReplaceAll(golden, `"False"`, "False"),
	} {
		t.Run(name, func(t *testing.T) {
			got, err := issues.ReadRules(strings.NewReader(text))
			require.NoError(t, err)
			assert.Equal(t, want, got)
		})
	}
}

func TestVersion2RuleFileIsRead(t *testing.T) {
	got, err := issues.ReadRules(strings.NewReader(readFile(t, "testdata/rules-v2.yaml")))
	require.NoError(t, err)
	assert.Equal(t, []rule{
		{Name: "warnings-while-pending", Source: issues.SourceEvent, EventType: "Warning", Phases: []corev1.PodPhase{"Pending"},
			Action: issues.ActionRetry, Grace: 10 * minute},
		{Name: "helpers-may-retry", Source: issues.SourceExit, ContainerPattern: "fetch-.*|upload", Action: issues.ActionRetry},
		{Name: "never-ran", Source: issues.SourcePod, Phases: []corev1.PodPhase{"Pending", "Unknown"}, Action: issues.ActionFail, Grace: time.Hour},
	}, got)

	old, err := issues.ReadRules(strings.NewReader(goldenRules(t)))
	require.NoError(t, err)
	raised, err := issues.ReadRules(strings.NewReader(strings.Replace(goldenRules(t), "version: 1", "version: 2", 1)))
	require.NoError(t, err)
	assert.Equal(t, old, raised, "version 2 has all of version 1")
}

func TestVersion2FieldsAreChecked(t *testing.T) {
	for fields, want := range map[string]string{
		"source: event, eventType: warning":                    "is not Normal or Warning",
		"source: event, eventType: Normal":                     "needs a reason",
		"source: exit, eventType: Warning":                     "does not apply",
		"source: exit, phases: Pending":                        "want a list",
		"source: exit, phases: []":                             "want a list",
		"source: exit, phases: [Done]":                         `phase "Done"`,
		"source: exit, phases: [[Pending]]":                    `phase ""`,
		"source: exit, containerPattern: '('":                  "containerPattern: error parsing",
		"source: exit, containerPattern: a, container: b":      "not both",
		"source: condition, condition: A, containerPattern: a": "does not apply",
	} {
		rules := "\nrules:\n- {name: bad, action: fail, " + fields + "}"
		_, err := issues.ReadRules(strings.NewReader("version: 2" + rules))
		require.ErrorContains(t, err, want, fields)
		_, err = issues.ReadRules(strings.NewReader("version: 1" + rules))
		require.ErrorContains(t, err, `needs "version: 2"`, fields)
	}
}

func TestExpressionsTakeBoundedMemory(t *testing.T) {
	repeated := func(n int, pattern string) (rules []rule) {
		for i := range n {
			rules = append(rules, rule{Name: fmt.Sprint("r", i), Source: issues.SourceExit, Action: issues.ActionRetry, Message: pattern})
		}
		return rules
	}
	for _, pattern := range []string{strings.Repeat("[ab]{1,999}", 300), strings.Repeat(`\pL`, 1000), `^\pL{900}$`} {
		_, err := issues.New(issues.Options{Rules: repeated(16, pattern)})
		require.ErrorContains(t, err, "limit of 64 MiB", "%.20s", pattern)
	}
	withRules(t, repeated(256, strings.Repeat("x", 4096))...)
	withRules(t, repeated(256, `(?i)\pL+ [0-9a-f]{64} .{0,200}error`)...)
}

func TestBadRuleIsRefusedByName(t *testing.T) {
	for fields, want := range map[string]string{
		"source: exit, action: fail, exitcodes: [1]":      `"exitcodes": unknown field`,
		"source: exit, action: fail, action: retry":       "given twice",
		"source: exit, action: fail, message: '('":        "message: error parsing regexp",
		"source: exit, action: fail, reason: 'a)|(b'":     "reason: error parsing regexp",
		"source: exit, action: fail, message: ":           "has no value",
		"source: exit, action: fail, message: ''":         "has no value",
		"source: exit, action: fail, reason: !Error ":     "use invert",
		"source: exit, action: fail, message: !not found": "use invert",
		`source: exit, action: fail, message: "ECC\n"`:    "ends in a line break",
		"source: exit, action: fail, message: [a]":        "cannot unmarshal",
		"source: exit, action: fail, message: a\u00a0b":   "no-break space",
		"source: exit, action: fail, grace: soon":         "invalid duration",
		"source: exit, action: fail, grace: 30":           "missing unit",
		"source: exit, action: fail, grace: -1s":          "negative",
		"source: exit, action: wait, grace: 1s":           "grace needs",
		"source: exit, action: fail, exitCodes: [1.5]":    `"1.5" is not an exit code`,
		"source: exit, action: fail, exitCodes: []":       "want a list",
		"source: exit, action: fail, exitCodes: [0]":      "exit code 0",
		"source: exit, action: fail, invert: true":        "invert needs",
		"source: exit, action: fail, blame: nobody":       `blame "nobody"`,
		"source: exit, action: fail, kind: two words":     "CamelCase",
		"source: exit, action: fail, kind: Starting":      "nothing is wrong",
		"source: exit, action: fail, condition: Ready":    "do not apply",
		"source: exit":                                              `action ""`,
		"source: log, action: fail":                                 `source "log"`,
		"source: event, action: fail":                               "needs a reason",
		"source: pod, action: fail, container: main":                "does not apply",
		"source: pod, action: fail, exitCodes: [1]":                 "do not apply",
		"source: condition, action: fail":                           "needs a condition",
		"source: condition, action: fail, condition: A, status: no": `status "no"`,
	} {
		t.Run(fields, func(t *testing.T) {
			_, err := issues.ReadRules(strings.NewReader("version: 1\nrules:\n- {name: good, source: exit, action: fail}\n- {" + fields + ", name: bad}"))
			require.ErrorContains(t, err, `rule 2 ("bad")`)
			assert.ErrorContains(t, err, want)
		})
	}
}

func TestBadRuleFileIsRefused(t *testing.T) {
	const header, one = "version: 1\nrules:\n", "- {name: a, source: exit, action: fail}\n"
	for text, want := range map[string]string{
		"# nothing\n":                     "is empty",
		"rules: []":                       `needs "version: 1"`,
		"version: 3\nnovelty: x":          `has "3"`,
		"version: 1\nrule: []":            `"rule": unknown field`,
		one:                               "want a mapping",
		`{"version": 1, "rules": [`:       "line 1",
		header + one + "---\n" + header:   "second document",
		header + one + one:                `rule 2 ("a"): the name is used twice`,
		header + "- {source: exit}":       "rule 1: name must",
		header + "-\n":                    "rule 1: line 3: want a mapping",
		header + strings.Repeat(one, 257): "limit of 256",
		strings.Repeat("#", 1<<20+1):      "limit of 1 MiB",
		header + "- {name: a, source: exit, action: fail, message: " + strings.Repeat("a", 4097) + "}": "longer than 4096",
	} {
		_, err := issues.ReadRules(strings.NewReader(text))
		require.ErrorContains(t, err, want)
	}
	_, err := issues.ReadRules(iotest.ErrReader(assert.AnError))
	require.ErrorIs(t, err, assert.AnError)
	for _, missing := range []io.Reader{nil, (*strings.Reader)(nil)} {
		_, err = issues.ReadRules(missing)
		assert.ErrorContains(t, err, "the reader is nil")
	}
}

func FuzzReadRules(f *testing.F) {
	f.Add(goldenRules(f))
	f.Add(readFile(f, "testdata/rules-v2.yaml"))
	f.Add("version: 2\nrules:\n- {name: a, source: event, eventType: Warning, phases: [&p Pending, *p], containerPattern: '(a{9}){9}', action: wait}")
	f.Add(`{"version": 1, "rules": [&a {"name": "a", "source": "exit", "action": "fail"}, *a]}`)
	f.Fuzz(func(t *testing.T, text string) {
		rules, err := issues.ReadRules(strings.NewReader(text))
		if err != nil {
			require.Nil(t, rules)
			return
		}
		assert.NotEqual(t, issues.ActionNone, withRules(t, rules...).Classify(exited(1, 0), nil, t0).Action)
	})
}

func TestAHugeListOfExitCodesIsRefusedBeforeItIsRead(t *testing.T) {
	_, err := issues.ReadRules(strings.NewReader("version: 1\nrules:\n- {name: a, source: exit, action: fail, exitCodes: [" + strings.Repeat("1,", 10_001) + "]}"))
	require.ErrorContains(t, err, "10001 codes are more than the limit of 10000")
}
