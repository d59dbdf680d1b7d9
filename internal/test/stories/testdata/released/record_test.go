// Package record writes the files beside it. It is built against the first release; see README.md.
package record

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

var (
	out = flag.String("out", "", "the folder to write to")
	job = grouping.Job{Namespace: "ns", Project: "team", Name: "train"}

	runs      = podtest.Script{Fate: podtest.Runs, StopAfter: 20 * time.Second}
	succeeds  = podtest.Script{After: 5 * time.Second}
	fails     = podtest.Script{After: 5 * time.Second, ExitCode: 1}
	preempted = podtest.Script{Fate: podtest.Preempted, After: 5 * time.Second, StopCode: 143}
	badImage  = podtest.Script{Fate: podtest.Waits, Reason: "InvalidImageName"}
)

// scene is the controller of one job of two members.
type scene struct {
	t       *testing.T
	cluster *podtest.Cluster
	client  *podtest.Client
	steward *podsteward.Steward
	spec    podsteward.Spec
	status  lifecycle.Status
}

// until syncs the job ten times a second until it is in state, and then for extra.
func (s *scene) until(state lifecycle.State, extra time.Duration) {
	step := func() {
		time.Sleep(100 * time.Millisecond)
		synctest.Wait()
		result, _ := s.steward.Sync(s.t.Context(), job, s.spec)
		s.status = result.Status
	}
	for limit := time.Now().Add(10 * time.Minute); s.status.State != state; step() {
		require.True(s.t, time.Now().Before(limit), "%+v", s.status)
	}
	for end := time.Now().Add(extra); time.Now().Before(end); {
		step()
	}
	require.Equal(s.t, state, s.status.State)
}

func (s *scene) abort() {
	_, err := s.steward.Abort(s.t.Context(), job, s.status.CurrentRun(), "Stop.")
	require.NoError(s.t, err)
}

func reach(state lifecycle.State, extra time.Duration) func(*scene) {
	return func(s *scene) { s.until(state, extra) }
}

func TestRecord(t *testing.T) {
	tried := func(context.Context, podsteward.Incident) (bool, error) { return true, nil }
	for name, c := range map[string]struct {
		scripts [2]podtest.Script
		opts    podsteward.Options
		play    func(*scene)
	}{
		"pending": {scripts: [2]podtest.Script{{Fate: podtest.Unschedulable}, {Fate: podtest.Unschedulable}}, play: reach(lifecycle.Pending, 5*time.Second)},
		"pending-unrecorded": {scripts: [2]podtest.Script{runs, runs}, play: func(s *scene) {
			s.client.Intercept(podtest.Fail("update", "configmaps", -1, errors.New("the controller has died")))
			s.client.Intercept(podtest.Fail("patch", "configmaps", -1, errors.New("the controller has died")))
			s.until(lifecycle.Pending, 0)
		}},
		"pending-refused": {play: func(s *scene) { s.cluster.SetQuota(job.Namespace, 0); s.until(lifecycle.Pending, 5*time.Second) }},
		"running-refused": {scripts: [2]podtest.Script{runs, runs}, play: func(s *scene) {
			s.cluster.SetQuota(job.Namespace, 1)
			s.until(lifecycle.Running, 5*time.Second)
		}},
		"running":               {scripts: [2]podtest.Script{runs, runs}, play: reach(lifecycle.Running, 5*time.Second)},
		"running-half-finished": {scripts: [2]podtest.Script{succeeds, runs}, play: reach(lifecycle.Running, 10*time.Second)},
		"pending-recovering": {
			scripts: [2]podtest.Script{badImage, runs}, opts: podsteward.Options{Hooks: podsteward.Hooks{Recover: tried}}, play: reach(lifecycle.Pending, 2*time.Second),
		},
		"restarting":         {scripts: [2]podtest.Script{preempted, runs}, play: reach(lifecycle.Restarting, time.Second)},
		"restarting-backoff": {scripts: [2]podtest.Script{preempted, runs}, opts: podsteward.Options{Backoff: 5 * time.Minute}, play: reach(lifecycle.Restarting, time.Minute)},
		"restarting-resubmitted": {scripts: [2]podtest.Script{succeeds, succeeds}, play: func(s *scene) {
			s.until(lifecycle.Succeeded, 0)
			_, err := s.steward.Resubmit(s.t.Context(), job, s.status.CurrentRun(), "Again.")
			require.NoError(s.t, err)
		}},
		"suspended": {scripts: [2]podtest.Script{runs, runs}, play: func(s *scene) {
			s.until(lifecycle.Running, 0)
			s.spec.Suspend = true
			s.until(lifecycle.Suspended, 0)
		}},
		"succeeding":         {scripts: [2]podtest.Script{succeeds, runs}, play: func(s *scene) { s.spec.Deciders = []int{0}; s.until(lifecycle.Succeeding, time.Second) }},
		"succeeded":          {scripts: [2]podtest.Script{succeeds, succeeds}, play: reach(lifecycle.Succeeded, 0)},
		"failing":            {scripts: [2]podtest.Script{fails, runs}, play: reach(lifecycle.Failing, time.Second)},
		"failing-held":       {scripts: [2]podtest.Script{badImage, runs}, opts: podsteward.Options{Hold: 5 * time.Minute}, play: reach(lifecycle.Failing, time.Minute)},
		"failed":             {scripts: [2]podtest.Script{fails, runs}, play: reach(lifecycle.Failed, 0)},
		"aborting":           {scripts: [2]podtest.Script{runs, runs}, play: func(s *scene) { s.until(lifecycle.Running, 0); s.abort() }},
		"aborting-unstarted": {play: (*scene).abort},
		"aborted":            {scripts: [2]podtest.Script{runs, runs}, play: func(s *scene) { s.until(lifecycle.Running, 0); s.abort(); s.until(lifecycle.Aborted, 0) }},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newScene(t, c.scripts, c.opts)
				c.play(s)
				s.save(filepath.Join(*out, name+".json"))
			})
		})
	}
}

func newScene(t *testing.T, scripts [2]podtest.Script, opts podsteward.Options) *scene {
	cluster, err := podtest.New(podtest.Options{Kubelet: func(pod *corev1.Pod) podtest.Script {
		member, _ := strconv.Atoi(grouping.Scheme{}.Member(pod))
		return scripts[member]
	}})
	require.NoError(t, err)
	go func() { _ = cluster.Run(t.Context()) }()
	s := &scene{t: t, cluster: cluster, client: cluster.NewClient("controller")}
	s.spec = podsteward.Spec{Members: 2, Pod: func(context.Context, podsteward.Member) (*corev1.Pod, error) {
		return &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "trainer"}}}}, nil
	}}
	store, err := lifecycle.NewConfigMapStore(s.client.CoreV1(), lifecycle.ConfigMapOptions{})
	require.NoError(t, err)
	ids := 0
	opts.NewID = func() string { ids++; return fmt.Sprintf("old%05d", ids) }
	s.steward, err = podsteward.New(s.client.CoreV1(), store, opts)
	require.NoError(t, err)
	informer := coreinformers.NewPodInformer(s.client, job.Namespace, 0, nil)
	require.NoError(t, s.steward.Attach(informer, func(grouping.Job) {}))
	go informer.RunWithContext(t.Context())
	require.True(t, cache.WaitForCacheSync(t.Context().Done(), s.steward.HasSynced))
	return s
}

func (s *scene) save(path string) {
	synctest.Wait()
	records, err := s.cluster.CoreV1().ConfigMaps(job.Namespace).List(s.t.Context(), metav1.ListOptions{})
	require.NoError(s.t, err)
	require.Len(s.t, records.Items, 1)
	pods, err := s.cluster.CoreV1().Pods(job.Namespace).List(s.t.Context(), metav1.ListOptions{})
	require.NoError(s.t, err)
	text, err := json.Marshal(struct {
		Now    time.Time        `json:"now"`
		Record corev1.ConfigMap `json:"record"`
		Pods   []corev1.Pod     `json:"pods"`
	}{time.Now().UTC(), records.Items[0], pods.Items})
	require.NoError(s.t, err)
	require.NoError(s.t, os.WriteFile(path, append(text, '\n'), 0o644))
}
