package deletion_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

var (
	services = corev1.SchemeGroupVersion.WithResource("services")
	jobs     = batchv1.SchemeGroupVersion.WithResource("jobs")
	trainers = schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "trainers"}
)

func (s *scene) dynamic() dynamic.Interface {
	client, err := dynamic.NewForConfig(s.Config)
	require.NoError(s.t, err)
	return client
}

func (s *scene) names(gvr schema.GroupVersionResource) []string {
	list, err := s.dynamic().Resource(gvr).Namespace(s.job.Namespace).List(s.t.Context(), metav1.ListOptions{})
	require.NoError(s.t, err)
	var names []string
	for _, item := range list.Items {
		names = append(names, item.GetName())
	}
	return names
}

func (s *scene) createService(name string, keyed bool) *corev1.Service {
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.job.Namespace, Name: name},
		Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone},
	}
	if keyed {
		s.stamp(service)
	}
	service, err := s.Client.CoreV1().Services(s.job.Namespace).Create(s.t.Context(), service, metav1.CreateOptions{})
	require.NoError(s.t, err)
	return service
}

func TestCustomOwnerGoesFirstAndItsServiceLast(t *testing.T) {
	eachSource(t, deletion.Options{}, func(t *testing.T, s *scene, d *deletion.Deleter) {
		trainer := &unstructured.Unstructured{}
		trainer.SetGroupVersionKind(trainers.GroupVersion().WithKind("Trainer"))
		trainer.SetNamespace(s.job.Namespace)
		trainer.SetName("train")
		s.stamp(trainer)
		trainer, err := s.dynamic().Resource(trainers).Namespace(s.job.Namespace).Create(t.Context(), trainer, metav1.CreateOptions{})
		require.NoError(t, err)
		s.createService("headless", true)
		s.createService("unrelated", false)
		keyed := s.create("keyed")
		owned := s.create("owned", func(pod *corev1.Pod) {
			pod.Labels = nil
			pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(trainer, trainer.GroupVersionKind())}
		})

		c := s.start(d, deletion.Job(s.job, nil).
			WithOwners(deletion.Dynamic(s.dynamic(), trainers)).
			WithResources(deletion.Dynamic(s.dynamic(), services)))
		c.reaches("0 of 2 pods gone", "2 within the grace period", "1 other object remains: headless")
		require.Empty(t, s.names(trainers))
		s.release(keyed)
		c.staysWaiting()
		require.Equal(t, []string{"headless", "unrelated"}, s.names(services))
		s.release(owned)
		c.done()
		require.Equal(t, []string{"unrelated"}, s.names(services))
	})
}

func TestDynamicLeavesANewObjectUnderTheName(t *testing.T) {
	s := newScene(t, realcluster.Shared())
	resource, old := deletion.Dynamic(s.dynamic(), services), s.createService("headless", true)
	require.NoError(t, resource.Delete(t.Context(), old))
	require.NoError(t, resource.Delete(t.Context(), old), "already gone")
	s.createService("headless", true)
	require.NoError(t, resource.Delete(t.Context(), old))
	require.Equal(t, []string{"headless"}, s.names(services))
}

func TestAResourceUnderItsSingularNameIsAnError(t *testing.T) {
	s := newScene(t, realcluster.Shared())
	typo := deletion.Dynamic(s.dynamic(), trainers.GroupVersion().WithResource("trainer"))
	c := s.start(s.deleter(s.Client, deletion.Options{}), deletion.Job(s.job, nil).WithOwners(typo))
	<-c.returned
	require.True(t, apierrors.IsNotFound(c.err), c.err)
	require.ErrorContains(t, c.err, "list trainer.example.com")
}

func TestBatchJobLeavesNoPodAndRecreatesNone(t *testing.T) {
	const size = 8
	s := newScene(t, realcluster.Shared())
	s.Kubelet().Play(t, s.job.Namespace, realcluster.Behavior{})
	job := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.job.Namespace, Name: "train"},
		Spec:       batchv1.JobSpec{Parallelism: new(int32(size)), Template: corev1.PodTemplateSpec{Spec: podSpec()}},
	}
	s.stamp(job) // its pods have no keys
	_, err := s.Client.BatchV1().Jobs(s.job.Namespace).Create(t.Context(), job, metav1.CreateOptions{})
	require.NoError(t, err)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		job, err := s.Client.BatchV1().Jobs(s.job.Namespace).Get(t.Context(), "train", metav1.GetOptions{})
		require.NoError(c, err)
		assert.Equal(c, new(int32(size)), job.Status.Ready)
	}, patience, 100*time.Millisecond)
	before, err := s.pods.List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)

	target := deletion.Job(s.job, nil).WithOwners(deletion.Dynamic(s.dynamic(), jobs))
	require.Equal(t, size, s.start(s.deleter(s.Client, deletion.Options{}), target).done().Total)
	require.Empty(t, s.list())
	require.Empty(t, s.names(jobs))

	// Replay the teardown, and go on for longer than the job controller's 10 s pause before a replacement.
	ctx, cancel := context.WithTimeout(t.Context(), 12*time.Second)
	defer cancel()
	history, err := s.pods.Watch(ctx, metav1.ListOptions{ResourceVersion: before.ResourceVersion})
	require.NoError(t, err)
	defer history.Stop()
	events := map[watch.EventType]int{}
	for e := range history.ResultChan() {
		events[e.Type]++
	}
	require.Equal(t, size, events[watch.Deleted])
	require.Zero(t, events[watch.Added])
}
