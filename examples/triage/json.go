package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
)

const (
	maxObjectBytes = 8 << 20 // the API server takes 3 MiB, before indentation
	maxListDepth   = 4
)

// jsonReader streams the items of a list, so that it holds one object at a time.
type jsonReader struct {
	inv     *inventory
	decoder *json.Decoder
	limit   *limitedReader // nil if the input is already in memory
	depth   int            // of lists around this one
	kind    string         // of the document, if it is known in advance
	// fromYAML says that a complete value is no proof of complete input.
	fromYAML bool
}

var phases = []corev1.PodPhase{corev1.PodPending, corev1.PodRunning, corev1.PodSucceeded, corev1.PodFailed, corev1.PodUnknown}

func (r *jsonReader) nestedList(items []byte, kind string) error {
	if r.depth+1 >= maxListDepth {
		return fmt.Errorf("lists are nested deeper than the limit of %d", maxListDepth)
	}
	return (&jsonReader{inv: r.inv, decoder: json.NewDecoder(bytes.NewReader(items)), depth: r.depth + 1}).itemsField(kind)
}

// document reads an object, a list, or a bare array of objects.
func (r *jsonReader) document() error {
	open, err := r.decoder.Token()
	switch {
	case err != nil:
		return err
	case open == json.Delim('['):
		return r.items("")
	case open != json.Delim('{'):
		return errNotAnObject
	}

	// kubectl writes a list's kind after its items.
	fields, kind, hasItems := map[string]json.RawMessage{}, r.kind, false
	for r.decoder.More() {
		token, err := r.decoder.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string) // the decoder allows no other key
		if key == "items" && (kind == "" || strings.HasSuffix(kind, "List")) {
			hasItems, r.fromYAML = true, false // the kind that follows them is the proof
			if err := r.itemsField(strings.TrimSuffix(kind, "List")); err != nil {
				return err
			}
			continue
		}
		var value json.RawMessage
		if err := r.decoder.Decode(&value); err != nil {
			return err
		}
		if fields[key] = value; key == "kind" && json.Unmarshal(value, &kind) != nil {
			return errNotAnObject
		}
	}
	if _, err := r.decoder.Token(); err != nil {
		return err
	}

	switch {
	case kind == "" || hasItems && !strings.HasSuffix(kind, "List"):
		return errors.New("it has no kind, or not that of a list: it is truncated, or is not from Kubernetes")
	case kind == "Table":
		return errors.New("it is a table, which lacks the pods' status; " + saveHint)
	case kind == "Status":
		return fmt.Errorf("it is an error from the API server: %s", fields["message"])
	case hasItems:
		return nil
	case kind == "List" || kind == "PodList":
		return errors.New("the list has no items field: it is truncated")
	}
	data, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	return r.object(json.NewDecoder(bytes.NewReader(data)), "")
}

var errNotAnObject = errors.New("it is truncated, or is not a Kubernetes object; " + saveHint)

func (r *jsonReader) itemsField(kind string) error {
	switch open, err := r.decoder.Token(); {
	case err != nil || open == nil:
		return err
	case open != json.Delim('['):
		return errors.New("items is not an array")
	}
	return r.items(kind)
}

// items reads to the end of an array. The kind is that of items that state none.
func (r *jsonReader) items(kind string) error {
	for n := 1; r.decoder.More(); n++ {
		if r.limit != nil {
			r.limit.reset()
		}
		if err := r.object(r.decoder, kind); err != nil {
			return fmt.Errorf("item %d: %w", n, err)
		}
	}
	_, err := r.decoder.Token()
	return err
}

// object takes in the next value if it is a pod, an event, a ConfigMap or a nested
// list, and passes over the rest, whose fields need not fit ours.
func (r *jsonReader) object(from *json.Decoder, listed string) error {
	var o object
	err := from.Decode(&o)
	var mismatch *json.UnmarshalTypeError
	switch {
	case errors.As(err, &mismatch) && mismatch.Field == "":
		return errNotAnObject
	case err != nil && mismatch == nil && o.Kind == "":
		return err // decoding stopped before it told us what this is
	}

	switch kind := cmp.Or(o.Kind, listed); {
	case o.Items != nil && strings.HasSuffix(kind, "List"):
		return r.nestedList(o.Items, strings.TrimSuffix(kind, "List"))
	case strings.Contains(o.APIVersion, "/") && !strings.HasPrefix(o.APIVersion, eventsv1.GroupName+"/"):
		return nil // another group's, even if it is called Pod
	case strings.EqualFold(kind, "Pod") || kind == "" && len(o.Spec.Containers) > 0:
		if o.SnakeCaseVersion != nil {
			return errors.New("its keys are in snake_case, as from the Python client's to_dict; " + saveHint)
		}
		return r.pod(o.pod(), err)
	case o.APIVersion == "v1" && len(o.Spec.Containers) > 0:
		return fmt.Errorf("%.253q has containers, but its kind is %.63q and not Pod", o.Name, kind)
	case kind == "Event" || kind == "" && o.subject() != corev1.ObjectReference{}:
		if err != nil {
			return fmt.Errorf("event %q is truncated or malformed: %w", o.Name, err)
		}
		return r.inv.addEvent(o.event())
	case kind == "ConfigMap":
		return r.inv.addRecord(&corev1.ConfigMap{ObjectMeta: o.ObjectMeta, Data: map[string]string{"status": o.Data.Status}})
	case kind == "" && o.Name == "":
		return errors.New("it has no kind and no name: it is truncated, or is not from Kubernetes")
	}
	return nil
}

func (r *jsonReader) pod(pod *corev1.Pod, decodeErr error) error {
	switch {
	case decodeErr != nil && pod.Name == "":
		return fmt.Errorf("a pod is truncated or malformed: %w", decodeErr)
	case decodeErr != nil:
		return fmt.Errorf("pod %q is truncated or malformed: %w", pod.Name, decodeErr)
	case pod.Name == "":
		return errors.New("a pod has no name: it is truncated, or is only a template")
	case r.fromYAML && pod.ResourceVersion != "" && !slices.Contains(phases, pod.Status.Phase):
		// YAML has no closing bracket, but kubectl writes the phase near the end.
		return fmt.Errorf("pod %q was saved from a server but has no phase: it is truncated", pod.Name)
	default:
		return r.inv.addPod(pod)
	}
}
