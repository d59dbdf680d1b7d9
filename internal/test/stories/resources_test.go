package stories

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// claim is a PersistentVolumeClaim, which stays while any pod that uses it exists.
type claim struct {
	w   *world
	pvc corev1.PersistentVolumeClaim
}

func (c *claim) List(context.Context, string, labels.Selector) ([]metav1.Object, error) {
	if c.pvc.DeletionTimestamp != nil && len(c.w.pods()) == 0 {
		return nil, nil
	}
	return []metav1.Object{c.pvc.DeepCopy()}, nil
}

func (c *claim) Delete(context.Context, metav1.Object) error {
	c.pvc.DeletionTimestamp = ptr.To(metav1.Now())
	return nil
}

func TestAResourceThatWaitsForRetainedPodsDoesNotHoldTheOutcomeBack(t *testing.T) {
	for want, code := range map[lifecycle.State]int32{lifecycle.Succeeded: 0, lifecycle.Failed: 1} {
		inWorld(t, 1, func(t *testing.T, w *world) {
			c := &claim{w: w}
			require.NoError(t, grouping.Scheme{}.Stamp(&c.pvc, grouping.Submission{Job: job}, ""))
			w.opts.Resources = []deletion.Resource{c}
			w.script = func(int, int) podtest.Script { return podtest.Script{ExitCode: code} }
			w.start()
			assert.Equal(t, want, w.after(time.Minute).State)
			assert.NotNil(t, c.pvc.DeletionTimestamp)
			assert.Len(t, w.pods(), 1)
		})
	}
}

// lingering is an object that never goes.
type lingering struct{ metav1.ObjectMeta }

func (l *lingering) List(context.Context, string, labels.Selector) ([]metav1.Object, error) {
	return []metav1.Object{l.DeepCopy()}, nil
}

func (*lingering) Delete(context.Context, metav1.Object) error { return nil }

func TestAStatusFromAClockThatIsAheadDoesNotSpeedUpTheWaitForAResource(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		object := &lingering{}
		require.NoError(t, grouping.Scheme{}.Stamp(object, grouping.Submission{Job: job}, ""))
		w.opts.Resources = []deletion.Resource{object}
		aborting, err := lifecycle.Transition(lifecycle.Status{}, lifecycle.Abort{}, time.Now().Add(time.Hour), "id")
		require.NoError(t, err)
		_, err = w.store.Swap(t.Context(), job, lifecycle.Record{}, aborting)
		require.NoError(t, err)
		w.start()
		assert.Equal(t, lifecycle.Aborting, w.after(5*time.Minute).State)
		assert.Less(t, w.count("list pods"), 200)
	})
}
