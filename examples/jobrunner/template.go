package main

import (
	"bufio"
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

// maxTemplate leaves room for the status in a ConfigMap of 1 MiB.
const maxTemplate = 512 << 10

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
	var pod corev1.Pod
	unknown, err := json.UnmarshalStrict(document, &pod)
	if err := errors.Join(err, errors.Join(unknown...)); err != nil {
		return nil, err
	}
	if len(pod.Spec.Containers) == 0 {
		return nil, errors.New("the Pod has no containers")
	}
	// The rest of the metadata is that of one pod, which may have been saved from a cluster.
	meta := metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations, Finalizers: pod.Finalizers}
	return &corev1.Pod{ObjectMeta: meta, Spec: pod.Spec}, nil
}

// onlyDocument returns, as JSON, the one document that is not empty.
func onlyDocument(data []byte) ([]byte, error) {
	var found [][]byte
	for documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(data))); ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			document, err = yaml.YAMLToJSONStrict(document)
		}
		if err != nil {
			return nil, fmt.Errorf("it is not a Pod in YAML or JSON: %w", err)
		}
		if string(document) != "null" {
			found = append(found, document)
		}
	}
	if len(found) != 1 {
		return nil, fmt.Errorf("it must hold one Pod, and holds %d documents", len(found))
	}
	return found[0], nil
}
