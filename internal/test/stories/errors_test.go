package stories

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

func TestFinalizeEndsInANamespaceThatIsBeingDeleted(t *testing.T) {
	terminating := apierrors.NewForbidden(corev1.Resource("configmaps"), "", errors.New("the namespace is being terminated"))
	terminating.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: corev1.NamespaceTerminatingCause}}
	for _, refusal := range []error{terminating, apierrors.NewNotFound(corev1.Resource("namespaces"), job.Namespace)} {
		inWorld(t, 2, func(t *testing.T, w *world) {
			w.script = slowToStop
			w.start()
			w.after(time.Minute)
			w.client.Intercept(podtest.Fail("create", "", -1, refusal))
			require.NoError(t, w.cluster.CoreV1().ConfigMaps(job.Namespace).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))

			w.edit(func() { w.finalize = true })
			assert.False(t, w.lastResult().Finalized, "the pods are still stopping")
			w.after(time.Minute)
			assert.True(t, w.lastResult().Finalized)
			assert.Empty(t, w.pods())
		})
	}
}

func TestARefusalThatACallbackReturnsIsAnErrorLikeAnyOther(t *testing.T) {
	refusal := &lifecycle.RefusedError{Err: lifecycle.ErrNoRecord} // as from a call about another job
	for _, fail := range []func(*world){
		func(w *world) {
			w.spec.Prepare = func(context.Context, grouping.Submission) error { return refusal }
		},
		func(w *world) {
			w.script = func(int, int) podtest.Script { return badImage }
			w.opts.Hooks.Evidence = func(context.Context, podsteward.Incident) error { return refusal }
		},
	} {
		inWorld(t, 1, func(t *testing.T, w *world) {
			fail(w)
			w.start()
			assert.Contains(t, w.after(3*time.Second).Blocked, "refused (no record)")
			require.ErrorIs(t, w.lastError(), refusal)
			assert.Less(t, w.count("get configmaps"), 30)
		})
	}
}

func TestAStepDuringShutdownLogsNoError(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.start()
		var log strings.Builder
		ctx, cancel := context.WithCancel(klog.NewContext(t.Context(), textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(&log)))))
		cancel()
		for range 50 { // about half of them get the job's turn
			_, err := w.Sync(ctx, job, w.spec)
			require.ErrorIs(t, err, context.Canceled)
		}
		assert.Empty(t, log.String())
	})
}
