package podsteward

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// hashedKey returns the restart key as the status holds it. Stored jobs depend on it, so it must never change.
func (s Spec) hashedKey() string {
	fromTemplates := s.RestartKey == "" && s.Pod == nil && len(s.Groups) > 0
	if s.RestartKey == "" && !fromTemplates {
		return ""
	}
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%d %t %t %s", s.Members, s.Launch != nil, s.External, s.RestartKey)
	for i := range s.Groups {
		g := &s.Groups[i]
		if _, _ = fmt.Fprintf(hash, "\x00%s/%d", g.Name, g.Slice); g.Slice == 0 {
			_, _ = fmt.Fprintf(hash, "=%d", g.Size)
		}
		if fromTemplates {
			writeTemplate(hash, g.Template.Spec)
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

// writeTemplate writes the values that a pod's spec sets, but for those that Kueue edits as it admits a job.
func writeTemplate(w io.Writer, spec corev1.PodSpec) {
	spec.NodeSelector, spec.Affinity, spec.Tolerations, spec.SchedulingGates = nil, nil, nil, nil
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&spec) // every PodSpec converts
	writeValues(w, "", fields)
}

// writeValues leaves out nulls and empty objects, in which versions of k8s.io/api differ.
func writeValues(w io.Writer, path string, value any) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			writeValues(w, path+"."+strconv.Quote(key), value[key])
		}
	case []any:
		for i, item := range value {
			writeValues(w, path+"."+strconv.Itoa(i), item)
		}
	default:
		_, _ = fmt.Fprintf(w, "\x00%s=%q", path, fmt.Sprint(value))
	}
}
