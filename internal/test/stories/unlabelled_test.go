package stories

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

func (w *world) stripLabels() {
	for _, pod := range w.pods() {
		pod.Labels = nil
		_, err := w.cluster.CoreV1().Pods(job.Namespace).Update(w.t.Context(), &pod, metav1.UpdateOptions{})
		require.NoError(w.t, err)
	}
}

// atBatchEdges tells the story for sizes around the batch size, with and without a new
// controller at the point where the story calls restart.
func atBatchEdges(t *testing.T, story func(t *testing.T, w *world, restart func())) {
	t.Helper()
	for _, size := range []struct{ members, batch int }{{3, 4}, {4, 4}, {5, 4}, {9, 4}, {257, 0}} {
		forEachCase(t, size.members, map[string]bool{fmt.Sprint(size.members): false, fmt.Sprint(size.members, " with a restart"): true},
			func(t *testing.T, w *world, restarts bool) {
				w.batchSize = size.batch
				story(t, w, func() {
					if restarts {
						w.start()
					}
				})
			})
	}
}

func TestTheLastMemberIsJudgedThoughNoPodHasItsLabels(t *testing.T) {
	atBatchEdges(t, func(t *testing.T, w *world, restart func()) {
		w.start()
		w.after(time.Second)
		w.stripLabels()
		restart()
		w.after(time.Second)
		last := w.podName(w.spec.Members - 1)
		w.play(w.spec.Members-1, podtest.Script{After: 10 * time.Second, ExitCode: 1})
		assert.Equal(t, last, w.endsAs(lifecycle.Failed, 1, 2*time.Minute).Pod)
		assert.Len(t, w.pods(), 1)
	})
}

func TestEveryMemberIsDeletedThoughNoPodHasItsLabels(t *testing.T) {
	atBatchEdges(t, func(t *testing.T, w *world, restart func()) {
		w.script = always(podtest.Script{Fate: podtest.Runs, WillNotStop: true})
		w.start()
		w.after(time.Second)
		w.stripLabels()
		w.after(time.Second)
		calls, total := w.callsDuring(func() {
			w.abort()
			restart()
			assert.Equal(t, lifecycle.Aborting, w.after(2*time.Minute).State)
		})
		assert.Zero(t, w.undeleted())
		assert.Less(t, total, 50+10*w.spec.Members, "%v", calls)
	})
}

// A JSON patch that adds a whole map replaces it.
func TestAWebhookThatReplacesLabelsAndAnnotationsLeaksNoPod(t *testing.T) {
	atBatchEdges(t, func(t *testing.T, w *world, restart func()) {
		w.webhook = func(pod *corev1.Pod) error {
			pod.Labels, pod.Annotations = map[string]string{"team": "a"}, map[string]string{"injected": "true"}
			return nil
		}
		w.client.Intercept(podtest.LoseReply("create", "pods", 1))
		w.start()
		w.after(10 * time.Second)
		restart()
		status := w.after(2 * time.Minute)
		assert.Equal(t, lifecycle.Running, status.State, "%+v", status)
		w.assertCreatedOnce(w.spec.Members)
		w.abort()
		restart()
		w.endsAs(lifecycle.Aborted, 1, 2*time.Minute)
		assert.Empty(t, w.pods())
	})
}

func TestReadsOfAPodThatTheInformerDoesNotShowBackOff(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.script = always(runs)
		w.start()
		w.after(time.Second)
		w.stripLabels()
		w.after(time.Hour)
		calls, _ := w.callsDuring(func() { w.after(time.Hour) })
		assert.Equal(t, 4, calls["get pods"])
		w.play(0, podtest.Script{})
		w.endsAs(lifecycle.Succeeded, 1, 16*time.Minute)
	})
}
