package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

const maxListDepth = 4

var errNotAnObject = errors.New("it is truncated, or is not a Kubernetes object; " + saveHint)

// jsonReader streams the items of lists, however they are nested, so that it holds one object at a time.
type jsonReader struct {
	inv     *inventory
	decoder *json.Decoder
	limit   *limitedReader
}

func newJSONReader(in io.Reader, inv *inventory) *jsonReader {
	limit := limitJSON(in, inv.memory)
	return &jsonReader{inv: inv, decoder: json.NewDecoder(limit), limit: limit}
}

// place is what is known of a value before it is read.
type place struct {
	depth int    // of the lists around it
	kind  string // if it states none
	// mayBeCut says that a complete value is no proof of complete input, as in YAML.
	mayBeCut bool
}

// value reads an object, a list, or a bare array of these.
func (r *jsonReader) value(at place) error {
	switch open, err := r.decoder.Token(); {
	case err != nil:
		return err
	case open == json.Delim('['):
		return r.items(place{depth: at.depth + 1, mayBeCut: at.mayBeCut})
	case open != json.Delim('{'):
		return errNotAnObject
	}
	o, err := r.fields(at)
	if err != nil {
		return err
	}
	if at.depth == 0 {
		if err := checkDocument(o, at); err != nil {
			return err
		}
	}
	return r.inv.addObject(o, at)
}

// fields reads to the end of an object. A field that does not fit is no error
// yet, since the object may be of a kind that is passed over.
func (r *jsonReader) fields(at place) (*object, error) {
	o := &object{}
	o.Kind = at.kind
	rest := []byte{'{'}
	for r.decoder.More() {
		token, err := r.decoder.Token()
		if err != nil {
			return nil, err
		}
		key, _ := token.(string) // the decoder allows no other key
		switch field := o.field(key); {
		case key == "items":
			err = r.itemsField(o, at)
		case field != nil:
			if err = r.decoder.Decode(field); err != nil && !r.isFatal(err) {
				o.misfit, err = cmp.Or(o.misfit, fmt.Errorf("%s: %w", key, err)), nil
			}
		default:
			rest, err = r.appendField(rest, key)
		}
		if err != nil {
			return nil, err
		}
	}
	if _, err := r.decoder.Token(); err != nil {
		return nil, err
	}
	if len(rest) > 1 {
		rest[len(rest)-1] = '}'
		o.misfit = cmp.Or(o.misfit, json.Unmarshal(rest, o))
	}
	o.Kind = cmp.Or(o.Kind, at.kind)
	return o, nil
}

// isFatal reports whether an error is in the input, and not in how a value fits its field.
func (r *jsonReader) isFatal(err error) bool {
	var syntax *json.SyntaxError
	return r.limit.err != nil || errors.As(err, &syntax) || isEOF(err)
}

func (r *jsonReader) appendField(fields []byte, key string) ([]byte, error) {
	var value json.RawMessage
	err := r.decoder.Decode(&value)
	quoted, _ := json.Marshal(key) // a string cannot fail
	return fmt.Appendf(fields, "%s:%s,", quoted, value), err
}

// itemsField cannot wait for the kind, which kubectl writes after the items.
func (r *jsonReader) itemsField(list *object, at place) error {
	if list.isForeign() || list.Kind != "" && !strings.HasSuffix(list.Kind, "List") {
		return r.skip()
	}
	if list.hasItems {
		return errors.New(`key "items" is repeated`)
	}
	list.hasItems = true
	switch open, err := r.decoder.Token(); {
	case err != nil || open == nil:
		return err
	case open != json.Delim('['):
		return errors.New("items is not an array")
	}
	// In kubectl's YAML the kind follows the items, and so proves that they are whole.
	return r.items(place{depth: at.depth + 1, kind: strings.TrimSuffix(list.Kind, "List"), mayBeCut: at.mayBeCut && list.Kind == "" && list.APIVersion == ""})
}

// items reads to the end of an array.
func (r *jsonReader) items(at place) error {
	if at.depth > maxListDepth {
		return fmt.Errorf("lists are nested deeper than the limit of %d", maxListDepth)
	}
	for n := 1; r.decoder.More(); n++ {
		r.limit.reset()
		if err := r.value(at); err != nil {
			return fmt.Errorf("item %d: %w", n, err)
		}
	}
	_, err := r.decoder.Token()
	return err
}

// skip passes over a value one part at a time, since a list of another kind may be of any size.
func (r *jsonReader) skip() error {
	token, err := r.decoder.Token()
	open, nests := token.(json.Delim)
	if !nests {
		return err
	}
	for r.decoder.More() {
		if open == '[' {
			r.limit.reset()
		} else if _, err := r.decoder.Token(); err != nil {
			return err
		}
		if err := r.decoder.Decode(&unread{}); err != nil {
			return err
		}
	}
	_, err = r.decoder.Token()
	return err
}

func isEOF(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }
