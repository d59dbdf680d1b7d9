package conformance

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestListHonoursSelectors(t *testing.T) {
	onBoth(t, func(s *server) {
		s.create("c")
		s.create("b", inJob("one"), bound)
		s.create("a", inJob("one"))
		s.must(s.merge("b", `{"metadata":{"labels":{"job":"two"}}}`))
		s.setPhase("a", corev1.PodFailed)
		for _, tc := range []struct {
			labels, fields string
			want           []string
		}{
			{"", "", []string{"a", "b", "c"}},
			{"job=one", "", []string{"a"}},
			{"job=two", "", []string{"b"}},
			{"job=one,job=two", "", nil},
			{"job in (one,two)", "", []string{"a", "b"}},
			{"job!=one", "", []string{"b", "c"}},
			{"!job", "", []string{"c"}},
			{"", "metadata.name=b", []string{"b"}},
			{"", "metadata.name=missing", nil},
			{"job=one", "metadata.name=b", nil},
			{"", "metadata.name!=b,status.phase=Pending", []string{"c"}},
			{"", "spec.nodeName=node-1", []string{"b"}},
		} {
			assert.Equal(s, tc.want, names(s.list(metav1.ListOptions{LabelSelector: tc.labels, FieldSelector: tc.fields})), "%+v", tc)
		}
		everywhere, err := s.client.CoreV1().Pods("").List(s.ctx, metav1.ListOptions{LabelSelector: "job=two", FieldSelector: "metadata.namespace=" + s.namespace})
		require.NoError(s, err)
		assert.Equal(s, []string{"b"}, names(everywhere))
	})
}

func TestMalformedSelectorIsABadRequest(t *testing.T) {
	onBoth(t, func(s *server) {
		for _, opts := range []metav1.ListOptions{{LabelSelector: "job in ("}, {FieldSelector: "spec.unknown=x"}} {
			_, err := s.pods.List(s.ctx, opts)
			s.refused(metav1.StatusReasonBadRequest, err)
			_, err = s.pods.Watch(s.ctx, opts)
			s.refused(metav1.StatusReasonBadRequest, err)
		}
	})
}

func TestPagesShowOneMoment(t *testing.T) {
	onBoth(t, func(s *server) {
		for _, name := range []string{"a", "b", "c", "d"} {
			s.create(name)
		}
		first := s.list(metav1.ListOptions{Limit: 2})
		assert.Equal(s, []string{"a", "b"}, names(first))
		s.delete("c")
		s.create("e")
		second := s.list(metav1.ListOptions{Limit: 2, Continue: first.Continue})
		assert.Equal(s, []string{"c", "d"}, names(second))
		assert.Equal(s, first.ResourceVersion, second.ResourceVersion)
		assert.Empty(s, second.Continue)

		_, err := s.pods.List(s.ctx, metav1.ListOptions{Continue: "not a token"})
		s.refused(metav1.StatusReasonBadRequest, err)
	})
}

func TestEventsAreSelectedByTheirObject(t *testing.T) {
	onBoth(t, func(s *server) {
		events := s.client.CoreV1().Events(s.namespace)
		record := func(name, namespace string, about *corev1.Pod) error {
			_, err := events.Create(s.ctx, &corev1.Event{
				ObjectMeta:     metav1.ObjectMeta{Name: name},
				InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: namespace, Name: about.Name, UID: about.UID},
			}, metav1.CreateOptions{})
			return err
		}
		require.NoError(s, record("earlier", s.namespace, s.create("p")))
		s.delete("p")
		pod := s.create("p")
		require.NoError(s, record("current", s.namespace, pod))
		s.refused(metav1.StatusReasonInvalid, record("misplaced", "other", pod))

		for selector, want := range map[string]int{"involvedObject.name=p": 2, "involvedObject.kind=Pod,involvedObject.uid=" + string(pod.UID): 1} {
			list, err := events.List(s.ctx, metav1.ListOptions{FieldSelector: selector})
			require.NoError(s, err)
			require.Len(s, list.Items, want)
			assert.Equal(s, "current", list.Items[0].Name)
		}
	})
}
