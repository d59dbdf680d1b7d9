package stories

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// releasedJob is a file in testdata/released: a job of two members, as a release left it.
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
	slices.SortStableFunc(saved.Pods, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	for _, pod := range saved.Pods {
		time.Sleep(time.Until(pod.CreationTimestamp.Time))
		created, err := pods.Create(ctx, &corev1.Pod{Spec: pod.Spec, ObjectMeta: metav1.ObjectMeta{
			Name: pod.Name, GenerateName: pod.GenerateName, Labels: pod.Labels, Annotations: pod.Annotations, Finalizers: pod.Finalizers,
		}}, metav1.CreateOptions{})
		require.NoError(t, err)
		// The pod is made in one write, so its generation counts afresh.
		created.Status = pod.Status
		created.Status.ObservedGeneration = min(pod.Status.ObservedGeneration, created.Generation)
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
		assert.Equal(t, c.from.Terminal(), status.Version < 3, "only a job that had ended needs no write")
		assert.Equal(t, before.CurrentRun(), status.CurrentRun())
		assert.Equal(t, before.Retries, status.Retries)
		assert.Equal(t, c.creates, w.count("create pods"))
		assert.Len(t, w.pods(), c.kept)
		assert.Equal(t, status, w.after(2*time.Hour))
		assert.Empty(t, w.pods())
	})
}

func TestJobsThatUseTheSecondReleasesFeaturesRunToTheirEnds(t *testing.T) {
	var delivered []lifecycle.Status
	var (
		plain    = func(*world) {}
		deadline = func(w *world) { w.spec.Deadline = time.Hour }
		overruns = func(w *world) { deadline(w); w.script = always(runs) }
		launched = func(w *world) { w.launchWith(w.createsMembers(2)) }
		guarded  = func(w *world) {
			deadline(w)
			w.spec.TrackPods, w.spec.GatedStart, w.spec.OnIssue = true, true, respond(podsteward.ReplacePod)
		}
		delivers = func(w *world) {
			w.opts.Hooks.Outcome = func(_ context.Context, _ grouping.Job, s lifecycle.Status) error {
				w.locked(func() { delivered = append(delivered, s) })
				return nil
			}
		}
	)
	type upgrade struct {
		setUp func(*world)
		// want is the state, the reason, the attempt, and the retries that the run has spent.
		want    string
		creates int
		// takes is how long the job still runs, to within a minute.
		takes time.Duration
	}
	cases := map[string]upgrade{
		"deadline-near":         {deadline, "Failed DeadlineExceeded 1 {0 0}", 0, 30 * time.Second},
		"deadline-suspending":   {overruns, "Failed DeadlineExceeded 2 {0 0}", 2, 10 * time.Minute},
		"deadline-suspended":    {overruns, "Failed DeadlineExceeded 2 {0 0}", 2, 10 * time.Minute},
		"launched":              {launched, "Succeeded  1 {0 0}", 0, time.Minute},
		"launching":             {launched, "Succeeded  2 {0 1}", 0, 2 * time.Minute},
		"adopted":               {plain, "Succeeded  1 {0 0}", 0, time.Minute},
		"external":              {(*world).external, "Succeeded  1 {0 0}", 0, time.Minute},
		"undelivered":           {delivers, "Succeeded  1 {0 0}", 0, 0},
		"undelivered-retryable": {delivers, "Failed Disrupted 1 {0 0}", 0, 0},
		"retry-requested":       {plain, "Succeeded  2 {0 1}", 2, time.Minute},
		"gated-partly":          {guarded, "Succeeded  1 {0 0}", 1, time.Minute},
		"tracked-deleted":       {guarded, "Succeeded  1 {0 0}", 0, time.Minute},
		"replacing":             {guarded, "Succeeded  1 {0 1}", 1, 5 * time.Minute},
		"replaced":              {guarded, "Succeeded  1 {0 1}", 0, time.Minute},
		"tracked-aborting":      {guarded, "Aborted AbortRequested 1 {0 1}", 0, 0},
	}
	files, err := filepath.Glob("testdata/released/v2/*.json")
	require.NoError(t, err)
	require.Len(t, files, len(cases))

	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 2, func(t *testing.T, w *world) {
				w.restore("v2/" + name)
				before, began := w.after(0), time.Now()
				require.EqualValues(t, 2, before.Version)
				delivered = nil
				c.setUp(w)
				w.start()
				w.within(time.Hour, job, hasEnded)
				assert.InDelta(t, c.takes.Minutes(), time.Since(began).Minutes(), 1)

				status := w.after(2 * time.Hour)
				assert.Equal(t, c.want, fmt.Sprint(status.State, " ", status.Reason, " ", status.Attempt, " ", status.Totals.Retries))
				assert.Equal(t, before.CurrentRun(), status.CurrentRun())
				assert.Equal(t, c.creates, w.count("create pods"))
				assert.Empty(t, w.finalizers())
				assert.Equal(t, name == "external", len(w.pods()) > 0)
				if before.OutcomeUndelivered {
					require.Len(t, delivered, 1)
					assert.Equal(t, before.Upgraded(), delivered[0])
				}
			})
		})
	}
}
