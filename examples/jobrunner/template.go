package main

import (
	"bufio"
	"bytes"
	_ "embed"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/podsteward/podsteward/examples/internal/yamljson"
)

// maxTemplate leaves room for the status in a ConfigMap of 1 MiB.
const maxTemplate = 512 << 10

// The size does not bound the work: "{}" may decode to a whole container, in every member.
const (
	maxObjects    = 25_000
	maxContainers = 1000
)

//go:embed pod.yaml
var builtInTemplate []byte

func readTemplate(path string) (*corev1.Pod, error) {
	if path == "" {
		return parseTemplate(bytes.NewReader(builtInTemplate))
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("template: %w", err)
	}
	defer func() { _ = file.Close() }()
	pod, err := parseTemplate(file)
	if err != nil {
		return nil, fmt.Errorf("template %s: %w", path, err)
	}
	return pod, nil
}

// parseTemplate reads one Pod in YAML or JSON, in UTF-8 or, as PowerShell saves it, UTF-16.
func parseTemplate(r io.Reader) (*corev1.Pod, error) {
	text := transform.NewReader(r, unicode.BOMOverride(encoding.UTF8Validator))
	data, err := io.ReadAll(io.LimitReader(text, maxTemplate+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxTemplate {
		return nil, fmt.Errorf("it is larger than %d KiB", maxTemplate>>10)
	}
	document, err := onlyDocument(data)
	if err != nil {
		return nil, err
	}
	var kind metav1.TypeMeta
	if json.UnmarshalCaseSensitivePreserveInts(document, &kind) != nil || kind.Kind != "Pod" || kind.APIVersion != "v1" {
		return nil, fmt.Errorf("it is not a v1 Pod: its kind is %.50q and its apiVersion %.50q", kind.Kind, kind.APIVersion)
	}
	if countObjects(document) > maxObjects {
		return nil, fmt.Errorf("it has more than the limit of %d objects", maxObjects)
	}
	var pod corev1.Pod
	unknown, err := json.UnmarshalStrict(document, &pod)
	if err := errors.Join(err, errors.Join(unknown...)); err != nil {
		return nil, err
	}
	if len(pod.Spec.Containers) == 0 {
		return nil, errors.New("the Pod has no containers")
	}
	if len(pod.Spec.Containers)+len(pod.Spec.InitContainers) > maxContainers {
		return nil, fmt.Errorf("the Pod has more than the limit of %d containers", maxContainers)
	}
	template := templateOf(&pod)
	return template, checkStorable(template)
}

// countObjects counts nulls too, since one in a list decodes to an empty object.
func countObjects(document []byte) (objects int) {
	for decoder := stdjson.NewDecoder(bytes.NewReader(document)); ; {
		switch token, err := decoder.Token(); {
		case err != nil:
			return objects
		case token == nil, token == stdjson.Delim('{'):
			objects++
		}
	}
}

// templateOf drops what belongs to one pod, which may have been saved from a cluster.
func templateOf(pod *corev1.Pod) *corev1.Pod {
	template := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Labels: pod.Labels, Annotations: pod.Annotations, Finalizers: pod.Finalizers},
		Spec:       pod.Spec,
	}
	if saved := pod.UID != "" || pod.ResourceVersion != "" || !pod.CreationTimestamp.IsZero() || pod.Status.Phase != ""; !saved {
		return template
	}
	// The scheduler set the node and a debugger added these containers. The old pod's
	// controller would take the members for its own by its labels.
	template.Spec.NodeName, template.Spec.EphemeralContainers = "", nil
	maps.DeleteFunc(template.Labels, func(key, _ string) bool { return isControllerKey(key) })
	maps.DeleteFunc(template.Annotations, func(key, _ string) bool { return isControllerKey(key) })
	template.Finalizers = slices.DeleteFunc(template.Finalizers, isControllerKey)
	template.Spec.SchedulingGates = slices.DeleteFunc(template.Spec.SchedulingGates,
		func(gate corev1.PodSchedulingGate) bool { return isControllerKey(gate.Name) })
	return template
}

// isControllerKey reports whether a Steward, a Job or another built-in controller writes the key.
func isControllerKey(key string) bool {
	return strings.HasPrefix(key, "podsteward.dev/") || strings.HasPrefix(key, "batch.kubernetes.io/") ||
		slices.Contains([]string{"controller-uid", "job-name", "pod-template-hash", "controller-revision-hash"}, key)
}

// onlyDocument returns, as JSON, the one document that is not empty.
func onlyDocument(data []byte) ([]byte, error) {
	if stdjson.Valid(data) { // YAML lacks some of JSON's escapes
		var value any
		repeated, err := json.UnmarshalStrict(data, &value)
		if err := errors.Join(err, errors.Join(repeated...)); err != nil {
			return nil, err
		}
		return stdjson.Marshal(value) // 2.0 becomes 2, as in kubectl
	}
	var found []byte
	for documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(data))); ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			document, err = toJSON(document)
		}
		if err != nil {
			return nil, fmt.Errorf("it is not a Pod in YAML or JSON: %w", err)
		}
		if string(document) == "null" {
			continue
		}
		if found != nil {
			return nil, errors.New("it must hold one Pod, and holds 2 documents or more")
		}
		found = document
	}
	if found == nil {
		return nil, errors.New("it must hold one Pod, and holds 0 documents")
	}
	return found, nil
}

// toJSON reads YAML as kubectl does, once it is known not to grow out of bounds.
func toJSON(document []byte) ([]byte, error) {
	var root yamlnode.Node
	if err := yamlnode.Unmarshal(document, &root); err != nil {
		return nil, err
	}
	if err := yamljson.Check(&root, 4*maxTemplate); err != nil {
		return nil, err
	}
	return yaml.YAMLToJSONStrict(document)
}
