package yamljson_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/podsteward/podsteward/examples/internal/yamljson"
)

func parse(t *testing.T, text string) *yaml.Node {
	t.Helper()
	var document yaml.Node
	require.NoError(t, yaml.Unmarshal([]byte(text), &document))
	return &document
}

func TestConvert(t *testing.T) {
	for text, want := range map[string]string{
		"{a: 1, b: 1.5, c: true, d: ~, e: no, f: '1'}":                `{"a":1,"b":1.5,"c":true,"d":null,"e":"no","f":"1"}`,
		"{80: a, true: b, ~: c}":                                      `{"80":"a","true":"b","~":"c"}`,
		"[2026-03-01, .inf, .nan, !mine x, !!binary aGk=]":            `["2026-03-01",".inf",".nan","x","aGk="]`,
		"[2026-03-01 12:00:00+00:00, '2026-03-01 12:00:00Z']":         `["2026-03-01T12:00:00Z","2026-03-01 12:00:00Z"]`,
		"[&a {x: 1, y: 1}, &b {y: 2, z: 2}, {<<: [*a, *b], x: 3}]":    `[{"x":1,"y":1},{"y":2,"z":2},{"x":3,"y":1,"z":2}]`,
		"[&a {x: 1}, &b {y: 2}, {<<: *a, z: <<, <<: [*b]}]":           `[{"x":1},{"y":2},{"x":1,"y":2,"z":"<<"}]`,
		"[!!int many, !!bool maybe, 9007199254740993]":                `["many","maybe",9007199254740993]`,
		"[&a {x: 1}, &b {<<: *a, y: 2}, {<<: *b}, {}, [], 0x10, 1.0]": `[{"x":1},{"x":1,"y":2},{"x":1,"y":2},{},[],16,1]`,
		"[&n 7, {*n : *n}]":                                           `[7,{"7":7}]`,
	} {
		got, err := yamljson.Convert(parse(t, text), 1<<20)
		require.NoError(t, err, text)
		assert.JSONEq(t, want, string(got))
	}
}

func TestManyAliasesOfSomethingSmallAreRead(t *testing.T) {
	got, err := yamljson.Convert(parse(t, "[&a ["+strings.Repeat("1,", 500)+"], "+strings.Repeat("*a,", 500)+"]"), 4<<20)
	require.NoError(t, err)
	assert.Equal(t, 501*500, strings.Count(string(got), "1"))
}

func TestCostlyDocumentsAreRefused(t *testing.T) {
	empties := "a0: &a0 []\n"
	for i := range 20 {
		empties += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	for _, tc := range []struct{ text, want string }{
		{"[&a " + strings.Repeat("x", 1<<16) + strings.Repeat(", *a", 100) + "]", "aliases expanded"},
		{empties, "aliases expanded"},
		{"&a [*a]", "limit of 200"},
		{strings.Repeat("a: 1\n", 10_000), `line 2: key "a" is repeated`},
	} {
		document := parse(t, tc.text)
		require.ErrorContains(t, yamljson.Check(document, 4<<20), tc.want)
		_, err := yamljson.Convert(document, 4<<20)
		require.ErrorContains(t, err, tc.want)
	}
}

func TestAWideMappingIsRead(t *testing.T) {
	var wide strings.Builder
	for i := range 70_000 {
		fmt.Fprintf(&wide, "k%d: x\n", i)
	}
	got, err := yamljson.Convert(parse(t, wide.String()), 4<<20)
	require.NoError(t, err)
	assert.Equal(t, 70_000, strings.Count(string(got), `"x"`))
}

func TestWhatOnlyTheConversionFindsIsRefused(t *testing.T) {
	for want, text := range map[string]string{
		"limit of 1 MiB":                  `"` + strings.Repeat(`\0`, 200_000) + `"`,
		"line 1: << merges only mappings": "{<<: 1}",
	} {
		_, err := yamljson.Convert(parse(t, text), 1<<20)
		assert.ErrorContains(t, err, want)
	}
}
