package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
)

var phases = []corev1.PodPhase{corev1.PodPending, corev1.PodRunning, corev1.PodSucceeded, corev1.PodFailed, corev1.PodUnknown}

// isForeign reports whether the object is another API group's, even if it is called Pod.
func (o *object) isForeign() bool {
	group, _, grouped := strings.Cut(o.APIVersion, "/")
	return grouped && group != eventsv1.GroupName
}

// kind goes by the fields if none is stated: the API server omits that of a
// list's items, and client-go that of the list too.
func (o *object) kind() string {
	switch {
	case o.Kind != "":
		return o.Kind
	case o.hasItems:
		return "List"
	case len(o.Spec.Containers) > 0:
		return "Pod"
	case o.subject() != corev1.ObjectReference{}:
		return "Event"
	case o.Data.Status != "":
		return "ConfigMap"
	}
	return ""
}

// checkDocument refuses an outermost object that cannot be what the user meant to save.
func checkDocument(o *object, at place) error {
	// kubectl's YAML starts with the version, and has the kind after the items.
	lostKind := at.mayBeCut && o.APIVersion != "" && o.Kind == ""
	switch kind := o.kind(); {
	case kind == "" || lostKind:
		return errors.New("it has no kind: it is truncated, or is not from Kubernetes")
	case kind == "Table":
		return errors.New("it is a table, which lacks the pods' status; " + saveHint)
	case !o.hasItems && (kind == "List" || kind == "PodList"):
		return errors.New("the list has no items field: it is truncated")
	}
	return nil
}

// addObject takes in a pod, an event or a ConfigMap, and passes over the rest, whose fields need not fit ours.
func (inv *inventory) addObject(o *object, at place) error {
	switch kind := o.kind(); {
	case o.hasItems && !strings.HasSuffix(kind, "List"):
		return fmt.Errorf("it has items, but its kind is %.63q: it is truncated, or is not from Kubernetes", kind)
	case o.hasItems, o.isForeign():
		return nil
	case kind == "Status":
		return fmt.Errorf("it is an error from the API server: %s", o.Message)
	case strings.EqualFold(kind, "Pod"):
		if err := checkPod(o, at); err != nil {
			return err
		}
		return inv.addPod(o.pod())
	case o.APIVersion == "v1" && len(o.Spec.Containers) > 0:
		return fmt.Errorf("%.253q has containers, but its kind is %.63q and not Pod", o.Name, kind)
	case kind == "Event" && o.misfit != nil:
		return fmt.Errorf("event %q is truncated or malformed: %w", o.Name, o.misfit)
	case kind == "Event":
		return inv.addEvent(o.event())
	case kind == "ConfigMap":
		return inv.addRecord(&corev1.ConfigMap{ObjectMeta: o.ObjectMeta, Data: map[string]string{"status": o.Data.Status}})
	case kind == "" && o.Name == "":
		return errors.New("it has no kind and no name: it is truncated, or is not from Kubernetes")
	}
	return nil
}

func checkPod(o *object, at place) error {
	switch {
	case o.SnakeCaseVersion != nil:
		return errors.New("its keys are in snake_case, as from the Python client's to_dict; " + saveHint)
	case o.misfit != nil && o.Name == "":
		return fmt.Errorf("a pod is truncated or malformed: %w", o.misfit)
	case o.misfit != nil:
		return fmt.Errorf("pod %q is truncated or malformed: %w", o.Name, o.misfit)
	case o.Name == "":
		return errors.New("a pod has no name: it is truncated, or is only a template")
	case at.mayBeCut && o.ResourceVersion != "" && !slices.Contains(phases, o.Status.Phase):
		// YAML has no closing bracket, but kubectl writes the phase near the end.
		return fmt.Errorf("pod %q was saved from a server but has no phase: it is truncated", o.Name)
	}
	return nil
}
