package conformance

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func (s *server) createConfigMap(meta metav1.ObjectMeta) *corev1.ConfigMap {
	s.Helper()
	cm, err := s.configMaps.Create(s.ctx, &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{"state": "old"}}, metav1.CreateOptions{})
	require.NoError(s, err)
	return cm
}

func (s *server) patchConfigMap(name, patch string) error {
	_, err := s.configMaps.Patch(s.ctx, name, types.JSONPatchType, []byte(patch), metav1.PatchOptions{})
	return err
}

func TestCreateSetsSystemFieldsAndDefaults(t *testing.T) {
	onBoth(t, func(s *server) {
		since := time.Now().Truncate(time.Second)
		pod := s.create("p", func(p *corev1.Pod) { p.UID, p.Status.Phase = "mine", corev1.PodRunning })
		assert.Len(s, pod.UID, 36)
		assert.NotEmpty(s, pod.ResourceVersion)
		assert.Equal(s, s.namespace, pod.Namespace)
		assert.WithinRange(s, pod.CreationTimestamp.Time, since, time.Now())
		assert.Zero(s, pod.CreationTimestamp.Nanosecond())
		assert.EqualValues(s, 1, pod.Generation)
		assert.Equal(s, corev1.PodPending, pod.Status.Phase)
		assert.Equal(s, corev1.RestartPolicyAlways, pod.Spec.RestartPolicy)
		assert.EqualValues(s, 30, *pod.Spec.TerminationGracePeriodSeconds)

		gated := s.create("gated", func(p *corev1.Pod) { p.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: hold}} })
		require.Len(s, gated.Status.Conditions, 1)
		assert.Equal(s, corev1.PodReasonSchedulingGated, gated.Status.Conditions[0].Reason)
	})
}

func TestGenerateNameGivesFreshNames(t *testing.T) {
	onBoth(t, func(s *server) {
		generated := func(p *corev1.Pod) { p.GenerateName = strings.Repeat("w", 70) }
		first, second := s.create("", generated), s.create("", generated)
		assert.Regexp(s, "^w{58}[a-z0-9]{5}$", first.Name)
		assert.NotEqual(s, first.Name, second.Name)
	})
}

func TestInvalidPodIsRefused(t *testing.T) {
	onBoth(t, func(s *server) {
		for field, damage := range map[string]option{
			"metadata.name":              func(p *corev1.Pod) { p.Name = "Not_A_Name" },
			"metadata.labels":            inJob(strings.Repeat("x", 64)),
			"metadata.annotations":       func(p *corev1.Pod) { p.Annotations = map[string]string{"a b": ""} },
			"metadata.ownerReferences":   func(p *corev1.Pod) { p.OwnerReferences = []metav1.OwnerReference{{Name: "no-uid"}} },
			"spec.containers":            func(p *corev1.Pod) { p.Spec.Containers = nil },
			"spec.containers[0].image":   func(p *corev1.Pod) { p.Spec.Containers[0].Image = "" },
			"spec.containers[0].name":    func(p *corev1.Pod) { p.Spec.Containers[0].Name = "a.b" },
			"spec.containers[1].name":    func(p *corev1.Pod) { p.Spec.Containers = append(p.Spec.Containers, p.Spec.Containers[0]) },
			"spec.hostname":              func(p *corev1.Pod) { p.Spec.Hostname = strings.Repeat("x", 64) },
			"spec.restartPolicy":         func(p *corev1.Pod) { p.Spec.RestartPolicy = "Sometimes" },
			"spec.activeDeadlineSeconds": func(p *corev1.Pod) { p.Spec.ActiveDeadlineSeconds = new(int64(0)) },
		} {
			_, err := s.pods.Create(s.ctx, newPod("p", damage), metav1.CreateOptions{})
			s.refused(metav1.StatusReasonInvalid, err)
			require.ErrorContains(s, err, field)
		}
		_, err := s.pods.Create(s.ctx, newPod("p", func(p *corev1.Pod) { p.Namespace = "other" }), metav1.CreateOptions{})
		s.refused(metav1.StatusReasonBadRequest, err)
		_, err = s.pods.Create(s.ctx, newPod("p", func(p *corev1.Pod) { p.ResourceVersion = "5" }), metav1.CreateOptions{})
		require.ErrorContains(s, err, "resourceVersion should not be set")
		assert.Empty(s, s.list(metav1.ListOptions{}).Items)
	})
}

func TestInvalidConfigMapIsRefused(t *testing.T) {
	onBoth(t, func(s *server) {
		cm := s.createConfigMap(metav1.ObjectMeta{Name: "c"})
		for _, data := range []map[string]string{{"a/b": ""}, {"big": strings.Repeat("x", 1<<20+1)}} {
			cm.Data = data
			_, err := s.configMaps.Update(s.ctx, cm, metav1.UpdateOptions{})
			s.refused(metav1.StatusReasonInvalid, err)
		}
		require.NoError(s, s.patchConfigMap("c", `[{"op":"add","path":"/immutable","value":true}]`))
		s.refused(metav1.StatusReasonInvalid, s.patchConfigMap("c", `[{"op":"remove","path":"/data/state"}]`))
	})
}

func TestUpdateChecksVersionAndUID(t *testing.T) {
	onBoth(t, func(s *server) {
		pod := s.create("p")
		s.setPhase("p", corev1.PodRunning)
		inJob("one")(pod)
		_, err := s.pods.Update(s.ctx, pod, metav1.UpdateOptions{})
		s.refused(metav1.StatusReasonConflict, err)
		_, err = s.pods.UpdateStatus(s.ctx, pod, metav1.UpdateOptions{})
		s.refused(metav1.StatusReasonConflict, err)

		pod.ResourceVersion = ""
		assert.Equal(s, "one", s.must(s.pods.Update(s.ctx, pod, metav1.UpdateOptions{})).Labels["job"])
		pod.UID = "other"
		_, err = s.pods.Update(s.ctx, pod, metav1.UpdateOptions{})
		s.refused(metav1.StatusReasonConflict, err)
		_, err = s.pods.Update(s.ctx, newPod("missing"), metav1.UpdateOptions{})
		s.refused(metav1.StatusReasonNotFound, err)
	})
}

func TestMergePatchChecksVersionAndUID(t *testing.T) {
	onBoth(t, func(s *server) {
		stale := s.create("p")
		s.setPhase("p", corev1.PodRunning)
		_, err := s.merge("p", fmt.Sprintf(`{"metadata":{"resourceVersion":%q,"labels":{"a":"b"}}}`, stale.ResourceVersion))
		s.refused(metav1.StatusReasonConflict, err)
		_, err = s.merge("p", `{"metadata":{"uid":"other"}}`)
		s.refused(metav1.StatusReasonInvalid, err)
		_, err = s.merge("p", `{"metadata":{"labels":{"a":"not a value"}}}`)
		s.refused(metav1.StatusReasonInvalid, err)
		_, err = s.merge("p", `{`)
		s.refused(metav1.StatusReasonBadRequest, err)
		_, err = s.merge("missing", `{}`)
		s.refused(metav1.StatusReasonNotFound, err)
	})
}

func TestOnlySomeOfASpecCanChange(t *testing.T) {
	onBoth(t, func(s *server) {
		s.create("p")
		patch := []byte(`{"spec":{"containers":[{"name":"main","image":"newer"}]}}`)
		pod := s.must(s.pods.Patch(s.ctx, "p", types.StrategicMergePatchType, patch, metav1.PatchOptions{}))
		assert.Equal(s, "newer", pod.Spec.Containers[0].Image)
		assert.EqualValues(s, 2, pod.Generation)
		_, err := s.merge("p", `{"spec":{"nodeName":"node-1"}}`)
		s.refused(metav1.StatusReasonInvalid, err)

		require.NoError(s, s.bind("p"))
		assert.Equal(s, "node-1", s.get("p").Spec.NodeName)
		s.refused(metav1.StatusReasonConflict, s.bind("p"))
	})
}

func TestOneOfSixteenRacingWritersWins(t *testing.T) {
	onBoth(t, func(s *server) {
		race := func(write func(value string) error) map[metav1.StatusReason]int {
			var wg sync.WaitGroup
			errs := make([]error, 16)
			for i := range errs {
				wg.Go(func() { errs[i] = write(fmt.Sprint(i)) })
			}
			wg.Wait()
			outcomes := map[metav1.StatusReason]int{}
			for _, err := range errs {
				if err == nil {
					outcomes["Won"]++
				} else {
					outcomes[apierrors.ReasonForError(err)]++
				}
			}
			return outcomes
		}
		read := s.createConfigMap(metav1.ObjectMeta{Name: "updated"})
		assert.Equal(s, map[metav1.StatusReason]int{"Won": 1, metav1.StatusReasonConflict: 15}, race(func(value string) error {
			cm := read.DeepCopy()
			cm.Data["state"] = value
			_, err := s.configMaps.Update(s.ctx, cm, metav1.UpdateOptions{})
			return err
		}))
		s.createConfigMap(metav1.ObjectMeta{Name: "patched"})
		assert.Equal(s, map[metav1.StatusReason]int{"Won": 1, metav1.StatusReasonInvalid: 15}, race(func(value string) error {
			return s.patchConfigMap("patched",
				`[{"op":"test","path":"/data/state","value":"old"},{"op":"replace","path":"/data/state","value":"`+value+`"}]`)
		}))
	})
}

func TestJSONPatchFailuresLookAlike(t *testing.T) {
	onBoth(t, func(s *server) {
		s.createConfigMap(metav1.ObjectMeta{Name: "c"})
		require.NoError(s, s.patchConfigMap("c", `[{"op":"test","path":"/data/absent","value":null}]`))
		for _, patch := range []string{
			`[{"op":"test","path":"/data/state","value":"other"}]`,
			`[{"op":"test","path":"/data/state","value":null}]`,
			`[{"op":"add","path":"/metadata/labels/a","value":"b"}]`,
		} {
			err := s.patchConfigMap("c", patch)
			s.refused(metav1.StatusReasonInvalid, err)
			require.EqualError(s, err, "the server rejected our request due to an error in our request")
		}
		s.refused(metav1.StatusReasonBadRequest, s.patchConfigMap("c", `{}`))
	})
}

func TestWritesThatChangeNothingLeaveNoTrace(t *testing.T) {
	onBoth(t, func(s *server) {
		pod := s.create("p")
		w := s.watch(metav1.ListOptions{})
		assert.Equal(s, pod.ResourceVersion, s.must(s.pods.Update(s.ctx, pod, metav1.UpdateOptions{})).ResourceVersion)
		assert.Equal(s, pod.ResourceVersion, s.setPhase("p", corev1.PodPending).ResourceVersion)

		inJob("one")(pod)
		s.must(s.pods.Update(s.ctx, pod, metav1.UpdateOptions{DryRun: dryRun}))
		s.must(s.pods.Create(s.ctx, newPod("dry"), metav1.CreateOptions{DryRun: dryRun}))
		require.NoError(s, s.pods.Delete(s.ctx, "p", metav1.DeleteOptions{DryRun: dryRun}))
		s.create("marker")
		s.expect(w, "ADDED marker")
	})
}

func TestStatusAndSpecAreWrittenApart(t *testing.T) {
	onBoth(t, func(s *server) {
		pod := s.create("p")
		pod.Status.Phase = corev1.PodFailed
		assert.Equal(s, corev1.PodPending, s.must(s.pods.Update(s.ctx, pod, metav1.UpdateOptions{})).Status.Phase)

		inJob("one")(pod)
		pod.Spec.Containers[0].Image = "newer"
		pod.Status.StartTime = new(metav1.NewTime(time.Unix(1000, 5)))
		pod = s.must(s.pods.UpdateStatus(s.ctx, pod, metav1.UpdateOptions{}))
		assert.Equal(s, corev1.PodFailed, pod.Status.Phase)
		assert.Equal(s, "trainer", pod.Spec.Containers[0].Image)
		assert.Equal(s, "one", pod.Labels["job"])
		assert.Zero(s, pod.Status.StartTime.Nanosecond())
		assert.Equal(s, corev1.PodRunning, s.setPhase("p", corev1.PodRunning).Status.Phase, "a phase can go back")
	})
}

func TestCancelledContextWritesNothing(t *testing.T) {
	onBoth(t, func(s *server) {
		ctx, cancel := context.WithCancel(s.ctx)
		cancel()
		pod, err := s.pods.Create(ctx, newPod("p"), metav1.CreateOptions{})
		require.ErrorIs(s, err, context.Canceled)
		assert.Equal(s, &corev1.Pod{}, pod, "an error comes with an empty object, not nil")
		s.requireGone("p")
	})
}
