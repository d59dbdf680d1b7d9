package controller_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/controller"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// This file has a controller beside other replicas and controllers, and with parts that fail.

func oneTask(context.Context, *corev1.Secret) (podsteward.Spec, error) { return tasks(1), nil }

func (w world) addSecret() grouping.Job {
	secret, err := w.CoreV1().Secrets("ns").Create(w.t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "job"}}, metav1.CreateOptions{})
	require.NoError(w.t, err)
	return grouping.JobOf(secret)
}

func (w world) deleteSecret() {
	require.NoError(w.t, w.CoreV1().Secrets("ns").Delete(w.t.Context(), "job", metav1.DeleteOptions{}))
}

func (w world) startOnSecrets(name string, watcher *podtest.Client) *controller.Controller[*corev1.Secret] {
	c, _ := start(w, name, controller.Objects[*corev1.Secret](watcher.CoreV1().Secrets), oneTask, controller.Options[*corev1.Secret]{})
	return c
}

func TestAReplicaThatIsBehindDoesNotRunADeletedJobAgain(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		slow := w.NewClient("slow")
		c, job := w.startOnSecrets("test", w.Client), w.addSecret()
		w.startOnSecrets("test", slow)
		require.Equal(t, lifecycle.Succeeded, w.after(2*time.Minute, c.Steward, job).State)
		slow.SetLag(time.Hour)
		w.deleteSecret()
		for range 20 {
			assert.Empty(t, w.after(time.Second/2, c.Steward, job).State)
			assert.Empty(t, w.pods())
		}
	})
}

func TestASecondControllerOfAJobIsRefusedAndHarmsNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		ours, theirs, job := &controller.Jobs[podsteward.Spec]{}, &controller.Jobs[podsteward.Spec]{}, jobNamed("nightly")
		ours.Set(job, tasks(1))
		first, _ := start(w, "first", ours.Source(), asGiven, specOptions{})
		second, _ := start(w, "second", theirs.Source(), asGiven, specOptions{})
		w.after(10*time.Second, first.Steward, job)
		theirs.Set(job, tasks(2))
		time.Sleep(10 * time.Second)
		_, err := second.Steward.Status(t.Context(), job)
		require.ErrorContains(t, err, "the controller first")
		theirs.Delete(job)
		assert.Equal(t, lifecycle.Succeeded, w.after(time.Minute, first.Steward, job).State)
		assert.Len(t, w.pods(), 1)
	})
}

func TestAControllerThatSkipsAResourceNeitherHoldsNorFinalizesIt(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		source := func() controller.Source[sweep] {
			return controller.Resources(w.Dynamic(), sweeps, controller.ResourceOptions[sweep]{})
		}
		job := w.addSweep("sweep", "2")
		c, stop := start(w, "owner", source(), specOfSweep, controller.Options[sweep]{})
		start(w, "other", source(), func(context.Context, sweep) (podsteward.Spec, error) { return podsteward.Spec{}, controller.ErrSkip }, controller.Options[sweep]{})
		w.after(10*time.Second, c.Steward, job)
		stop()
		require.NoError(t, w.sweeps().Delete(t.Context(), "sweep", metav1.DeleteOptions{}))
		assert.Equal(t, lifecycle.Running, w.after(10*time.Second, c.Steward, job).State)
		obj, err := w.sweeps().Get(t.Context(), "sweep", metav1.GetOptions{})
		require.NoError(t, err)
		assert.Equal(t, []string{"teardown.podsteward.dev/owner"}, obj.GetFinalizers())
	})
}

func TestAMirrorThatPanicsHoldsNothingUp(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		job := w.addSweep("sweep", "2")
		c, _ := start(w, "test", controller.Resources(w.Dynamic(), sweeps, controller.ResourceOptions[sweep]{
			Mirror: func(sweep, lifecycle.Status) map[string]any { panic("nil") },
		}), specOfSweep, controller.Options[sweep]{})
		require.Equal(t, lifecycle.Running, w.after(10*time.Second, c.Steward, job).State)
		require.NoError(t, w.sweeps().Delete(t.Context(), "sweep", metav1.DeleteOptions{}))
		time.Sleep(time.Minute)
		_, err := w.sweeps().Get(t.Context(), "sweep", metav1.GetOptions{})
		assert.True(t, apierrors.IsNotFound(err), err)
	})
}

func TestADeletedPodGoesThoughTheSourceIsDown(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		var down atomic.Bool
		c, _ := start(w, "test", controller.Source[podsteward.Spec]{Get: func(context.Context, grouping.Job) (podsteward.Spec, error) {
			if down.Load() {
				return podsteward.Spec{}, errors.New("the database is down")
			}
			return tasks(1), nil
		}}, asGiven, specOptions{})
		synctest.Wait()
		c.Enqueue(jobNamed("job"), time.Second)
		w.after(10*time.Second, c.Steward, jobNamed("job"))
		down.Store(true)
		require.NoError(t, w.CoreV1().Pods("ns").Delete(t.Context(), w.pods()[0].Name, metav1.DeleteOptions{}))
		time.Sleep(5 * time.Minute)
		assert.Empty(t, w.pods())
	})
}

func TestADeletedJobWhoseRecordIsDamagedLeavesNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		w.after(10*time.Second, w.startOnSecrets("test", w.Client).Steward, w.addSecret())
		record := w.records()[0]
		record.Data["status"] = "{"
		_, err := w.CoreV1().ConfigMaps("ns").Update(t.Context(), &record, metav1.UpdateOptions{})
		require.NoError(t, err)
		w.deleteSecret()
		time.Sleep(5 * time.Minute)
		assert.Empty(t, w.pods())
		assert.Empty(t, w.records())
	})
}
