package podtest_test

import (
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/podtest"
)

func TestAdmitChangesAndDeniesPods(t *testing.T) {
	injected := map[string]string{"team": "a"}
	f := newFixture(t, podtest.Options{Admit: func(pod, old *corev1.Pod) error {
		switch {
		case old != nil:
			return errors.New("no updates")
		case pod.Name == "forbidden":
			return apierrors.NewForbidden(corev1.Resource("pods"), pod.Name, errors.New("by policy"))
		case pod.Name == "damaged":
			pod.Spec.Containers = nil
		}
		pod.Labels = injected
		return nil
	}})
	assert.Equal(t, injected, f.create(newPod("p")).Labels)
	injected["team"] = "b"
	assert.True(t, apierrors.IsForbidden(f.tryCreate("forbidden")))
	assert.True(t, apierrors.IsInvalid(f.tryCreate("damaged")), "validation follows admission")

	patch := []byte(`{"metadata":{"annotations":{"a":"b"}}}`)
	_, err := f.pods.Patch(t.Context(), "p", types.MergePatchType, patch, metav1.PatchOptions{})
	var denial *apierrors.StatusError
	require.ErrorAs(t, err, &denial)
	require.EqualError(t, err, `admission webhook "podtest" denied the request: no updates`)
	assert.EqualValues(t, http.StatusBadRequest, denial.ErrStatus.Code)
	pod, err := f.pods.Patch(t.Context(), "p", types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	require.NoError(t, err)
	assert.Equal(t, "a", pod.Labels["team"], "the stored pod shares nothing with the hook")
}
