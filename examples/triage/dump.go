package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const saveHint = "save it with kubectl get pods,events -o json"

var (
	tableHeader    = regexp.MustCompile(`^(NAMESPACE|NAME|LAST SEEN) {2,}[A-Z]`)
	describeHeader = regexp.MustCompile(`^Name: {2,}\S+\s+Namespace: `)
	// flowMapping is YAML that starts as JSON does, but for the quotes around its keys.
	flowMapping = regexp.MustCompile(`^[\[\s]*\{\s*[^"}\s]`)
)

// readDump reads any number of JSON values, then any number of YAML documents.
func readDump(r io.Reader, inv *inventory) error {
	text := bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), 64<<10)
	in := bufio.NewReaderSize(&logFilter{in: text}, 64<<10)
	if err := checkFormat(in); err != nil {
		return err
	}
	d := dump{inv: inv}
	var err error
	if startsWithJSON(in) {
		in, err = d.readJSONValues(in)
	}
	if err == nil {
		err = d.readYAML(in)
	}
	if err == nil && d.documents == 0 {
		return errors.New("the input is empty")
	}
	return err
}

// dump is the state of reading one input.
type dump struct {
	inv       *inventory
	documents int
}

// checkFormat names the usual mistakes, which a parser would describe poorly.
func checkFormat(in *bufio.Reader) error {
	head, err := in.Peek(512)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case tableHeader.Match(bytes.TrimSpace(head)):
		return errors.New("the input is kubectl's table output; " + saveHint)
	case describeHeader.Match(bytes.TrimSpace(head)):
		return errors.New("the input is from kubectl describe; " + saveHint)
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return errors.New("the input is compressed; pipe it through gunzip to -f -")
	case bytes.IndexByte(head, 0) >= 0:
		return errors.New("the input is binary, or UTF-16 with no byte-order mark; save it as UTF-8")
	}
	return nil
}

func startsWithJSON(in *bufio.Reader) bool {
	head, _ := in.Peek(in.Size()) // an error comes back with the next read
	head = bytes.TrimLeft(head, " \t\r\n")
	return len(head) > 0 && (head[0] == '{' || head[0] == '[') && !flowMapping.Match(head)
}

// readJSONValues returns what follows the last of them, such as a "---".
func (d *dump) readJSONValues(in *bufio.Reader) (*bufio.Reader, error) {
	r := newJSONReader(in, d.inv)
	for {
		r.limit.reset()
		if !r.decoder.More() || !isJSONNext(r.decoder) {
			return bufio.NewReader(io.MultiReader(r.decoder.Buffered(), in)), r.limit.err
		}
		d.documents++
		if err := r.value(place{}); err != nil {
			return nil, fmt.Errorf("document %d: %w", d.documents, describeJSONError(err, r.decoder))
		}
	}
}

// isJSONNext follows Decoder.More, which leaves the next token at the front of the buffer.
func isJSONNext(decoder *json.Decoder) bool {
	var next [1]byte
	_, err := decoder.Buffered().Read(next[:])
	return err == nil && (next[0] == '{' || next[0] == '[')
}

func describeJSONError(err error, decoder *json.Decoder) error {
	var syntax *json.SyntaxError
	switch {
	case isEOF(err):
		return errors.New("the input is truncated: it ends in the middle of a JSON value")
	case errors.As(err, &syntax):
		return fmt.Errorf("invalid JSON after byte %d: %w", decoder.InputOffset(), err)
	default:
		return err
	}
}
