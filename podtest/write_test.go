package podtest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/podtest"
)

// Writing to a map that came back nil is a panic that only a real server would show.
func TestStoredObjectsHaveBeenOverTheWire(t *testing.T) {
	ctx, configMaps := t.Context(), newFixture(t, podtest.Options{}).CoreV1().ConfigMaps(namespace)
	sent := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "c", Labels: map[string]string{}}, Data: map[string]string{}}
	cm, err := configMaps.Create(ctx, sent, metav1.CreateOptions{})
	require.NoError(t, err)
	assert.Nil(t, cm.Labels)
	assert.Nil(t, cm.Data)

	sent.Data["key"] = "value"
	cm, err = configMaps.Update(ctx, sent, metav1.UpdateOptions{})
	require.NoError(t, err)
	assert.Nil(t, cm.Labels)

	cm, err = configMaps.Patch(ctx, "c", types.MergePatchType, []byte(`{"data":{"key":null}}`), metav1.PatchOptions{})
	require.NoError(t, err)
	assert.Nil(t, cm.Data)
}

func TestPodUpdatesFollowTheServersRules(t *testing.T) {
	for patch, refusal := range map[string]string{
		`{"spec":{"activeDeadlineSeconds":59}}`:                                                "",
		`{"spec":{"activeDeadlineSeconds":61}}`:                                                "spec.activeDeadlineSeconds",
		`{"spec":{"activeDeadlineSeconds":null}}`:                                              "spec.activeDeadlineSeconds",
		`{"spec":{"tolerations":[{"key":"b"},{"key":"a","effect":"NoExecute"}]}}`:              "",
		`{"spec":{"tolerations":[{"key":"a","effect":"NoExecute","tolerationSeconds":1000}]}}`: "",
		`{"spec":{"tolerations":[{"key":"b"}]}}`:                                               "spec.tolerations",
		`{"metadata":{"finalizers":["example.com/hold","orphan"]}}`:                            "",
		`{"metadata":{"finalizers":["hold"]}}`:                                                 "metadata.finalizers[0]",
	} {
		f, pod := newFixture(t, podtest.Options{}), newPod("p")
		pod.Spec.ActiveDeadlineSeconds = ptr.To[int64](60)
		pod.Spec.Tolerations = []corev1.Toleration{{Key: "a", Effect: corev1.TaintEffectNoExecute, TolerationSeconds: ptr.To[int64](300)}}
		f.create(pod)
		_, err := f.pods.Patch(t.Context(), "p", types.MergePatchType, []byte(patch), metav1.PatchOptions{})
		if refusal == "" {
			require.NoError(t, err, patch)
			continue
		}
		require.ErrorContains(t, err, refusal, patch)
		assert.True(t, apierrors.IsInvalid(err), err)
	}
}

func TestConfigMapsFollowTheServersRules(t *testing.T) {
	configMaps := newFixture(t, podtest.Options{}).CoreV1().ConfigMaps(namespace)
	for refusal, cm := range map[string]*corev1.ConfigMap{
		"metadata.finalizers[0]": {ObjectMeta: metav1.ObjectMeta{Finalizers: []string{"hold"}}},
		"data[a]":                {Data: map[string]string{"a": ""}, BinaryData: map[string][]byte{"a": nil}},
	} {
		cm.Name = "c"
		_, err := configMaps.Create(t.Context(), cm, metav1.CreateOptions{})
		require.ErrorContains(t, err, refusal)
		assert.True(t, apierrors.IsInvalid(err), err)
	}
}

// NotFound would tell a controller that its pod is gone.
func TestAQueueKeyInPlaceOfANameIsRefused(t *testing.T) {
	f := newFixture(t, podtest.Options{})
	_, err := f.pods.Get(t.Context(), "default/p", metav1.GetOptions{})
	require.ErrorContains(t, err, "invalid resource name")
	require.ErrorContains(t, f.pods.Delete(t.Context(), "default/p", metav1.DeleteOptions{}), "invalid resource name")
	_, err = f.CoreV1().Pods("default/p").List(t.Context(), metav1.ListOptions{})
	require.ErrorContains(t, err, "invalid namespace")
	assert.True(t, apierrors.IsInvalid(f.tryCreate("default/p")), "a create has its name in the body")
}
