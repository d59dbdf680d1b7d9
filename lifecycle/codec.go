package lifecycle

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/podsteward/podsteward/internal/statusformat"
)

// codec reads a state from its JSON.
type codec[S comparable] interface {
	decode(text string) (S, error)
}

// encode returns the state's JSON, and the state as it reads back. One that does not is ErrInvalid.
func encode[S comparable](c codec[S], state S) (text string, stored S, err error) {
	data, err := json.Marshal(state)
	if err == nil {
		stored, err = c.decode(string(data))
	}
	if err != nil {
		return "", stored, unreadable(err)
	}
	return string(data), stored, nil
}

// unreadable does not wrap err, which would say that the stored record is damaged.
func unreadable(err error) error {
	return fmt.Errorf("%w: the new status could not be read back: %s", ErrInvalid, strings.TrimPrefix(err.Error(), ErrDamaged.Error()+": "))
}

type strictJSON[S comparable] struct{}

func (strictJSON[S]) decode(text string) (state S, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&state); err != nil {
		return *new(S), fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return state, nil
}

type statusJSON struct{}

// decode reads a Status of any version, as it was stored.
func (statusJSON) decode(text string) (status Status, err error) {
	// A newer format may have changed anything but the version.
	var header struct {
		Version int32 `json:"version"`
	}
	if err := json.Unmarshal([]byte(text), &header); err != nil {
		return Status{}, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if header.Version > statusformat.Version {
		return Status{}, Status{Version: header.Version}.Validate()
	}
	if status, err = (strictJSON[Status]{}).decode(text); err != nil {
		return Status{}, err
	}
	if status == (Status{}) {
		return Status{}, fmt.Errorf("%w: it holds no status", ErrDamaged)
	}
	if err := status.Validate(); err != nil {
		return Status{}, err
	}
	return status, nil
}

// checkStorable refuses a type that JSON would not store whole, or whose copies would share a part.
func checkStorable(t reflect.Type) error {
	switch pointer := reflect.PointerTo(t); {
	case pointer.Implements(reflect.TypeFor[json.Unmarshaler]()), pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
	case t.Kind() == reflect.Pointer, t.Kind() == reflect.Interface:
		return fmt.Errorf("%w: a state must be a plain value, and %v is not: an edit through it would go unnoticed", ErrInvalid, t)
	case t.Kind() == reflect.Array:
		return checkStorable(t.Elem())
	case t.Kind() == reflect.Struct:
		for i := range t.NumField() {
			field := t.Field(i)
			promotes := field.Anonymous && field.Type.Kind() == reflect.Struct
			if !field.IsExported() && !promotes || field.Tag.Get("json") == "-" {
				return fmt.Errorf("%w: JSON would leave out field %s of %v", ErrInvalid, field.Name, t)
			}
			if err := checkStorable(field.Type); err != nil {
				return err
			}
		}
	}
	return nil
}
