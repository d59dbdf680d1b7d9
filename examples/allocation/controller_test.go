package main

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/podtest"
)

// steps keeps what the controller printed before each colon, such as "released stuck".
type steps struct {
	mu    sync.Mutex
	lines []string
}

func (s *steps) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	step, _, _ := strings.Cut(string(line), ":")
	s.lines = append(s.lines, step)
	return len(line), nil
}

func (s *steps) of(pod string) (verbs []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, line := range s.lines {
		if verb, ok := strings.CutSuffix(line, " "+pod); ok {
			verbs = append(verbs, verb)
		}
	}
	return verbs
}

var wholeCourse = []string{"recovering", "recovering", "recovering", "evidence", "released"}

type fixture struct {
	*scheduler
	t       *testing.T
	cluster *podtest.Cluster
	scripts chan<- podtest.Script
	steps   steps
}

func test(t *testing.T, body func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		scripts := make(chan podtest.Script, 1)
		cluster, err := podtest.New(podtest.Options{Kubelet: func(*corev1.Pod) podtest.Script { return <-scripts }})
		require.NoError(t, err)
		f := &fixture{t: t, cluster: cluster, scripts: scripts}
		f.scheduler = &scheduler{client: cluster.NewClient("allocation"), namespace: "default", evidenceDir: t.TempDir(), out: &f.steps}
		ctx, cancel := context.WithCancel(t.Context())
		var wg sync.WaitGroup
		defer wg.Wait()
		defer cancel()
		wg.Go(func() { assert.NoError(t, cluster.Run(ctx)) })
		wg.Go(func() { assert.NoError(t, f.run(ctx)) })
		synctest.Wait()
		body(t, f)
	})
}

func (f *fixture) create(name string, script podtest.Script) *corev1.Pod {
	pod, err := f.cluster.CoreV1().Pods("default").Create(f.t.Context(), newPod(name), metav1.CreateOptions{})
	require.NoError(f.t, err)
	f.scripts <- script
	return pod
}

func (f *fixture) pods() (names []string) {
	list, err := f.cluster.CoreV1().Pods("default").List(f.t.Context(), metav1.ListOptions{})
	require.NoError(f.t, err)
	for _, pod := range list.Items {
		names = append(names, pod.Name)
	}
	return names
}

func (f *fixture) hasRecord(pod *corev1.Pod) bool {
	record, err := f.store.Get(f.t.Context(), grouping.Job{Namespace: "default", Project: "etl", Name: string(pod.UID)})
	require.NoError(f.t, err)
	return record.Status.State != ""
}

func TestTheDemonstrationRecoversOnePodAndReleasesAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out steps
		s := &scheduler{evidenceDir: t.TempDir(), out: &out}
		require.NoError(t, s.start(t.Context(), ""))
		assert.Empty(t, out.of("healthy"))
		assert.Equal(t, []string{"recovering"}, out.of("recovers"))
		assert.Equal(t, wholeCourse, out.of("stuck"))
	})
}

func TestEachStuckPodOfAnApplicationGetsRecoveryThenEvidenceThenRelease(t *testing.T) {
	test(t, func(t *testing.T, f *fixture) {
		f.create("peer", podtest.Script{Fate: podtest.Runs})
		for _, name := range []string{"first", "second"} {
			pod := f.create(name, podtest.Script{Fate: podtest.Unreported})
			time.Sleep(4 * time.Minute)
			assert.Empty(t, f.steps.of(name), "the grace period is not over")
			time.Sleep(4 * time.Minute)
			assert.Equal(t, wholeCourse, f.steps.of(name))
			assert.Equal(t, []string{"peer"}, f.pods())
			assert.False(t, f.hasRecord(pod))

			text, err := os.ReadFile(filepath.Join(f.evidenceDir, string(pod.UID)+".json"))
			require.NoError(t, err)
			var evidence issues.Evidence
			require.NoError(t, json.Unmarshal(text, &evidence))
			assert.Equal(t, issues.KindFailedAfterAllocation, evidence.Issue.Kind)
			assert.NotEmpty(t, evidence.Node)
		}
	})
}

func TestAPodStaysUntilItsEvidenceIsSaved(t *testing.T) {
	test(t, func(t *testing.T, f *fixture) {
		require.NoError(t, os.Remove(f.evidenceDir))
		f.create("stuck", podtest.Script{Fate: podtest.Unreported})
		time.Sleep(10 * time.Minute)
		assert.Equal(t, []string{"stuck"}, f.pods())
		assert.Equal(t, wholeCourse[:3], f.steps.of("stuck"))

		require.NoError(t, os.Mkdir(f.evidenceDir, 0o700))
		time.Sleep(20 * time.Minute)
		assert.Empty(t, f.pods())
		assert.Equal(t, wholeCourse, f.steps.of("stuck"))
	})
}

func TestEveryOtherPodIsLeftToItsOwner(t *testing.T) {
	test(t, func(t *testing.T, f *fixture) {
		scripts := map[string]podtest.Script{
			"succeeds": {After: time.Second}, "fails": {After: time.Second, ExitCode: 1}, "crashes": {Fate: podtest.CrashLoops, After: time.Second},
			"bad-image": {Fate: podtest.Waits}, "no-room": {Fate: podtest.Unschedulable}, "relabelled": {Fate: podtest.Runs}, "deleted": {Fate: podtest.Runs},
		}
		pods := map[string]*corev1.Pod{}
		for name, script := range scripts {
			pods[name] = f.create(name, script)
		}
		time.Sleep(time.Minute)
		require.True(t, f.hasRecord(pods["deleted"]))
		client := f.cluster.CoreV1().Pods("default")
		require.NoError(t, client.Delete(t.Context(), "deleted", metav1.DeleteOptions{}))
		_, err := client.Patch(t.Context(), "relabelled", types.MergePatchType, []byte(`{"metadata":{"labels":null}}`), metav1.PatchOptions{})
		require.NoError(t, err)
		time.Sleep(3 * time.Hour)

		assert.ElementsMatch(t, []string{"succeeds", "fails", "crashes", "bad-image", "no-room", "relabelled"}, f.pods())
		for name := range scripts {
			assert.Empty(t, f.steps.of(name), name)
		}
		assert.False(t, f.hasRecord(pods["deleted"]))
		assert.False(t, f.hasRecord(pods["relabelled"]))
	})
}
