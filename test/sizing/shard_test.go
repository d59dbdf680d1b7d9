package sizing_test

import (
	"context"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
	"github.com/podsteward/podsteward/test/internal/controller"
	"github.com/podsteward/podsteward/test/internal/virtual"
)

const shards, shardLabel = 64, "example.com/shard"

func shardOf(job grouping.Job) int {
	return int(crc32.ChecksumIEEE([]byte(job.String())) % shards)
}

// selectorOf selects the pods of every shard that replica i of n runs.
func selectorOf(i, n int) string {
	var values []string
	for shard := i; shard < shards; shard += n {
		values = append(values, strconv.Itoa(shard))
	}
	return fmt.Sprintf("%s in (%s)", shardLabel, strings.Join(values, ","))
}

const shardedJobs, shardedMembers, replicaQPS = 120, 4, 10

var shardedSpec = podsteward.Spec{Members: shardedMembers, Pod: func(_ context.Context, m podsteward.Member) (*corev1.Pod, error) {
	pod := controller.SmallPod()
	pod.Labels = map[string]string{shardLabel: strconv.Itoa(shardOf(m.Submission.Job))}
	return pod, nil
}}

// A share is a replica and its jobs.
type share struct {
	virtual.Replica
	jobs []grouping.Job
}

func startReplicas(ctx context.Context, w virtual.World, n int) []share {
	shares := make([]share, n)
	for _, job := range controller.Jobs("default", "job", shardedJobs) {
		owner := &shares[shardOf(job)%n]
		owner.jobs = append(owner.jobs, job)
	}
	for i := range shares {
		replica, err := w.Start(ctx, replicaQPS, controller.Options{Workers: 5, Cached: true, PodSelector: selectorOf(i, n)})
		require.NoError(w.T, err)
		replica.Submit(shardedSpec, shares[i].jobs...)
		shares[i].Replica = replica
	}
	return shares
}

// awaitSuccess also checks that no job restarted, and that each replica holds only its own pods.
func awaitSuccess(ctx context.Context, t *testing.T, shares []share) {
	for _, s := range shares {
		require.NoError(t, s.Await(ctx, controller.In(lifecycle.Succeeded), s.jobs...))
		assert.Equal(t, len(s.jobs)*shardedMembers, s.Steward.CacheStats().Observed)
		for _, job := range s.jobs {
			assert.EqualValues(t, 1, s.Status(job).Attempt, "job %s", job)
		}
	}
}

func TestReplicasThatSplitTheJobsAddUpTheirRateLimits(t *testing.T) {
	timeWith := func(replicas int) (took time.Duration) {
		require.NoError(t, virtual.Run(t, podtest.Options{}, func(ctx context.Context, w virtual.World) error {
			began := time.Now()
			awaitSuccess(ctx, w.T, startReplicas(ctx, w, replicas))
			took = time.Since(began)
			return nil
		}))
		return took
	}
	one, three := timeWith(1), timeWith(3)
	assert.Less(t, 2*three, one, "in virtual time")
}

func TestShardsMoveBetweenReplicasWhileTheirJobsStart(t *testing.T) {
	var created, deleted atomic.Int64
	opts := podtest.Options{Kubelet: virtual.Always(podtest.Script{After: time.Minute}), Observe: func(change podtest.Change) {
		switch {
		case change.Resource != "pods":
		case change.Old == nil:
			created.Add(1)
		case change.New == nil || change.New.GetDeletionTimestamp() != nil:
			deleted.Add(1)
		}
	}}
	require.NoError(t, virtual.Run(t, opts, func(ctx context.Context, w virtual.World) error {
		old := startReplicas(ctx, w, 2)
		time.Sleep(10 * time.Second)
		next := startReplicas(ctx, w, 3)
		time.Sleep(3 * time.Second) // As in a rolling update, each job has two replicas for a while.
		for _, s := range old {
			s.Stop()
		}
		assert.Positive(w.T, created.Load())
		assert.Less(w.T, created.Load(), int64(shardedJobs*shardedMembers), "the move came too late to test anything")
		awaitSuccess(ctx, w.T, next)
		return nil
	}))
	assert.EqualValues(t, shardedJobs*shardedMembers, created.Load())
	assert.Zero(t, deleted.Load())
}
