package yamljson

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"
)

// Convert returns the document as JSON of at most maxBytes, if it passes [Check].
// Keys keep their order, and merged ones come last.
func Convert(document *yaml.Node, maxBytes int) ([]byte, error) {
	if err := Check(document, maxBytes); err != nil {
		return nil, err
	}
	w := &writer{maxBytes: maxBytes, scalars: map[*yaml.Node]any{}}
	w.encoder = json.NewEncoder(&w.out)
	w.encoder.SetEscapeHTML(false)
	if err := w.value(document.Content[0], false); err != nil {
		return nil, err
	}
	return w.out.Bytes(), nil
}

// writer goes from nodes straight to text. As Go maps, what aliases stand for
// would take many times the memory that Check allows for.
type writer struct {
	out      bytes.Buffer
	encoder  *json.Encoder
	maxBytes int
	scalars  map[*yaml.Node]any // those behind aliases, which are slow to decode again
}

func (w *writer) value(n *yaml.Node, aliased bool) error {
	aliased = aliased || n.Alias != nil
	switch n = resolved(n); n.Kind {
	case yaml.MappingNode:
		w.out.WriteByte('{')
		defer w.out.WriteByte('}')
		return w.fields(n, map[string]bool{}, aliased)
	case yaml.SequenceNode:
		w.out.WriteByte('[')
		defer w.out.WriteByte(']')
		for i, item := range n.Content {
			if i > 0 {
				w.out.WriteByte(',')
			}
			if err := w.value(item, aliased); err != nil {
				return err
			}
		}
		return nil
	}
	value, known := w.scalars[n]
	if !known {
		value = scalar(n)
	}
	if aliased {
		w.scalars[n] = value
	}
	return w.encode(value)
}

// fields writes the keys that are not yet written: the mapping's own, then those that it merges.
func (w *writer) fields(mapping *yaml.Node, written map[string]bool, aliased bool) error {
	var merged []*yaml.Node
	for pair := range slices.Chunk(mapping.Content, 2) {
		switch key, value := resolved(pair[0]), pair[1]; {
		case key.Tag == "!!merge" && resolved(value).Kind == yaml.SequenceNode:
			merged = append(merged, resolved(value).Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case !written[key.Value]:
			if len(written) > 0 {
				w.out.WriteByte(',')
			}
			written[key.Value] = true
			if err := w.encode(key.Value); err != nil {
				return err
			}
			w.out.WriteByte(':')
			if err := w.value(value, aliased); err != nil {
				return err
			}
		}
	}
	for _, source := range merged {
		if resolved(source).Kind != yaml.MappingNode {
			return fmt.Errorf("line %d: << merges only mappings", source.Line)
		}
		if err := w.fields(resolved(source), written, true); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) encode(value any) error {
	err := w.encoder.Encode(value)
	if w.out.Len() > w.maxBytes { // escapes make text longer than Check counted
		return tooLarge(w.maxBytes)
	}
	return err
}

// scalar reads as text whatever JSON has no type for: a date, an infinity, a tag of another program's.
func scalar(n *yaml.Node) any {
	switch n.Tag {
	case "!!null":
		return nil
	case "!!bool", "!!int", "!!float":
		var value any
		err := n.Decode(&value)
		if number, _ := value.(float64); err == nil && !math.IsInf(number, 0) && !math.IsNaN(number) {
			return value
		}
	}
	// YAML allows a space for the T, and Python's libraries write one.
	if len(n.Value) > 10 && n.Value[10] == ' ' && n.Style == 0 {
		if t, err := time.Parse("2006-01-02 15:04:05Z07:00", n.Value); err == nil {
			return t.Format(time.RFC3339Nano)
		}
	}
	return n.Value
}
