package main

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"
)

// sampleItems returns the sample's five pods and then its event, as compact JSON.
func sampleItems(t *testing.T) (items []string) {
	t.Helper()
	var list struct{ Items []json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(sample(t, "dump.json")), &list))
	for _, item := range list.Items {
		compact, err := json.Marshal(item)
		require.NoError(t, err)
		items = append(items, string(compact))
	}
	return items
}

func TestEveryWayOfSavingGivesTheSameReport(t *testing.T) {
	asJSON, asYAML, items := sample(t, "dump.json"), sample(t, "dump.yaml"), sampleItems(t)
	pods, event := strings.Join(items[:5], ","), items[5]
	kindless := strings.NewReplacer(`"apiVersion":"v1","kind":"Pod",`, "", `"kind":"Event",`, "").Replace
	utf16 := func(order unicode.Endianness, text string) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		require.NoError(t, err)
		return encoded
	}
	documents := "# saved by hand\n"
	for _, item := range items {
		document, err := yaml.JSONToYAML([]byte(item))
		require.NoError(t, err)
		documents += "---\n" + string(document)
	}
	const others = `{"apiVersion":"v1","kind":"Service","metadata":{"name":"s"},"spec":{"containers":7},"status":"odd"},
		{"apiVersion":"example.com/v1","kind":"Run","metadata":{"name":"r"},"status":{"startTime":"noon"},"items":3},
		{"apiVersion":"example.com/v1","kind":"Pod","metadata":{"name":"impostor"}}`

	for name, input := range map[string]string{
		"YAML":                            asYAML,
		"YAML documents":                  documents + "---\n",
		"YAML with anchors":               "x: &common {namespace: ml, name: overridden}\n" + strings.ReplaceAll(asYAML, "\n    namespace: ml\n", "\n    <<: *common\n"),
		"YAML from Python":                regexp.MustCompile(`"(2026-03-01)T(.*)Z"`).ReplaceAllString(asYAML, "$1 $2+00:00"),
		"YAML of another kind with items": asYAML + "---\nkind: Basket\nmetadata: {name: b}\nitems: 3\n",
		"JSON values":                     strings.Join(items, "\n"),
		"JSON documents":                  strings.Join(items, "\n---\n"),
		"JSON array":                      "[" + pods + "," + event + "]",
		"typed lists":                     kindless(`{"kind":"PodList","items":[` + pods + `]} {"kind":"EventList","items":[` + event + `]}`),
		"kind after items":                kindless(`{"items":[` + pods + `],"kind":"PodList"} {"items":[` + event + `],"kind":"EventList"}`),
		"nested list":                     `{"kind":"List","items":[{"kind":"PodList","items":[` + pods + `]},` + event + `]}`,
		"lists without a kind":            kindless(`{"metadata":{},"items":[` + pods + `]} {"items":[` + event + `]}`),
		"YAML list without a kind":        kindless("items: [" + pods + "," + event + "]\nmetadata: {}\n"),
		"objects without a kind":          kindless(strings.Join(items, "\n")),
		"YAML in flow style":              "{kind: List, items: [" + pods + "," + event + "]}",
		"arrays in an array":              "[[" + pods + "],[" + event + "]]",
		"another group's items first":     `[{"apiVersion":"example.com/v1","items":[1,{"kind":"Pod"}],"kind":"Basket"},{"kind":"Box","items":{"a":[1]}}]` + asJSON,
		"blank lines":                     "\r\n \n" + strings.ReplaceAll(asJSON, "\n", "\n\n"),
		"other kinds":                     "[" + others + "]" + asJSON + "\n---\nkind: Node\nmetadata: {name: n}\n",
		"newer fields":                    strings.ReplaceAll(asJSON, `"phase"`, `"novelty": {"a": [1]}, "phase"`),
		"saved twice":                     asJSON + asJSON,
		"kind typed by hand":              strings.ReplaceAll(asYAML, "\n  kind: Pod\n", "\n  kind: pod\n"),
		"byte-order mark":                 "\ufeff" + asJSON,
		"CRLF":                            strings.ReplaceAll(asYAML, "\n", "\r\n"),
		"UTF-16LE":                        utf16(unicode.LittleEndian, asJSON),
		"UTF-16BE":                        utf16(unicode.BigEndian, asYAML),
		"events.k8s.io event":             "[" + pods + "," + strings.NewReplacer(`"v1"`, `"events.k8s.io/v1"`, "involvedObject", "regarding", `"message"`, `"note"`, "lastT", "deprecatedLastT").Replace(event) + "]",
	} {
		t.Run(name, func(t *testing.T) {
			want := result{stdout: sample(t, "json.golden")}
			assert.Equal(t, want, piped(t, input, "-o", "json"))
			assert.Equal(t, want, command(t, iotest.OneByteReader(strings.NewReader(input)), "-f", "-", "-o", "json"))
		})
	}
}

func TestTruncatedListIsRefusedWhereverItIsCut(t *testing.T) {
	asJSON, asYAML := strings.TrimSpace(sample(t, "dump.json")), sample(t, "dump.yaml")
	for n := 1; n < len(asJSON); n += 13 {
		piped(t, asJSON[:n]).requireRefusal(t, "truncated")
	}
	for n := len("apiVersion: "); n < strings.Index(asYAML, "kind: List")+len("kind: List"); n += 7 {
		piped(t, asYAML[:n]).requireRefusal(t, "truncated")
	}
}

func TestUnreadableInputIsRefusedWithItsCause(t *testing.T) {
	bomb := "a0: &a0 " + strings.Repeat("x", 1<<16) + "\n"
	for i := range 9 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	for name, tc := range map[string]struct{ input, cause string }{
		"empty":             {" \n", "the input is empty"},
		"table":             {"NAME      READY   STATUS\ntrain-0   0/1     Error\n", "table output"},
		"table of events":   {"LAST SEEN   TYPE   REASON\n", "table output"},
		"description":       {"Name:         train-0\nNamespace:    ml\n", "kubectl describe"},
		"snake_case":        {`[{"api_version": "v1", "kind": "Pod", "metadata": {"name": "p"}, "status": {"container_statuses": []}}]`, "snake_case"},
		"misspelt kind":     {`{"apiVersion": "v1", "kind": "Pdo", "metadata": {"name": "p"}, "spec": {"containers": [{}]}}`, `its kind is "Pdo"`},
		"array of numbers":  {"[1]", "not a Kubernetes object"},
		"bad time":          {`[{"status": {"startTime": "noon"}, "kind": "Pod", "metadata": {"name": "p"}}]`, "noon"},
		"table as JSON":     {`{"kind": "Table", "rows": []}`, "it is a table"},
		"kubectl's message": {"No resources found in ml namespace.\n", "not a Kubernetes object"},
		"server's error":    {`{"kind": "Status", "message": "pods is forbidden"}`, "pods is forbidden"},
		"other JSON":        {`{"name": "x"}`, "no kind"},
		"gzip":              {"\x1f\x8b\x08", "compressed"},
		"UTF-16, no mark":   {"{\x00}\x00", "UTF-16"},
		"broken JSON":       {`{"kind": "List", "items": [{"a" 1}]}`, "invalid JSON"},
		"stray bracket":     {`{"kind": "List", "items": []}]`, "document 2"},
		"wrong type":        {`[{"kind": "Pod", "metadata": {"name": "p"}, "status": 7}]`, `item 1: pod "p"`},
		"nameless pod":      {"kind: Pod", "no name"},
		"half a YAML pod":   {"kind: Pod\nmetadata: {name: p, resourceVersion: '7'}\nstatus:\n  phase: Run", "truncated"},
		"no separator":      {"kind: Pod\nkind: Pod", "separate documents with ---"},
		"deep lists":        {strings.Repeat(`{"kind":"List","items":[`, 5) + strings.Repeat("]}", 5), "limit of 4"},
		"deep JSON":         {`{"spec": ` + strings.Repeat("[", 20_000), "exceeded max depth"},
		"deep arrays":       {strings.Repeat("[", 20_000), "limit of 4"},
		"items twice":       {`{"items": [], "items": []}`, "repeated"},
		"items of no list":  {`{"items": [], "kind": "Pod"}`, `its kind is "Pod"`},
		"error in an array": {`[{"kind": "Status", "status": "Failure", "message": "pods is forbidden"}]`, "pods is forbidden"},
		"cut list, no kind": {"items:\n- metadata: {name: p, resourceVersion: '7'}\n  spec: {containers: [{}]}", "truncated"},
		"deep YAML":         {"a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300), "limit of 200"},
		"recursive alias":   {"a: &a [*a]", "limit of 200"},
		"recursive merge":   {"a: &a {<<: *a}", "limit of 200"},
		"alias bomb":        {bomb, "aliases expanded"},
	} {
		t.Run(name, func(t *testing.T) { piped(t, tc.input).requireRefusal(t, tc.cause) })
	}
}

func TestReadErrorIsNotTheEndOfInput(t *testing.T) {
	for _, name := range []string{"dump.json", "dump.yaml"} {
		broken := io.MultiReader(strings.NewReader(sample(t, name)), iotest.ErrReader(assert.AnError))
		command(t, broken, "-f", "-").requireRefusal(t, assert.AnError.Error())
	}
}

func FuzzReadDump(f *testing.F) {
	f.Add(sample(f, "dump.json"))
	f.Add(sample(f, "dump.yaml"))
	f.Add("{\"kind\":\"List\",\"items\":[]}\n---\nkind: Pod\nx: &x {name: p}\nmetadata: {<<: [*x]}\n")
	f.Fuzz(func(t *testing.T, input string) {
		got := piped(t, input, "-o", "json")
		assertPrintable(t, got)
		if got.code == 0 {
			got.rows(t)
		} else {
			got.requireRefusal(t, "triage: ")
		}
	})
}
