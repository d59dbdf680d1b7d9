package podsteward

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/grouping"
)

func keyAfter(edit func(*Spec)) string {
	pod := corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "trainer", Args: []string{"a", "b"}}}}
	spec := Spec{Groups: []Group{
		{Name: "driver", Size: 1, Template: corev1.PodTemplateSpec{Spec: *pod.DeepCopy()}},
		{Name: "worker", Size: 4, Slice: 2, Template: corev1.PodTemplateSpec{Spec: pod}},
	}}
	edit(&spec)
	return spec.hashedKey()
}

func TestTheKeyOfTemplatesChangesOnlyWithWhatNeedsNewPods(t *testing.T) {
	key := keyAfter(func(*Spec) {})
	assert.Equal(t, "21df379e3fe2949432c99c85", key, "stored jobs would restart at their next edit")
	assert.Equal(t, key, keyAfter(func(s *Spec) {
		g := &s.Groups[1]
		g.Size, g.Parallelism, g.MaxFailed, s.Suspend, s.Retention = 8, 2, 2, true, time.Minute
		g.Template.Labels, g.Template.Annotations = map[string]string{"a": "b"}, map[string]string{"a": "b"}
		g.Template.Spec.NodeSelector, g.Template.Spec.Tolerations = map[string]string{"a": "b"}, []corev1.Toleration{{Key: "a"}}
		g.Template.Spec.SchedulingGates, g.Template.Spec.SecurityContext = []corev1.PodSchedulingGate{{Name: "a"}}, &corev1.PodSecurityContext{}
	}))
	for name, edit := range map[string]func(*Spec){
		"an image":                    func(s *Spec) { s.Groups[1].Template.Spec.Containers[0].Image = "other" },
		"the order of arguments":      func(s *Spec) { s.Groups[1].Template.Spec.Containers[0].Args = []string{"b", "a"} },
		"a false that was unset":      func(s *Spec) { s.Groups[1].Template.Spec.HostUsers = ptr.To(false) },
		"a Slice":                     func(s *Spec) { s.Groups[1].Slice = 1 },
		"a name":                      func(s *Spec) { s.Groups[1].Name = "other" },
		"the Size of an unsliced one": func(s *Spec) { s.Groups[0].Size = 2 },
	} {
		assert.NotEqual(t, key, keyAfter(edit), name)
	}
}

func TestAHostnameIsValidAndDistinct(t *testing.T) {
	seen := map[string]bool{}
	for _, name := range []string{"train", "Train", "a.b", "a-b", strings.Repeat("x", 63), strings.Repeat("x", 62) + "y"} {
		for _, group := range []string{"w", strings.Repeat("g", 63), strings.Repeat("g", 62)} {
			host := Member{Submission: grouping.Submission{Job: grouping.Job{Name: name}}, Group: group, Index: 99_999}.Hostname()
			assert.Empty(t, validation.IsDNS1123Label(host))
			assert.False(t, seen[host], host)
			seen[host] = true
		}
	}
}
