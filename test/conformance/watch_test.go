package conformance

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
)

func TestWatchReplaysEverythingSinceAList(t *testing.T) {
	onBoth(t, func(s *server) {
		s.create("old")
		version := s.list(metav1.ListOptions{}).ResourceVersion
		s.setPhase(s.create("new").Name, corev1.PodRunning)
		s.delete("old")
		w := s.watch(metav1.ListOptions{ResourceVersion: version})
		for _, event := range []string{"ADDED new", "MODIFIED new", "MODIFIED old", "DELETED old"} {
			next := s.expect(w, event).ResourceVersion
			order, err := resourceversion.CompareResourceVersion(next, version)
			require.NoError(s, err)
			assert.Positive(s, order)
			version = next
		}
	})
}

func TestWatchFromZeroStartsWithWhatExists(t *testing.T) {
	onBoth(t, func(s *server) {
		s.create("p")
		s.expect(s.watch(metav1.ListOptions{ResourceVersion: "0"}), "ADDED p")
	})
}

func TestWatchHonoursSelectors(t *testing.T) {
	onBoth(t, func(s *server) {
		byLabel, byName := s.watch(metav1.ListOptions{LabelSelector: "job=one"}), s.watch(metav1.ListOptions{FieldSelector: "metadata.name=c"})
		s.create("a", inJob("two"))
		s.create("b", inJob("one"))
		s.create("c")
		s.expect(byLabel, "ADDED b")
		s.expect(byName, "ADDED c")
	})
}

func TestLeavingASelectorLooksLikeADeletion(t *testing.T) {
	onBoth(t, func(s *server) {
		pod := s.create("p", inJob("one"))
		w := s.watch(metav1.ListOptions{LabelSelector: "job=one"})
		unlabelled := s.must(s.merge("p", `{"metadata":{"labels":null}}`))
		left := s.expect(w, "DELETED p")
		assert.Equal(s, pod.Labels, left.Labels)
		assert.Equal(s, unlabelled.ResourceVersion, left.ResourceVersion)
		assert.Nil(s, left.DeletionTimestamp)

		s.must(s.merge("p", `{"metadata":{"labels":{"job":"one"}}}`))
		assert.Equal(s, pod.UID, s.expect(w, "ADDED p").UID)
	})
}

func TestWatchFromAForgottenVersionExpires(t *testing.T) {
	onBoth(t, func(s *server) {
		old := s.create("a").ResourceVersion
		s.create("b")
		s.create("c")
		s.forget()
		w := s.watch(metav1.ListOptions{ResourceVersion: old})
		event := s.next(w)
		require.Equal(s, watch.Error, event.Type)
		s.refused(metav1.StatusReasonExpired, apierrors.FromObject(event.Object))
		assert.Zero(s, s.next(w))
	})
}

func TestVersionInTheFuture(t *testing.T) {
	onBoth(t, func(s *server) {
		const future = "999999999"
		w := s.watch(metav1.ListOptions{ResourceVersion: future, TimeoutSeconds: new(int64(1))})
		s.create("p")
		assert.Zero(s, s.next(w), "the watch is silent until its timeout closes it")

		_, err := s.pods.List(s.ctx, metav1.ListOptions{ResourceVersion: future})
		assert.True(s, apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge), err)
		s.refused(metav1.StatusReasonTimeout, err)
	})
}

func TestWatchEndsWithItsContextOrStop(t *testing.T) {
	onBoth(t, func(s *server) {
		ctx, cancel := context.WithCancel(s.ctx)
		defer cancel()
		cancelled, err := s.pods.Watch(ctx, metav1.ListOptions{ResourceVersion: "0"})
		require.NoError(s, err)
		stopped := s.watch(metav1.ListOptions{})
		cancel()
		stopped.Stop()
		for _, w := range []watch.Interface{cancelled, stopped} {
			event := s.next(w)
			if event.Type == watch.Error { // client-go may report the broken stream first.
				event = s.next(w)
			}
			assert.Zero(s, event)
		}
	})
}

func TestInformerFollowsItsSelector(t *testing.T) {
	onBoth(t, func(s *server) {
		s.create("before", inJob("one"))
		factory := informers.NewSharedInformerFactoryWithOptions(s.client, 0, informers.WithNamespace(s.namespace),
			informers.WithTweakListOptions(func(opts *metav1.ListOptions) { opts.LabelSelector = "job=one" }))
		seen := watch.NewRaceFreeFake()
		_, err := factory.Core().V1().Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc:    func(obj any) { seen.Add(obj.(*corev1.Pod)) },
			DeleteFunc: func(obj any) { seen.Delete(obj.(*corev1.Pod)) },
		})
		require.NoError(s, err)
		factory.Start(s.ctx.Done())
		s.Cleanup(factory.Shutdown)
		s.expect(seen, "ADDED before")
		s.create("unrelated")
		s.create("after", inJob("one"))
		s.delete("before")
		s.expect(seen, "ADDED after", "DELETED before")
	})
}
