package issues_test

import (
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/podsteward/podsteward/issues"
)

func goldenRules(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile("testdata/rules-v1.yaml")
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
		"version: 2\nnovelty: x":          `has "2"`,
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
	assert.ErrorIs(t, err, assert.AnError)
}

func FuzzReadRules(f *testing.F) {
	f.Add(goldenRules(f))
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
