package stories

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// releasedJob is a file in testdata/released: a job of two members, as the first release left it.
type releasedJob struct {
	Now    time.Time        `json:"now"`
	Record corev1.ConfigMap `json:"record"`
	Pods   []corev1.Pod     `json:"pods"`
}

// restore puts the job into the cluster, at its own time. Pods that had not finished do so in a minute.
func (w *world) restore(name string) {
	t, ctx, pods := w.t, w.t.Context(), w.cluster.CoreV1().Pods(job.Namespace)
	text, err := os.ReadFile(filepath.Join("testdata", "released", name+".json"))
	require.NoError(t, err)
	var saved releasedJob
	require.NoError(t, json.Unmarshal(text, &saved))

	w.script = always(podtest.Script{Fate: podtest.Manual})
	for _, pod := range saved.Pods {
		time.Sleep(time.Until(pod.CreationTimestamp.Time))
		created, err := pods.Create(ctx, &corev1.Pod{Spec: pod.Spec, ObjectMeta: metav1.ObjectMeta{
			Name: pod.Name, GenerateName: pod.GenerateName, Labels: pod.Labels, Annotations: pod.Annotations,
		}}, metav1.CreateOptions{})
		require.NoError(t, err)
		created.Status = pod.Status
		_, err = pods.UpdateStatus(ctx, created, metav1.UpdateOptions{})
		require.NoError(t, err)
	}
	time.Sleep(time.Until(saved.Now))
	synctest.Wait()
	for _, pod := range saved.Pods {
		if pod.DeletionTimestamp != nil {
			require.NoError(t, pods.Delete(ctx, pod.Name, metav1.DeleteOptions{}))
		}
		require.NoError(t, w.cluster.Play(job.Namespace, pod.Name, podtest.Script{After: time.Minute, StopAfter: 10 * time.Second}))
	}
	saved.Record.ResourceVersion, saved.Record.UID = "", ""
	_, err = w.cluster.CoreV1().ConfigMaps(job.Namespace).Create(ctx, &saved.Record, metav1.CreateOptions{})
	require.NoError(t, err)
	synctest.Wait()
	w.script = always(podtest.Script{After: time.Minute})
}

func TestJobsThatTheFirstReleaseLeftRunToTheirEnds(t *testing.T) {
	type upgrade struct {
		from, to lifecycle.State
		attempt  int32
		// creates counts the pods that are still to be created, and kept those that stay for their logs.
		creates, kept int
		// notBefore is what was left of a backoff or a hold.
		notBefore time.Duration
	}
	cases := map[string]upgrade{
		"pending":                {from: lifecycle.Pending, to: lifecycle.Succeeded, attempt: 1, kept: 2},
		"pending-unrecorded":     {from: lifecycle.Pending, to: lifecycle.Succeeded, attempt: 1, kept: 2},
		"pending-refused":        {from: lifecycle.Pending, to: lifecycle.Succeeded, attempt: 1, creates: 2, kept: 2},
		"running-refused":        {from: lifecycle.Running, to: lifecycle.Succeeded, attempt: 1, creates: 1, kept: 2},
		"running":                {from: lifecycle.Running, to: lifecycle.Succeeded, attempt: 1, kept: 2},
		"running-half-finished":  {from: lifecycle.Running, to: lifecycle.Succeeded, attempt: 1, kept: 2},
		"pending-recovering":     {from: lifecycle.Pending, to: lifecycle.Succeeded, attempt: 1, kept: 2},
		"restarting":             {from: lifecycle.Restarting, to: lifecycle.Succeeded, attempt: 2, creates: 2, kept: 2},
		"restarting-backoff":     {from: lifecycle.Restarting, to: lifecycle.Succeeded, attempt: 2, creates: 2, kept: 2, notBefore: 3 * time.Minute},
		"restarting-resubmitted": {from: lifecycle.Restarting, to: lifecycle.Succeeded, attempt: 2, creates: 2, kept: 2},
		"suspended":              {from: lifecycle.Suspended, to: lifecycle.Succeeded, attempt: 2, creates: 2, kept: 2},
		"succeeding":             {from: lifecycle.Succeeding, to: lifecycle.Succeeded, attempt: 1, kept: 1},
		"succeeded":              {from: lifecycle.Succeeded, to: lifecycle.Succeeded, attempt: 1, kept: 2},
		"failing":                {from: lifecycle.Failing, to: lifecycle.Failed, attempt: 1, kept: 1},
		"failing-held":           {from: lifecycle.Failing, to: lifecycle.Failed, attempt: 1, kept: 1, notBefore: 30 * time.Second},
		"failed":                 {from: lifecycle.Failed, to: lifecycle.Failed, attempt: 1, kept: 1},
		"aborting":               {from: lifecycle.Aborting, to: lifecycle.Aborted, attempt: 1},
		"aborting-unstarted":     {from: lifecycle.Aborting, to: lifecycle.Aborted, attempt: 1},
		"aborted":                {from: lifecycle.Aborted, to: lifecycle.Aborted, attempt: 1},
	}
	files, err := filepath.Glob("testdata/released/*.json")
	require.NoError(t, err)
	require.Len(t, files, len(cases))

	forEachCase(t, 2, cases, func(t *testing.T, w *world, c upgrade) {
		w.restore(filepath.Base(t.Name()))
		before := w.after(0)
		require.Equal(t, c.from, before.State)
		w.start()
		if c.notBefore > 0 {
			assert.Equal(t, c.from, w.after(c.notBefore).State)
		}
		status := w.endsAs(c.to, c.attempt, 10*time.Minute)
		assert.EqualValues(t, 1, status.Version, "the first release can still read it")
		assert.Equal(t, before.CurrentRun(), status.CurrentRun())
		assert.Equal(t, before.Retries, status.Retries)
		assert.Equal(t, c.creates, w.count("create pods"))
		assert.Len(t, w.pods(), c.kept)
		assert.Equal(t, status, w.after(2*time.Hour))
		assert.Empty(t, w.pods())
	})
}
