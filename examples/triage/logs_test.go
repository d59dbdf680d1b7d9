package main

import (
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
)

func logOf(container, text string) string {
	title := " logs for container " + container + " of pod ml/train-0 ====\n"
	return "==== START" + title + text + "==== END" + title
}

func TestClusterInfoDumpIsReadWithoutItsLogs(t *testing.T) {
	items := sampleItems(t)
	first := `{"kind": "PodList", "items": [` + strings.Join(items[:2], ",") + "]}\n"
	second := `{"kind": "List", "items": [` + strings.Join(items[2:], ",") + "]}\n"
	logs := logOf("empty", "") +
		logOf("unfinished", `{"msg": "no newline`) +
		logOf("binary", "\x00\xff\n") +
		logOf("long", strings.Repeat("x", 200_000)) +
		logOf("quoting", logOf("other", "")+`{"kind": "Pod", "metadata": {"name": "logged"}}`+"\n---\n")
	const remark = "Cluster info dumped to standard output\n"
	for name, input := range map[string]string{
		"JSON": first + logs + second + logs + remark,
		"YAML": "---\n" + first + logs + "---\n" + second + logs + remark,
		"CRLF": strings.ReplaceAll(first+logs+second+logs, "\n", "\r\n"),
	} {
		want := result{stdout: sample(t, "json.golden")}
		assert.Equal(t, want, piped(t, input, "-o", "json"), name)
		assert.Equal(t, want, command(t, iotest.OneByteReader(strings.NewReader(input)), "-f", "-", "-o", "json"), name)
	}
}

func TestLogsMayBeLargerThanTheObjectLimit(t *testing.T) {
	dump := sample(t, "dump.json") + logOf("main", strings.Repeat("a, b\n", maxObjectBytes/4))
	assert.Equal(t, result{stdout: sample(t, "json.golden")}, piped(t, dump, "-o", "json"))
}

func TestDumpThatEndsInALogIsRefused(t *testing.T) {
	cut, _, _ := strings.Cut(logOf("main", "text\n"), "==== END")
	for _, name := range []string{"dump.json", "dump.yaml"} {
		piped(t, sample(t, name)+cut).requireRefusal(t, "middle of a container's log")
	}
}
