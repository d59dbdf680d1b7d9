package stories

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// declared is a job that is driven by its spec alone. Its pods never start.
type declared struct {
	*podsteward.Steward
	t       *testing.T
	cluster *podtest.Cluster
	job     grouping.Job
}

func withDeclaredJob(t *testing.T, story func(*testing.T, declared)) {
	synctest.Test(t, func(t *testing.T) {
		cluster, err := podtest.New(podtest.Options{})
		require.NoError(t, err)
		steward, err := podsteward.New(cluster.CoreV1(), &lifecycle.MemoryStore{}, podsteward.Options{})
		require.NoError(t, err)
		informer := informers.NewSharedInformerFactory(cluster, 0).Core().V1().Pods().Informer()
		require.NoError(t, steward.Attach(informer, func(grouping.Job) {}))
		go informer.RunWithContext(t.Context())
		time.Sleep(time.Second)
		story(t, declared{steward, t, cluster, grouping.Job{Namespace: "ns", Project: "p", Name: "declared"}})
	})
}

func (d declared) sync(spec podsteward.Spec) (podsteward.Result, error) {
	defer synctest.Wait()
	spec.Members, spec.Pod = 1, func(context.Context, podsteward.Member) (*corev1.Pod, error) {
		return &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "image"}}}}, nil
	}
	return d.Sync(d.t.Context(), d.job, spec)
}

// settles syncs spec a few times, and checks where the job ends up.
func (d declared) settles(spec podsteward.Spec, state lifecycle.State, run int32, revision int64) (status lifecycle.Status) {
	d.t.Helper()
	for range 3 {
		result, err := d.sync(spec)
		require.NoError(d.t, err)
		status = result.Status
	}
	require.Equal(d.t, state, status.State)
	require.Equal(d.t, run, status.Run, "run")
	require.Equal(d.t, revision, status.Revision, "revision")
	return status
}

func (d declared) succeed(status lifecycle.Status) {
	_, err := d.Report(d.t.Context(), grouping.Submission{Job: d.job, ID: status.Submission}, lifecycle.Succeeded, lifecycle.Cause{})
	require.NoError(d.t, err)
}

func (d declared) podCount() int {
	pods, err := d.cluster.CoreV1().Pods("ns").List(d.t.Context(), metav1.ListOptions{})
	require.NoError(d.t, err)
	return len(pods.Items)
}

func TestSpecAbortEndsOnlyTheRunOfItsRevision(t *testing.T) {
	withDeclaredJob(t, func(t *testing.T, d declared) {
		d.settles(podsteward.Spec{Revision: 1, Rerun: true, Abort: true}, lifecycle.Aborted, 1, 1)
		d.settles(podsteward.Spec{Revision: 2, Rerun: true}, lifecycle.Pending, 2, 2)
		d.settles(podsteward.Spec{Revision: 1, Rerun: true, Abort: true}, lifecycle.Pending, 2, 2)
		d.settles(podsteward.Spec{Revision: 3, Rerun: true, Abort: true}, lifecycle.Aborted, 2, 3)
		d.settles(podsteward.Spec{Revision: 2, Rerun: true}, lifecycle.Aborted, 2, 3)
		assert.Zero(t, d.podCount())
	})
}

func TestSpecAbortThatComesTooLateKeepsTheOutcome(t *testing.T) {
	withDeclaredJob(t, func(_ *testing.T, d declared) {
		d.succeed(d.settles(podsteward.Spec{Revision: 1}, lifecycle.Pending, 1, 1))
		d.settles(podsteward.Spec{Revision: 2, Rerun: true, Abort: true}, lifecycle.Succeeded, 1, 2)
	})
}

func TestEditThatRacesWithTheEndRunsOnlyWithRerun(t *testing.T) {
	withDeclaredJob(t, func(_ *testing.T, d declared) {
		d.succeed(d.settles(podsteward.Spec{Revision: 1}, lifecycle.Pending, 1, 1))
		d.succeed(d.settles(podsteward.Spec{Revision: 2, Rerun: true}, lifecycle.Pending, 2, 2))
		d.settles(podsteward.Spec{Revision: 3}, lifecycle.Succeeded, 2, 2)
	})
}

func TestNoPodIsCreatedUntilPrepareSucceeds(t *testing.T) {
	withDeclaredJob(t, func(t *testing.T, d declared) {
		var prepared grouping.Submission
		failure := errors.New("no room for a Service")
		spec := podsteward.Spec{Prepare: func(_ context.Context, submission grouping.Submission) error {
			prepared = submission
			return failure
		}}
		result, err := d.sync(spec)
		require.ErrorIs(t, err, failure)
		assert.Contains(t, result.Status.Blocked, "no room for a Service")
		assert.Zero(t, d.podCount())

		failure = nil
		status := d.settles(spec, lifecycle.Pending, 1, 0)
		assert.Equal(t, grouping.Submission{Job: d.job, ID: status.Submission}, prepared)
		assert.Empty(t, status.Blocked)
		assert.Equal(t, 1, d.podCount())
	})
}
