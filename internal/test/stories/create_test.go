package stories

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/lifecycle"
)

func TestAPodThatCanNeverBeBuiltFailsTheJob(t *testing.T) {
	for cause, built := range map[string]struct {
		pod *corev1.Pod
		err error
	}{
		"no such flavour": {err: fmt.Errorf("%w: no such flavour", podsteward.ErrInvalid)},
		"elsewhere":       {pod: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "elsewhere"}, Spec: template.Spec}},
		"returned no pod": {},
	} {
		inWorld(t, 2, func(t *testing.T, w *world) {
			w.spec.Pod = func(context.Context, podsteward.Member) (*corev1.Pod, error) { return built.pod, built.err }
			w.start()
			status := w.after(0)
			assert.Equal(t, lifecycle.Failed, status.State)
			assert.Equal(t, "InvalidPod", status.Reason)
			assert.Contains(t, status.Message, cause)
			assert.Zero(t, w.count("create pods"))
		})
	}
}

func TestAnyOtherErrorFromSpecPodIsWaitedOut(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		down := errors.New("the template service is down")
		w.spec.Pod = func(context.Context, podsteward.Member) (*corev1.Pod, error) { return nil, down }
		w.start()
		assert.Contains(t, w.after(time.Hour).Blocked, down.Error())
		require.ErrorIs(t, w.lastError(), down)

		w.edit(func() { w.spec = specOf(2) })
		status := w.after(time.Minute)
		assert.Equal(t, lifecycle.Running, status.State)
		assert.Equal(t, int32(1), status.Attempt)
	})
}
