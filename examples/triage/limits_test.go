package main

import (
	"io"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// endless repeats a text for ever, so only a limit ends the reading.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i], e.at = e.text[e.at], (e.at+1)%len(e.text)
	}
	return len(p), nil
}

func TestEndlessObjectIsRefusedAtTheLimit(t *testing.T) {
	for _, tc := range []struct{ start, repeated, cause string }{
		{`{"items": [{"kind": "`, "x", "limit of 8 MiB"},
		{`[{"items": [{"items": [{"note": "`, `\",`, "limit of 8 MiB"},
		{`{"spec": {"containers": [`, "{},", "limit of 100000 values"},
		{`[{"status": {"conditions": [`, "0,", "limit of 100000 values"},
		{`[{`, `"a":1,`, "limit of 100000 values"},
		{"kind: ", "x", "limit of 32 MiB"},
		{"{items: [", "a,", "limit of 2000000 values"},
		{"items:\n", "-\n", "limit of 2000000 values"},
	} {
		command(t, io.MultiReader(strings.NewReader(tc.start), &endless{text: tc.repeated}), "-f", "-").requireRefusal(t, tc.cause)
	}
}

func TestAnObjectInYAMLHasTheSameLimit(t *testing.T) {
	piped(t, "kind: Pod\nspec:\n  containers: ["+strings.Repeat("{},", 2*maxObjectValues)+"]").requireRefusal(t, "limit of 100000 values")
}

func TestListMayBeLargerThanTheObjectLimits(t *testing.T) {
	bulk := strings.Repeat(`{"kind": "Secret", "data": {"a": "`+strings.Repeat(",", 1<<20)+`"}, "b": [`+strings.Repeat("0,", 20_000)+`0]},`, 9)
	items := bulk + strings.Join(sampleItems(t), ",")
	for name, shape := range map[string]string{
		"alone":           `{"items": [%s], "kind": "List"}`,
		"in an array":     `[{"apiVersion": "v1", "items": [%s], "kind": "List"}]`,
		"nested":          `[{"kind": "List", "items": [{"items": [%s]}]}]`,
		"another group's": `[{"apiVersion": "apps/v1", "items": [%s], "kind": "DeploymentList"}, ` + strings.Join(sampleItems(t), ",") + "]",
	} {
		assert.Equal(t, result{stdout: sample(t, "json.golden")}, piped(t, strings.Replace(shape, "%s", items, 1), "-o", "json"), name)
	}
}

func TestWhatOutgrowsTheMemoryLimitIsRefused(t *testing.T) {
	const cause = "memory limit of 1 MiB"
	inv := newInventory()
	require.NoError(t, readDump(strings.NewReader(sample(t, "dump.json")), inv))
	classifier, err := newClassifier("")
	require.NoError(t, err)

	held := make([]byte, 1<<20)
	defer runtime.KeepAlive(held)
	runtime.GC() // it measures the heap
	inv.memory = 1 << 20

	_, err = judge(inv, classifier, time.Time{})
	require.ErrorContains(t, err, cause)
	require.ErrorContains(t, readDump(strings.NewReader(sample(t, "dump.json")), inv), cause)
	require.ErrorContains(t, readDump(strings.NewReader(sample(t, "dump.yaml")), inv), cause)
}
