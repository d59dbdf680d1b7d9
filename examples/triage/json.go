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

	"github.com/podsteward/podsteward/issues"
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
	// fromYAML says that a complete value is no proof of complete input.
	fromYAML bool
}

var phases = []corev1.PodPhase{corev1.PodPending, corev1.PodRunning, corev1.PodSucceeded, corev1.PodFailed, corev1.PodUnknown}

func (r *jsonReader) nestedList(data []byte) error {
	if r.depth+1 >= maxListDepth {
		return fmt.Errorf("lists are nested deeper than the limit of %d", maxListDepth)
	}
	return (&jsonReader{inv: r.inv, decoder: json.NewDecoder(bytes.NewReader(data)), depth: r.depth + 1}).document()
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
	fields, kind, hasItems := map[string]json.RawMessage{}, "", false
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
	return r.object(data, "")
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
	var item json.RawMessage
	for n := 1; r.decoder.More(); n++ {
		if r.limit != nil {
			r.limit.reset()
		}
		err := r.decoder.Decode(&item)
		if err == nil {
			err = r.object(item, kind)
		}
		if err != nil {
			return fmt.Errorf("item %d: %w", n, err)
		}
	}
	_, err := r.decoder.Token()
	return err
}

// object takes in a pod, an event or a nested list, and passes over the rest.
func (r *jsonReader) object(data []byte, listed string) error {
	// Most objects are pods, so trying that first saves a pass.
	var pod corev1.Pod
	podErr := json.Unmarshal(data, &pod)
	var header struct {
		APIVersion, Kind                 string
		InvolvedObject, Regarding, Items json.RawMessage
	}
	if header.APIVersion, header.Kind = pod.APIVersion, pod.Kind; pod.Kind != "Pod" && json.Unmarshal(data, &header) != nil {
		return errNotAnObject
	}

	switch kind := cmp.Or(header.Kind, listed); {
	case header.Items != nil && strings.HasSuffix(kind, "List"):
		return r.nestedList(data)
	case strings.Contains(header.APIVersion, "/") && !strings.HasPrefix(header.APIVersion, eventsv1.GroupName+"/"):
		return nil // another group's, even if it is called Pod
	case strings.EqualFold(kind, "Pod") || kind == "" && len(pod.Spec.Containers) > 0:
		return r.pod(&pod, podErr)
	case kind != "Event" && kind != "":
		return nil
	case header.Regarding != nil:
		var event eventsv1.Event
		if err := json.Unmarshal(data, &event); err != nil {
			return fmt.Errorf("event %q is truncated or malformed: %w", pod.Name, err)
		}
		return r.inv.addEvent(issues.CoreEvent(&event))
	case header.InvolvedObject != nil:
		var event corev1.Event
		if err := json.Unmarshal(data, &event); err != nil {
			return fmt.Errorf("event %q is truncated or malformed: %w", pod.Name, err)
		}
		return r.inv.addEvent(event)
	case kind == "" && pod.Name == "":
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
