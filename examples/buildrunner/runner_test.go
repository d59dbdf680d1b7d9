package main

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/klog/v2"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

var job = grouping.Job{Namespace: "ci", Project: "web", Name: "41"}

func TestMain(m *testing.M) {
	klog.SetLogger(logr.Discard())
	log.SetOutput(io.Discard)
	os.Exit(m.Run())
}

// site is a cluster with a serving runner, and a user who has a runner of their own.
type site struct {
	t             *testing.T
	admin, client kubernetes.Interface
	cluster       *podtest.Cluster // nil on the plain fake
	server, user  *runner
	stop          func()

	mu      sync.Mutex
	live    map[types.UID]metav1.Object
	creates int
}

func onPodtest(t *testing.T, kubelet func(*corev1.Pod) podtest.Script, story func(*site)) {
	synctest.Test(t, func(t *testing.T) {
		s := &site{t: t, live: map[types.UID]metav1.Object{}}
		s.cluster = must(podtest.New(podtest.Options{Controllers: true, Kubelet: kubelet, Observe: s.judge}))
		go func() { assert.NoError(t, s.cluster.Run(t.Context())) }()
		s.admin, s.client = s.cluster, s.cluster.NewClient("runner")
		s.tell(story)
	})
}

// onBoth tells a story in which the pods run until it ends them.
func onBoth(t *testing.T, story func(*site)) {
	t.Run("podtest", func(t *testing.T) {
		onPodtest(t, always(podtest.Script{Fate: podtest.Runs, StopAfter: 5 * time.Second}), story)
	})
	t.Run("plain fake", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			client := fake.NewClientset()
			(&site{t: t, admin: client, client: client}).tell(story)
		})
	})
}

func always(script podtest.Script) func(*corev1.Pod) podtest.Script {
	return func(*corev1.Pod) podtest.Script { return script }
}

func (s *site) tell(story func(*site)) {
	s.user = newRunner(s.admin)
	s.serve()
	story(s)
}

func (s *site) serve() {
	ctx, cancel := context.WithCancel(s.t.Context())
	server := newRunner(s.client)
	go func() { assert.NoError(s.t, server.serve(ctx, job.Namespace)) }()
	s.server, s.stop = server, func() { cancel(); synctest.Wait() }
	time.Sleep(time.Second)
}

// judge holds every write to the two rules.
func (s *site) judge(change podtest.Change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch obj := change.New.(type) {
	case nil:
		delete(s.live, change.Old.GetUID())
	case *corev1.Event:
	case *corev1.ConfigMap:
		var b build
		if assert.NoError(s.t, json.Unmarshal([]byte(obj.Data["status"]), &b)) && b.Phase == canceled {
			assert.Empty(s.t, slices.Collect(maps.Keys(s.live)), "canceled while objects remain")
		}
	default:
		if _, isPod := obj.(*corev1.Pod); isPod && change.Old == nil {
			s.creates++
			for _, other := range s.live {
				assert.Equal(s.t, other.GetLabels(), obj.GetLabels(), "two attempts at once")
			}
		}
		s.live[obj.GetUID()] = obj
	}
}

func (s *site) after(d time.Duration) build {
	time.Sleep(d)
	synctest.Wait()
	b, err := s.user.builds.Get(s.t.Context(), job)
	require.NoError(s.t, err)
	return b
}

func (s *site) start(shards int) build {
	_, err := s.user.submit(s.t.Context(), job, "tests", shards)
	require.NoError(s.t, err)
	b := s.after(time.Minute)
	require.Equal(s.t, running, b.Phase, b.Message)
	return b
}

func (s *site) objects() (names []string) {
	ctx, core, all := s.t.Context(), s.admin.CoreV1(), metav1.ListOptions{}
	for _, pod := range must(core.Pods(job.Namespace).List(ctx, all)).Items {
		names = append(names, pod.Name)
	}
	for _, service := range must(core.Services(job.Namespace).List(ctx, all)).Items {
		names = append(names, "service "+service.Name)
	}
	for _, secret := range must(core.Secrets(job.Namespace).List(ctx, all)).Items {
		names = append(names, "secret "+secret.Name)
	}
	return names
}

func (s *site) exit(name string, code int32) {
	if s.cluster != nil {
		require.NoError(s.t, s.cluster.Play(job.Namespace, name, podtest.Script{ExitCode: code}))
		return
	}
	pods := s.admin.CoreV1().Pods(job.Namespace)
	pod := must(pods.Get(s.t.Context(), name, metav1.GetOptions{}))
	pod.Status = corev1.PodStatus{Phase: corev1.PodSucceeded, ContainerStatuses: []corev1.ContainerStatus{
		{Name: "shard", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}}},
	}}
	if code != 0 {
		pod.Status.Phase = corev1.PodFailed
	}
	must(pods.UpdateStatus(s.t.Context(), pod, metav1.UpdateOptions{}))
}

func (s *site) remove(name string) {
	require.NoError(s.t, s.admin.CoreV1().Pods(job.Namespace).Delete(s.t.Context(), name, *metav1.NewDeleteOptions(0)))
}

func TestABuildRunsEachShardOnceAcrossARestartAndKeepsItsLogs(t *testing.T) {
	onBoth(t, func(s *site) {
		shards := s.start(2).podNames()
		assert.Len(s.t, s.objects(), 4)
		s.exit(shards[0], 0)
		assert.Equal(s.t, uint64(1), s.after(time.Second).Passed)
		s.stop()
		s.remove(shards[0])
		s.serve()
		assert.Equal(s.t, running, s.after(time.Minute).Phase)
		s.exit(shards[1], 0)
		assert.Equal(s.t, passed, s.after(time.Minute).Phase)
		assert.Equal(s.t, shards[1:], s.objects())
		_, err := s.user.cancel(s.t.Context(), job)
		require.ErrorIs(s.t, err, lifecycle.ErrBackward)
	})
}

func TestCanceledMeansGoneAndALatePassLoses(t *testing.T) {
	onBoth(t, func(s *site) {
		b := s.start(1)
		s.stop()
		must(s.user.cancel(s.t.Context(), job))
		s.exit(b.podNames()[0], 0)
		_, err := s.user.builds.Update(s.t.Context(), job, func(b *build) error { b.Phase = passed; return nil })
		require.ErrorIs(s.t, err, lifecycle.ErrBackward)
		_, err = s.user.submit(s.t.Context(), job, "", 0)
		require.ErrorIs(s.t, err, lifecycle.ErrBackward)
		s.serve()
		assert.Equal(s.t, canceled, s.after(time.Minute).Phase)
		assert.Empty(s.t, s.objects())
	})
}

func TestARetryStartsOnceTheFailedAttemptHasGone(t *testing.T) {
	onBoth(t, func(s *site) {
		first := s.start(3)
		s.exit(first.podNames()[1], 1)
		b := s.after(time.Second)
		assert.Equal(s.t, failed, b.Phase)
		assert.Contains(s.t, b.Message, first.podNames()[1])
		must(s.user.submit(s.t.Context(), job, "", 0))
		second := s.after(time.Minute)
		assert.Equal(s.t, lifecycle.Position[string]{Attempt: 2, Phase: running}, second.Position)
		assert.ElementsMatch(s.t, append(second.podNames(), "service build-"+second.ID, "secret build-"+second.ID), s.objects())
	})
}

func TestLeftoversAreSwept(t *testing.T) {
	onBoth(t, func(s *site) {
		s.start(1)
		before, stray := s.objects(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "stray"}}
		require.NoError(s.t, scheme.Stamp(stray, grouping.Submission{Job: job, ID: "earlier"}, ""))
		must(s.admin.CoreV1().Secrets(job.Namespace).Create(s.t.Context(), stray, metav1.CreateOptions{}))
		s.after(time.Minute)
		assert.Equal(s.t, before, s.objects())

		store := must(lifecycle.NewConfigMapStoreOf[build](s.admin.CoreV1(), lifecycle.ConfigMapOptions{Scheme: scheme}))
		require.NoError(s.t, store.Delete(s.t.Context(), job))
		assert.Zero(s.t, s.after(time.Minute))
		assert.Empty(s.t, s.objects())
	})
}

func TestAStuckBuildFailsWithAMessageForItsDeveloper(t *testing.T) {
	for want, scripts := range map[string][2]podtest.Script{
		"cannot pull the image": {{Fate: podtest.Waits}, {Fate: podtest.Runs}},
		"exited with code 1":    {{Fate: podtest.Unschedulable}, {After: 2 * time.Minute, ExitCode: 1}},
	} {
		kubelet := func(pod *corev1.Pod) podtest.Script { return scripts[pod.Name[len(pod.Name)-1]-'0'] }
		onPodtest(t, kubelet, func(s *site) {
			s.start(2)
			b := s.after(90 * time.Second)
			assert.Equal(s.t, failed, b.Phase)
			assert.Contains(s.t, b.Message, want)
		})
	}
}

func TestBadInputIsRefusedAndWritesNothing(t *testing.T) {
	onBoth(t, func(s *site) {
		for image, shards := range map[string]int{"": 1, "none": 0, "many": 65} {
			_, err := s.user.submit(s.t.Context(), job, image, shards)
			require.ErrorContains(s.t, err, "needs an image and 1 to 64 shards")
		}
		_, err := s.user.cancel(s.t.Context(), job)
		require.ErrorIs(s.t, err, lifecycle.ErrBackward)
		assert.Zero(s.t, s.after(time.Second))
	})
}

func TestTheDemonstrationListsPipelineBuildAndResources(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		demonstrate(t.Context(), &out)
		assert.Regexp(t, `(?s)^pipeline "web"\n  build "41", attempt 1: running.*Secret.*Service.*Pod.*attempt 1: canceled ""\n.*attempt 2: running`, out.String())
	})
}
