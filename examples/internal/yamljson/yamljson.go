// Package yamljson makes it safe to convert YAML from outside to JSON. The YAML
// libraries bound the number of aliases, but not the size of what they stand for.
package yamljson

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

const (
	maxDepth  = 200
	nodeBytes = 8 // what a node costs beside its text, so that empty ones count
)

// Check returns an error if the document repeats a key, is nested over 200 deep,
// or is larger than maxBytes with its aliases expanded. It takes time in
// proportion to maxBytes at most.
func Check(document *yaml.Node, maxBytes int) error {
	return (&walker{maxBytes: maxBytes}).walk(document, 0)
}

// walker visits a document as it is with its aliases expanded.
type walker struct{ maxBytes, bytes int }

func (w *walker) walk(n *yaml.Node, depth int) error {
	n = resolved(n)
	switch w.bytes += nodeBytes + len(n.Value); {
	case depth > maxDepth:
		return fmt.Errorf("line %d: nested deeper than the limit of %d", n.Line, maxDepth)
	case w.bytes > w.maxBytes:
		return tooLarge(w.maxBytes)
	case n.Kind == yaml.MappingNode:
		if err := checkKeys(n); err != nil {
			return err
		}
	}
	for _, child := range n.Content {
		if err := w.walk(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func tooLarge(maxBytes int) error {
	return fmt.Errorf("with its aliases expanded, it is larger than the limit of %d MiB", maxBytes>>20)
}

func checkKeys(mapping *yaml.Node) error {
	seen := map[string]bool{}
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
