package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/lifecycle"
)

// A definition is stored as JSON under one of these keys. Escapes can make that
// several times as long as the manifest, so a long one is compressed.
const (
	definitionKey = "definition"
	compressedKey = "definition.gz" // in binaryData
)

// maxInflated is more than any template comes to, and bounds what a damaged record costs.
const maxInflated = 32 * maxTemplate

func readDefinition(cm *corev1.ConfigMap) (d definition, err error) {
	key, text := definitionKey, []byte(cm.Data[definitionKey])
	if compressed, ok := cm.BinaryData[compressedKey]; ok {
		key = compressedKey
		text, err = inflate(compressed)
	}
	if err == nil {
		err = json.Unmarshal(text, &d)
	}
	if err != nil {
		return d, fmt.Errorf("%w: configmap %s: key %q: %w", lifecycle.ErrDamaged, cm.Name, key, err)
	}
	return d, nil
}

func inflate(compressed []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(r, maxInflated))
}

func (d definition) writeTo(cm *corev1.ConfigMap) error {
	var text, compressed bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(d); err != nil {
		return err
	}
	if text.Len() <= maxTemplate {
		cm.Data[definitionKey], cm.BinaryData = text.String(), nil
		return nil
	}
	w := gzip.NewWriter(&compressed)
	_, err := text.WriteTo(w)
	err = errors.Join(err, w.Close())
	delete(cm.Data, definitionKey)
	cm.BinaryData = map[string][]byte{compressedKey: compressed.Bytes()}
	return err
}

// checkStorable refuses a template that its aliases have made too large even when it is compressed.
func checkStorable(template *corev1.Pod) error {
	cm := &corev1.ConfigMap{Data: map[string]string{}}
	err := definition{Template: template}.writeTo(cm)
	if len(cm.BinaryData[compressedKey]) > maxTemplate {
		return fmt.Errorf("with its aliases expanded and then compressed, it is larger than the limit of %d KiB", maxTemplate>>10)
	}
	return err
}
