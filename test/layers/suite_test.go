package layers_test

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/test/internal/crash"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

// A controller leaves its mark only through writes, so to kill it on both sides of
// each write is to kill it at every point that can be told apart.
func TestAKillAtAnyWriteChangesNoEndingAndLeavesNothing(t *testing.T) {
	user := realcluster.Shared().User(t, "", rights()...)
	forEachLayer(t, func(t *testing.T, l layer) {
		undisturbed := &crash.Point{Write: math.MaxInt}
		t.Run("never", func(t *testing.T) { runRetryAndDelete(newSite(t, l, user), undisturbed) })
		require.False(t, t.Failed())
		writes := math.MaxInt - undisturbed.Write
		require.Greater(t, writes, 15)

		var kills atomic.Int32
		t.Run("killed", func(t *testing.T) {
			for write := 1; write <= writes; write++ {
				for side, lands := range map[string]bool{"before": false, "after": true} {
					t.Run(fmt.Sprint(side, " write ", write), func(t *testing.T) {
						t.Parallel()
						c := &crash.Point{Write: write, Lands: lands}
						if runRetryAndDelete(newSite(t, l, user), c); c.Happened.Load() { // another run may merge more writes
							kills.Add(1)
						}
					})
				}
			}
		})
		t.Logf("%d writes, %d kills", writes, kills.Load())
		assert.Greater(t, kills.Load(), int32(2*15))
	})
}

func runRetryAndDelete(s *site, c *crash.Point) {
	c.Armed.Store(true)
	first := s.start(c, false)
	restart := sync.OnceFunc(func() { first.stop(); s.start(nil, false) })
	await := func(what string, done func() bool) {
		waitUntil(s.t, what, func() bool {
			if c.Happened.Load() {
				restart()
			}
			return done()
		})
	}
	await("the tasks run", s.tasksRun)
	lost := s.runningTasks()[1]
	require.NoError(s.t, realcluster.Shared().Client.CoreV1().Pods(s.namespace).Delete(s.t.Context(), lost.Name, metav1.DeleteOptions{}))
	await("the task runs again", s.tasksRun)
	s.finish.Store(true)
	await("the job succeeds", s.hasSucceeded)
	status := s.status()
	assert.EqualValues(s.t, 1, status.Attempt)
	assert.Equal(s.t, lifecycle.Retries{Infrastructure: 1}, status.Totals.Retries, "a crash costs no retry")
	assert.Len(s.t, s.pods(), 3)
	s.deleteSweep()
	await("nothing is left", s.nothingIsLeft)
	assert.EqualValues(s.t, 4, s.created.Load())
}

func TestANewLeaderGoesOnWhereTheLastWasKilled(t *testing.T) {
	forEachLayer(t, func(t *testing.T, l layer) {
		s, c := newSite(t, l, realcluster.Shared().User(t, "", rights()...)), &crash.Point{Write: 1, Lands: true}
		s.start(c, true)
		waitUntil(t, "the job runs", s.tasksRun)
		standby := s.start(nil, true)
		assert.Never(t, func() bool { return standby.steps.Load() > 0 }, 3*time.Second, 100*time.Millisecond, "it works without the lease")

		c.Armed.Store(true)
		s.finish.Store(true)
		waitUntil(t, "the job succeeds", s.hasSucceeded)
		assert.True(t, c.Happened.Load())
		assert.Zero(t, s.status().Totals.Retries)
		s.deleteSweep()
		waitUntil(t, "nothing is left", s.nothingIsLeft)
		assert.Positive(t, standby.steps.Load())
		assert.EqualValues(t, 3, s.created.Load())
	})
}

func TestAShutdownLetsALaunchEndAndRecordsIt(t *testing.T) {
	forEachLayer(t, func(t *testing.T, l layer) {
		s := newSite(t, l, realcluster.Shared().User(t, "", rights()...))
		var launches atomic.Int32
		shutdown := make(chan struct{})
		s.spec = podsteward.Spec{Members: 1, Launch: func(ctx context.Context, submission grouping.Submission) error {
			launches.Add(1)
			<-shutdown
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{GenerateName: "launched-"}, Spec: template.Spec}
			pod.Spec.RestartPolicy = corev1.RestartPolicyNever
			err := grouping.OwnerScheme().Stamp(pod, submission, "0")
			if err == nil {
				_, err = s.user.Client.CoreV1().Pods(s.namespace).Create(ctx, pod, metav1.CreateOptions{})
			}
			return err
		}}
		first := s.start(nil, false)
		waitUntil(t, "the launch has begun", func() bool { return launches.Load() > 0 })
		time.AfterFunc(time.Second, func() { close(shutdown) })
		first.stop()
		assert.True(t, s.status().LaunchDone)

		s.finish.Store(true)
		s.start(nil, false)
		waitUntil(t, "the job succeeds", s.hasSucceeded)
		assert.EqualValues(t, 1, launches.Load())
		s.deleteSweep()
		waitUntil(t, "nothing is left", s.nothingIsLeft)
	})
}

func TestAnOwnerThatIsDeletedWhileTheControllerIsDownLeavesNothing(t *testing.T) {
	forEachLayer(t, func(t *testing.T, l layer) {
		for _, byForce := range []bool{false, true} {
			s := newSite(t, l, realcluster.Shared().User(t, "", rights()...))
			first := s.start(nil, false)
			waitUntil(t, "the job runs", s.tasksRun)
			first.stop()
			require.NotEmpty(t, s.runningTasks()[0].Finalizers, "pods are tracked by default")
			if s.deleteSweep(); byForce {
				_, err := s.sweeps.Patch(t.Context(), s.job.Name, types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`), metav1.PatchOptions{})
				require.NoError(t, client.IgnoreNotFound(err))
			}
			s.start(nil, false)
			waitUntil(t, "nothing is left", s.nothingIsLeft)
			assert.EqualValues(t, 3, s.created.Load())
		}
	})
}

func TestANamespaceWithARunningJobIsDeletedInFull(t *testing.T) {
	forEachLayer(t, func(t *testing.T, l layer) {
		s, namespaces := newSite(t, l, realcluster.Shared().User(t, "", rights()...)), realcluster.Shared().Client.CoreV1().Namespaces()
		s.start(nil, false)
		waitUntil(t, "the job runs", s.tasksRun)
		require.NoError(t, namespaces.Delete(t.Context(), s.namespace, metav1.DeleteOptions{}))
		waitUntil(t, "the namespace is gone", func() bool {
			_, err := namespaces.Get(t.Context(), s.namespace, metav1.GetOptions{})
			return apierrors.IsNotFound(err)
		})
		assert.True(t, s.nothingIsLeft())
	})
}

func TestWithoutTheRightToPatchPodsTheJobRunsUntracked(t *testing.T) {
	forEachLayer(t, func(t *testing.T, l layer) {
		rules := rights()
		rules[0].Verbs = []string{"create", "get", "list", "watch", "delete"}
		s := newSite(t, l, realcluster.Shared().User(t, "", rules...))
		s.start(nil, false)
		waitUntil(t, "the job runs", s.tasksRun)
		assert.Empty(t, s.runningTasks()[0].Finalizers)
		s.finish.Store(true)
		waitUntil(t, "the job succeeds", s.hasSucceeded)
	})
}

func TestAMissingRightOrCRDIsNamedAtTheStart(t *testing.T) {
	forEachLayer(t, func(t *testing.T, l layer) {
		startAs := func(config *rest.Config) error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			return l.run(ctx, life{config: config, namespace: "default"})
		}
		require.ErrorContains(t, startAs(realcluster.Shared().User(t, "", rights()[1:]...).Config), `cannot delete resource "pods"`)
		require.ErrorContains(t, startAs(realcluster.Shared().User(t, "", rights()[:4]...).Config), `cannot list resource "sweeps"`)

		withoutCRD := rest.CopyConfig(realcluster.Shared().Config)
		withoutCRD.Wrap(crash.Intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			request.URL.Path = strings.Replace(request.URL.Path, "/apis/example.com", "/apis/absent.example.com", 1)
			if request.URL.Path == "/apis" { // the list of all groups
				request.URL.Path = "/api"
			}
			return next.RoundTrip(request)
		}))
		require.ErrorContains(t, startAs(withoutCRD), "not installed")
	})
}
