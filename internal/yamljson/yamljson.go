// Package yamljson makes it safe to convert YAML from outside to JSON. The YAML
// libraries bound the number of aliases, but not the size of what they stand for.
package yamljson

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"
)

const (
	maxDepth  = 200
	nodeBytes = 8 // what a node costs beside its text, so that empty ones count
	// maxKeyPairs is a few seconds' work: the decoder compares every two keys of a mapping.
	maxKeyPairs = 1 << 31
)

// Check returns an error if the document repeats a key, is nested over 200 deep,
// or is larger than maxBytes with its aliases expanded. It takes time in
// proportion to maxBytes at most.
func Check(document *yaml.Node, maxBytes int) error {
	return (&walker{maxBytes: maxBytes, visit: func(*yaml.Node) {}}).walk(document, 0)
}

// Convert returns the document as JSON if it passes [Check]. It changes the document.
func Convert(document *yaml.Node, maxBytes int) ([]byte, error) {
	if err := (&walker{maxBytes: maxBytes, visit: fitForJSON}).walk(document, 0); err != nil {
		return nil, err
	}
	var value any
	if err := document.Decode(&value); err != nil {
		return nil, err
	}
	*document = yaml.Node{} // the nodes take far more memory than the value
	return json.Marshal(value)
}

// walker visits a document as it is with its aliases expanded.
type walker struct {
	visit           func(*yaml.Node)
	maxBytes, bytes int
	keyPairs        int64
}

func (w *walker) walk(n *yaml.Node, depth int) error {
	n = resolved(n)
	switch w.bytes += nodeBytes + len(n.Value); {
	case depth > maxDepth:
		return fmt.Errorf("line %d: nested deeper than the limit of %d", n.Line, maxDepth)
	case w.bytes > w.maxBytes:
		return fmt.Errorf("with its aliases expanded, it is larger than the limit of %d MiB", w.maxBytes>>20)
	case n.Kind == yaml.MappingNode:
		if err := w.checkKeys(n); err != nil {
			return err
		}
	}
	w.visit(n)
	for _, child := range n.Content {
		if err := w.walk(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// checkKeys stops at the first repeated key. The decoder would describe every pair of them.
func (w *walker) checkKeys(mapping *yaml.Node) error {
	keys := len(mapping.Content) / 2
	if w.keyPairs += int64(keys) * int64(keys) / 2; w.keyPairs > maxKeyPairs {
		return fmt.Errorf("line %d: a mapping of %d keys is too large; save it as JSON", mapping.Line, keys)
	}
	seen := make(map[string]bool, keys)
	for pair := range slices.Chunk(mapping.Content, 2) {
		key := resolved(pair[0]).Value
		if seen[key] && pair[0].Tag != "!!merge" {
			return fmt.Errorf("line %d: key %.80q is repeated; separate documents with ---", pair[0].Line, key)
		}
		seen[key] = true
	}
	return nil
}

func resolved(n *yaml.Node) *yaml.Node {
	if n.Alias != nil {
		return n.Alias
	}
	return n
}

// fitForJSON has the decoder read as text whatever JSON has no type for: a key
// that is not a string, a date, an infinity, a tag of another program's.
func fitForJSON(n *yaml.Node) {
	for i, child := range n.Content {
		// The size is checked here, so the decoder's own limit on aliases need not apply.
		n.Content[i] = resolved(child)
		if key := n.Content[i]; n.Kind == yaml.MappingNode && i%2 == 0 && key.Tag != "!!merge" && key.Tag != "!!str" {
			n.Content[i] = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key.Value}
		}
	}
	switch {
	case n.Kind == yaml.MappingNode:
		joinMerges(n)
	case n.Kind == yaml.ScalarNode && !hasJSONType(n):
		readAsText(n)
	}
}

// joinMerges turns repeated << keys into the one list that the decoder takes.
func joinMerges(mapping *yaml.Node) {
	var list *yaml.Node
	kept := mapping.Content[:0]
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := pair[0], pair[1]
		if key.Tag != "!!merge" {
			kept = append(kept, key, value)
			continue
		}
		if list == nil {
			list = &yaml.Node{Kind: yaml.SequenceNode}
			kept = append(kept, key, list)
		}
		if value.Kind == yaml.SequenceNode {
			list.Content = append(list.Content, value.Content...)
		} else {
			list.Content = append(list.Content, value)
		}
	}
	mapping.Content = kept
}

func hasJSONType(scalar *yaml.Node) bool {
	var number float64
	switch scalar.Tag {
	case "!!null", "!!merge":
		return true
	case "!!bool":
		return scalar.Decode(new(bool)) == nil
	case "!!int", "!!float":
		return scalar.Decode(&number) == nil && !math.IsInf(number, 0) && !math.IsNaN(number)
	default:
		return false
	}
}

func readAsText(n *yaml.Node) {
	// YAML allows a space for the T, and Python's libraries write one.
	if len(n.Value) > 10 && n.Value[10] == ' ' && n.Style == 0 {
		if t, err := time.Parse("2006-01-02 15:04:05Z07:00", n.Value); err == nil {
			n.Value = t.Format(time.RFC3339Nano)
		}
	}
	n.Tag = "!!str"
}
