package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"

	"github.com/podsteward/podsteward/examples/internal/yamljson"
)

func (d *dump) readYAML(in io.Reader) error {
	limit := limitYAML(in, d.inv.memory)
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
		if err := d.readYAMLDocument(&document); err != nil {
			return fmt.Errorf("document %d: %w", d.documents, err)
		}
	}
}

func (d *dump) readYAMLDocument(document *yaml.Node) error {
	data, err := yamljson.Convert(document, 2*maxYAMLBytes)
	if err != nil {
		return err
	}
	*document = yaml.Node{} // the nodes take far more memory than the text
	// The kind says what the items are, and kubectl writes it after them.
	var head struct{ Kind string }
	_ = json.Unmarshal(data, &head) // the reader below names any fault
	return newJSONReader(bytes.NewReader(data), d.inv).value(place{kind: head.Kind, mayBeCut: true})
}
