package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"

	"github.com/podsteward/podsteward/internal/yamljson"
)

const maxYAMLBytes = 32 << 20 // of a document, which is held whole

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
	// The conversion sorts the keys, so items come before the kind that says what they are.
	var head struct{ Kind string }
	_ = json.Unmarshal(data, &head) // the reader below names any fault
	return (&jsonReader{inv: d.inv, decoder: json.NewDecoder(bytes.NewReader(data)), kind: head.Kind, fromYAML: true}).document()
}
