package execute_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/core/execute"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

var job = grouping.Job{Namespace: "ns", Project: "team", Name: "train"}

// rig is an Executor whose steps the test takes, with the calls that they make.
type rig struct {
	*execute.Executor
	t       *testing.T
	client  *podtest.Client
	store   *lifecycle.ConfigMapStore
	request execute.Request

	mu    sync.Mutex
	calls []string
}

func withRig(t *testing.T, hooks execute.Hooks, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		cluster, err := podtest.New(podtest.Options{})
		require.NoError(t, err)
		r := &rig{t: t, client: cluster.NewClient("controller"), request: execute.Request{Spec: members.Spec{Members: 2}}}
		r.request.Pod = func(context.Context, members.Member) (*corev1.Pod, error) {
			return &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "trainer"}}}}, nil
		}
		r.client.Intercept(func(_ context.Context, request podtest.Request, next func() error) error {
			r.mu.Lock()
			r.calls = append(r.calls, request.Verb+" "+request.Resource)
			r.mu.Unlock()
			return next()
		})
		r.store, err = lifecycle.NewConfigMapStore(cluster.CoreV1(), lifecycle.ConfigMapOptions{})
		require.NoError(t, err)
		store, err := lifecycle.NewConfigMapStore(r.client.CoreV1(), lifecycle.ConfigMapOptions{})
		require.NoError(t, err)
		hooks.Timeout = 30 * time.Second
		r.Executor, err = execute.New(r.client.CoreV1(), store, execute.Config{
			Plan:  members.Options{AssumeTTL: time.Minute, DeleteTTL: time.Minute, Retention: time.Hour, CreateDeadline: time.Hour},
			Hooks: hooks, Parallelism: 1, MaxConcurrentLaunches: 1, Clock: clock.RealClock{}, NewID: lifecycle.NewID,
		})
		require.NoError(t, err)
		informer := coreinformers.NewPodInformer(cluster, job.Namespace, 0, nil)
		require.NoError(t, r.Attach(informer, func(grouping.Job) {}))
		go informer.RunWithContext(t.Context())
		require.True(t, cache.WaitForCacheSync(t.Context().Done(), r.Cache().HasSynced))
		test(t, r)
	})
}

// step returns the calls of one step, and its error.
func (r *rig) step() (string, error) {
	r.calls = nil
	_, err := r.Step(r.t.Context(), job, r.request)
	synctest.Wait()
	return strings.Join(r.calls, ", "), err
}

func (r *rig) mustStep() string {
	calls, err := r.step()
	require.NoError(r.t, err)
	return calls
}

func TestAStepReadsThenRecordsThenActs(t *testing.T) {
	withRig(t, execute.Hooks{}, func(t *testing.T, r *rig) {
		assert.Equal(t, "get configmaps, list pods, create configmaps, create pods, create pods, patch configmaps", r.mustStep())
		assert.Equal(t, "get configmaps", r.mustStep())

		r.request.Spec.Abort = true
		assert.True(t, strings.HasPrefix(r.mustStep(), "get configmaps, patch configmaps, list pods, delete pods, delete pods"), r.calls)
	})
}

func TestNothingFollowsAWriteThatFailed(t *testing.T) {
	withRig(t, execute.Hooks{}, func(t *testing.T, r *rig) {
		r.client.Intercept(podtest.Fail("create", "configmaps", 1, errors.New("no answer")))
		calls, err := r.step()
		require.ErrorContains(t, err, "write the status")
		assert.NotContains(t, calls, "create pods")
	})
}

func TestAWriteThatLosesIsNotRepeatedOverTheWinners(t *testing.T) {
	withRig(t, execute.Hooks{}, func(t *testing.T, r *rig) {
		r.mustStep()
		peer, err := lifecycle.NewGuard(r.store, lifecycle.GuardOptions{})
		require.NoError(t, err)
		r.client.Intercept(func(ctx context.Context, request podtest.Request, next func() error) error {
			if request.Verb == "patch" {
				if _, err := peer.Apply(ctx, job, lifecycle.Abort{}); err != nil {
					return err
				}
			}
			return next()
		})
		r.request.Spec.Suspend = true
		r.mustStep()
		record, err := peer.Get(t.Context(), job)
		require.NoError(t, err)
		assert.Equal(t, lifecycle.Aborted, record.Status.State.Outcome())
	})
}

func TestAStatusIsReadAgainBeforeCreatesThatComeLongAfterIt(t *testing.T) {
	withRig(t, execute.Hooks{}, func(t *testing.T, r *rig) {
		r.request.Prepare = func(context.Context, grouping.Submission) error { time.Sleep(5 * time.Second); return nil }
		assert.Contains(t, r.mustStep(), "create configmaps, get configmaps, create pods")
	})
}

func TestARecordInANewerFormatIsLeftAloneWithItsPods(t *testing.T) {
	withRig(t, execute.Hooks{}, func(t *testing.T, r *rig) {
		r.request.Spec.TrackPods = true
		r.mustStep()
		ctx, record := t.Context(), r.client.CoreV1().ConfigMaps(job.Namespace)
		blank, err := r.store.Blank(job)
		require.NoError(t, err)
		_, err = record.Patch(ctx, blank.Name, types.MergePatchType, []byte(`{"data":{"status":"{\"version\":4}"}}`), metav1.PatchOptions{})
		require.NoError(t, err)
		require.NoError(t, r.client.CoreV1().Pods(job.Namespace).Delete(ctx, r.Cache().Job(job)[0].Pod.Name, metav1.DeleteOptions{}))
		for range 2 {
			time.Sleep(time.Hour)
			calls, err := r.step()
			require.ErrorIs(t, err, lifecycle.ErrNewerFormat)
			assert.Equal(t, "get configmaps", calls)
		}
	})
}

func TestEachWriteIsLoggedWithItsCause(t *testing.T) {
	withRig(t, execute.Hooks{}, func(t *testing.T, r *rig) {
		r.mustStep()
		var lines []string
		ctx := klog.NewContext(t.Context(), funcr.New(func(_, line string) { lines = append(lines, line) }, funcr.Options{Verbosity: 3}))
		r.request.Spec.Suspend = true
		_, err := r.Step(ctx, job, r.request)
		require.NoError(t, err)
		assert.Contains(t, strings.Join(lines, "\n"), `"operations"=["Recycle" "Revise"] "state"="Restarting" "reason"="Suspended"`)
	})
}

func TestAHookThatIsDownForAllJobsHoldsUpOneMoreCaller(t *testing.T) {
	var calls atomic.Int32
	hangs := func(ctx context.Context, _ grouping.Job, _ lifecycle.Status) error {
		calls.Add(1)
		<-ctx.Done()
		return ctx.Err()
	}
	withRig(t, execute.Hooks{Outcome: hangs}, func(t *testing.T, r *rig) {
		r.request.Spec.Abort = true
		abortAtOnce := func(prefix string, n int) {
			var steps sync.WaitGroup
			for i := range n {
				steps.Go(func() {
					_, err := r.Step(t.Context(), grouping.Job{Namespace: "ns", Project: "team", Name: fmt.Sprint(prefix, i)}, r.request)
					assert.ErrorContains(t, err, "did not return in time")
				})
			}
			steps.Wait()
		}
		abortAtOnce("first-", 3)
		assert.EqualValues(t, 3, calls.Swap(0))
		abortAtOnce("later-", 50)
		assert.EqualValues(t, 1, calls.Load())
	})
}
