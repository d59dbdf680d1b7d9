package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"
)

const (
	maxYAMLBytes = 32 << 20 // of a document, which is held whole
	maxYAMLDepth = 200
)

const yamlDocument = "a YAML document (JSON lists have no such limit)"

func (d *dump) readYAML(in io.Reader) error {
	limit := &limitedReader{r: in, limit: maxYAMLBytes, what: yamlDocument}
	decoder := yaml.NewDecoder(limit)
	for {
		limit.reset()
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case limit.err != nil:
			return limit.err
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("document %d is truncated, or is neither JSON nor YAML: %w", d.documents+1, err)
		case document.Content[0].Tag == "!!null":
			continue
		}
		d.documents++
		var out jsonWriter
		err := out.node(document.Content[0], 0)
		if err == nil {
			err = (&jsonReader{inv: d.inv, decoder: json.NewDecoder(&out), fromYAML: true}).document()
		}
		if err != nil {
			return fmt.Errorf("document %d: %w", d.documents, err)
		}
	}
}

// jsonWriter turns YAML into JSON. Unlike the usual converter, it stops when
// aliases blow a small document up into a huge one.
type jsonWriter struct {
	bytes.Buffer
	merges int // they cost time, and may write nothing
}

func (w *jsonWriter) node(n *yaml.Node, depth int) error {
	if err := w.check(n, depth); err != nil {
		return err
	}
	switch n.Kind {
	case yaml.AliasNode:
		return w.node(n.Alias, depth+1)
	case yaml.MappingNode:
		w.WriteByte('{')
		if err := w.members(n, map[string]bool{}, depth); err != nil {
			return err
		}
		return w.WriteByte('}')
	case yaml.SequenceNode:
		w.WriteByte('[')
		for i, item := range n.Content {
			if i > 0 {
				w.WriteByte(',')
			}
			if err := w.node(item, depth+1); err != nil {
				return err
			}
		}
		return w.WriteByte(']')
	}
	return w.scalar(n)
}

func (w *jsonWriter) scalar(n *yaml.Node) error {
	// YAML allows a space for the T, and Python's libraries write one.
	if t, err := time.Parse("2006-01-02 15:04:05Z07:00", n.Value); err == nil && n.Style == 0 {
		return json.NewEncoder(w).Encode(t)
	}
	if n.Tag == "!!null" || n.Tag == "!!bool" || n.Tag == "!!int" || n.Tag == "!!float" {
		var value any
		if n.Decode(&value) == nil && json.NewEncoder(w).Encode(value) == nil {
			return nil
		}
	}
	return json.NewEncoder(w).Encode(n.Value)
}

func (w *jsonWriter) check(n *yaml.Node, depth int) error {
	switch {
	case depth > maxYAMLDepth:
		return fmt.Errorf("line %d: nested deeper than the limit of %d", n.Line, maxYAMLDepth)
	case w.Len()+w.merges > 2*maxYAMLBytes:
		return tooLarge("with its aliases expanded, it", 2*maxYAMLBytes)
	}
	return nil
}

// members writes the keys of a mapping that are not yet written, then those
// that it merges in with "<<".
func (w *jsonWriter) members(n *yaml.Node, written map[string]bool, depth int) error {
	own := make(map[string]bool, len(n.Content)/2)
	var merged []*yaml.Node
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], pair[1]
		switch {
		case key.Tag == "!!merge":
			merged = append(merged, value)
			continue
		case own[key.Value]:
			return fmt.Errorf("line %d: key %q is repeated; separate documents with ---", key.Line, key.Value)
		}
		if own[key.Value] = true; written[key.Value] {
			continue
		}
		if len(written) > 0 {
			w.WriteByte(',')
		}
		written[key.Value] = true
		if err := json.NewEncoder(w).Encode(key.Value); err != nil {
			return err
		}
		w.WriteByte(':')
		if err := w.node(value, depth+1); err != nil {
			return err
		}
	}
	return w.merge(merged, written, depth+1)
}

func (w *jsonWriter) merge(sources []*yaml.Node, written map[string]bool, depth int) error {
	for _, n := range sources {
		if n.Alias != nil {
			n = n.Alias
		}
		w.merges += 8 * (1 + len(n.Content))
		err := w.check(n, depth)
		switch {
		case err != nil:
		case n.Kind == yaml.SequenceNode:
			err = w.merge(n.Content, written, depth+1)
		case n.Kind == yaml.MappingNode:
			err = w.members(n, written, depth)
		default:
			err = fmt.Errorf("line %d: only a mapping can be merged", n.Line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
