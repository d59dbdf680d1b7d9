// Package defaults_test tests what the Steward's defaults ask of a real API server, its Job
// controller and its garbage collector. The kubelet is played.
package defaults_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/test/internal/controller"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

var poll = realcluster.Poll{Interval: 50 * time.Millisecond, Timeout: 90 * time.Second}

func TestMain(m *testing.M) {
	os.Exit(realcluster.Main(m, realcluster.Options{Controllers: []string{"job-controller", "garbage-collector-controller"}}))
}

func rule(group, resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}
}

// site is a namespace with one job.
type site struct {
	*controller.Controller
	t     *testing.T
	admin *realcluster.Cluster
	job   grouping.Job

	mu      sync.Mutex
	logged  []string
	lastErr error
}

func newSite(t *testing.T, kubelet realcluster.Behavior) *site {
	t.Parallel()
	s := &site{t: t, admin: realcluster.Shared()}
	s.job = controller.Jobs(s.admin.Namespace(t), "job", 1)[0]
	s.admin.Kubelet().Play(t, s.job.Namespace, kubelet)
	return s
}

func (s *site) start(client kubernetes.Interface, opts podsteward.Options, spec podsteward.Spec) {
	log := funcr.New(func(_, line string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.logged = append(s.logged, line)
	}, funcr.Options{})
	var err error
	s.Controller, err = controller.Start(klog.NewContext(s.t.Context(), log), client, controller.Options{
		Workers: 1, Namespace: s.job.Namespace, Steward: opts,
		Synced: func(_ grouping.Job, _ podsteward.Result, err error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.lastErr = err
		},
	})
	require.NoError(s.t, err)
	s.t.Cleanup(s.Stop)
	s.Submit(spec, s.job)
}

func (s *site) await(accept func(lifecycle.Status) bool) lifecycle.Status {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), poll.Timeout)
	defer cancel()
	require.NoError(s.t, s.Await(ctx, accept, s.job))
	return s.Status(s.job)
}

func (s *site) awaitError() (err error) {
	poll.Until(s.t, "Sync fails", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		err = s.lastErr
		return err != nil
	})
	return err
}

func (s *site) logLines(text string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.logged), func(line string) bool { return !strings.Contains(line, text) })
}

func (s *site) pods() []corev1.Pod {
	list, err := s.admin.Client.CoreV1().Pods(s.job.Namespace).List(s.t.Context(), metav1.ListOptions{})
	require.NoError(s.t, err)
	return list.Items
}
