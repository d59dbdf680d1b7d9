package controller_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/controller"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

func TestAJobIsTrackedRunsAndLeavesNothingOnceItIsDeleted(t *testing.T) {
	for _, noTracking := range []bool{false, true} {
		inWorld(t, func(t *testing.T, w world) {
			jobs, job := &controller.Jobs[podsteward.Spec]{}, jobNamed("job")
			jobs.Set(job, tasks(3))
			c, _ := start(w, "test", jobs.Source(), asGiven, specOptions{NoTracking: noTracking})
			require.Equal(t, lifecycle.Running, w.after(10*time.Second, c.Steward, job).State)
			assert.Equal(t, noTracking, len(w.pods()[0].Finalizers) == 0)
			require.Equal(t, lifecycle.Succeeded, w.after(2*time.Minute, c.Steward, job).State)
			require.Len(t, w.pods(), 3)

			jobs.Delete(job)
			assert.Empty(t, w.after(time.Minute, c.Steward, job).State)
			assert.Empty(t, w.pods())
			assert.Empty(t, w.records())
		})
	}
}

func TestAWaitingControllerMakesNoCall(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		jobs, spec := &controller.Jobs[podsteward.Spec]{}, tasks(3)
		spec.Retention = podsteward.Forever
		jobs.Set(jobNamed("ended"), spec)
		spec.Suspend = true
		jobs.Set(jobNamed("suspended"), spec)
		c, _ := start(w, "test", jobs.Source(), asGiven, specOptions{})
		require.Equal(t, lifecycle.Succeeded, w.after(5*time.Minute, c.Steward, jobNamed("ended")).State)
		w.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
			assert.Equal(t, "watch", r.Verb, r.Resource)
			return next()
		})
		c.Enqueue(jobNamed("ended"), time.Minute)
		time.Sleep(3 * time.Hour)
	})
}

func TestAJobThatMemoryHasLostIsLeftAloneAndGoesOnOnceItIsSetAgain(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		jobs, job := &controller.Jobs[podsteward.Spec]{}, jobNamed("job")
		jobs.Set(job, tasks(2))
		c, stop := start(w, "test", jobs.Source(), asGiven, specOptions{})
		w.after(10*time.Second, c.Steward, job)
		stop()
		first := w.pods()

		jobs = &controller.Jobs[podsteward.Spec]{}
		c, _ = start(w, "test", jobs.Source(), asGiven, specOptions{})
		assert.Equal(t, lifecycle.Running, w.after(3*time.Hour, c.Steward, job).State)
		jobs.Set(job, tasks(2))
		assert.Equal(t, lifecycle.Succeeded, w.after(10*time.Second, c.Steward, job).State)
		assert.EqualValues(t, 1, w.after(0, c.Steward, job).Attempt)
		assert.Len(t, first, 2)
	})
}

func TestAFunctionThatFailsShowsThatInItsOwnStatusAndDelaysNoOther(t *testing.T) {
	for name, test := range map[string]struct {
		specOf func() (podsteward.Spec, error)
		want   string
	}{
		"an error":   {func() (podsteward.Spec, error) { return podsteward.Spec{}, errors.New("no such dataset") }, "no such dataset"},
		"a panic":    {func() (podsteward.Spec, error) { panic("out of range") }, "panic: out of range"},
		"a bad spec": {func() (podsteward.Spec, error) { return tasks(-1), nil }, "Size"},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w world) {
				jobs := &controller.Jobs[bool]{}
				jobs.Set(jobNamed("bad"), false)
				jobs.Set(jobNamed("good"), true)
				c, _ := start(w, "test", jobs.Source(), func(_ context.Context, isGood bool) (podsteward.Spec, error) {
					if isGood {
						return tasks(1), nil
					}
					return test.specOf()
				}, controller.Options[bool]{Workers: 1})
				assert.Equal(t, lifecycle.Succeeded, w.after(65*time.Second, c.Steward, jobNamed("good")).State)
				assert.Contains(t, w.after(0, c.Steward, jobNamed("bad")).Blocked, test.want)
				assert.Len(t, w.pods(), 1)

				jobs.Set(jobNamed("bad"), true)
				assert.Equal(t, lifecycle.Succeeded, w.after(65*time.Second, c.Steward, jobNamed("bad")).State)
			})
		})
	}
}

func TestAPanicInOnIssueShowsInTheStatusAndTheJobCanStillBeDeleted(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		jobs, job, spec := &controller.Jobs[podsteward.Spec]{}, jobNamed("job"), tasks(1)
		spec.OnIssue = func(podsteward.Member, issues.Issue) podsteward.Response { panic("no policy") }
		jobs.Set(job, spec)
		c, _ := start(w, "test", jobs.Source(), asGiven, specOptions{})
		w.after(10*time.Second, c.Steward, job)
		require.NoError(t, w.Play("ns", w.pods()[0].Name, podtest.Script{ExitCode: 1}))
		assert.Contains(t, w.after(time.Minute, c.Steward, job).Blocked, "no policy")
		jobs.Delete(job)
		w.after(time.Minute, c.Steward, job)
		assert.Empty(t, w.pods())
	})
}

func TestAShutdownWaitsForALaunchAndRecordsIt(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		jobs, job := &controller.Jobs[podsteward.Spec]{}, jobNamed("job")
		jobs.Set(job, podsteward.Spec{Launch: func(ctx context.Context, _ grouping.Submission) error {
			time.Sleep(40 * time.Second)
			return ctx.Err()
		}})
		c, stop := start(w, "test", jobs.Source(), asGiven, specOptions{})
		require.False(t, w.after(time.Second, c.Steward, job).LaunchDone)
		stop()
		status := w.after(0, c.Steward, job)
		assert.True(t, status.LaunchDone)
		assert.Zero(t, status.Retries)
	})
}

func TestObjectsThatWentWhileNoControllerRanLeaveNothingAndAnothersAreLeftAlone(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		ctx, secrets := t.Context(), w.CoreV1().Secrets("ns")
		run := func() (*controller.Controller[*corev1.Secret], func()) {
			return start(w, "secrets", controller.Objects[*corev1.Secret](w.CoreV1().Secrets),
				func(context.Context, *corev1.Secret) (podsteward.Spec, error) { return tasks(2), nil }, controller.Options[*corev1.Secret]{})
		}
		others := &controller.Jobs[podsteward.Spec]{}
		others.Set(jobNamed("another"), tasks(1))
		other, _ := start(w, "other", others.Source(), asGiven, specOptions{})
		old, err := secrets.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "job"}}, metav1.CreateOptions{})
		require.NoError(t, err)
		c, stop := run()
		require.Equal(t, lifecycle.Running, w.after(10*time.Second, c.Steward, grouping.JobOf(old)).State)
		assert.True(t, metav1.IsControlledBy(&w.pods()[1], old))
		stop()

		require.NoError(t, secrets.Delete(ctx, "job", metav1.DeleteOptions{}))
		successor, err := secrets.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "job"}}, metav1.CreateOptions{})
		require.NoError(t, err)
		c, _ = run()
		assert.Equal(t, lifecycle.Succeeded, w.after(2*time.Minute, c.Steward, grouping.JobOf(successor)).State)
		assert.Empty(t, w.after(0, c.Steward, grouping.JobOf(old)).State)
		assert.Equal(t, lifecycle.Succeeded, w.after(0, other.Steward, jobNamed("another")).State)
		assert.Len(t, w.pods(), 1+2)
		assert.Len(t, w.records(), 2)
	})
}

func TestAResourceHoldsItsStatusAndOutlastsItsPods(t *testing.T) {
	for _, update := range []bool{false, true} {
		inWorld(t, func(t *testing.T, w world) {
			if update {
				w.Intercept(podtest.Fail("patch", "sweeps", -1, errors.New("the Role has only update")))
			}
			good, bad := w.addSweep("good", "2"), w.addSweep("bad", `"two"`)
			c, _ := start(w, "test", controller.Resources(w.Dynamic(), sweeps, controller.ResourceOptions[sweep]{
				Status: lifecycle.CustomResourceOptions{Update: update},
				Mirror: func(s sweep, next lifecycle.Status) map[string]any {
					return map[string]any{"summary": fmt.Sprint(s.Spec.Tasks, " ", next.State)}
				},
			}), specOfSweep, controller.Options[sweep]{})
			require.Equal(t, lifecycle.Running, w.after(10*time.Second, c.Steward, good).State)
			assert.Regexp(t, "invalid Sweep.*Tasks", w.after(0, c.Steward, bad).Blocked)
			obj, err := w.sweeps().Get(t.Context(), "good", metav1.GetOptions{})
			require.NoError(t, err)
			assert.Equal(t, []string{"teardown.podsteward.dev/test"}, obj.GetFinalizers())
			assert.Subset(t, obj.Object["status"], map[string]string{"summary": "2 Running"})
			assert.Empty(t, w.records())

			require.NoError(t, w.Play("ns", w.pods()[0].Name, podtest.Script{Fate: podtest.Runs, StopAfter: 20 * time.Second}))
			require.NoError(t, w.sweeps().DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
			assert.Equal(t, lifecycle.Aborting, w.after(10*time.Second, c.Steward, good).State)
			time.Sleep(time.Minute)
			left, err := w.sweeps().List(t.Context(), metav1.ListOptions{})
			require.NoError(t, err)
			assert.Empty(t, left.Items)
			assert.Empty(t, w.pods())
		})
	}
}

func TestWithOrphanTheRecordGoesAndThePodsAreOnlyReleased(t *testing.T) {
	inWorld(t, func(t *testing.T, w world) {
		jobs, job := &controller.Jobs[podsteward.Spec]{}, jobNamed("job")
		jobs.Set(job, tasks(1))
		c, _ := start(w, "test", jobs.Source(), asGiven, specOptions{Orphan: true})
		w.after(10*time.Second, c.Steward, job)
		jobs.Delete(job)
		assert.Empty(t, w.after(10*time.Second, c.Steward, job).State)
		require.Len(t, w.pods(), 1)
		assert.Empty(t, w.pods()[0].Finalizers)
	})
}

func TestItRunsOnAPlainFake(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, jobs := fake.NewClientset(), &controller.Jobs[podsteward.Spec]{}
		jobs.Set(jobNamed("job"), tasks(3))
		c, err := controller.New("test", client, jobs.Source(), asGiven, specOptions{})
		require.NoError(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		require.NoError(t, c.Run(ctx))
		pods, err := client.CoreV1().Pods("ns").List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		assert.Len(t, pods.Items, 3)
		assert.ErrorContains(t, c.Run(t.Context()), "has run already")
	})
}

func TestBadArgumentsAreNamed(t *testing.T) {
	client, source := fake.NewClientset(), (&controller.Jobs[podsteward.Spec]{}).Source()
	errorOf := func(_ *controller.Controller[podsteward.Spec], err error) error { return err }
	for want, err := range map[string]error{
		"its name":      errorOf(controller.New("a/b", client, source, asGiven, specOptions{})),
		"namespace":     errorOf(controller.New("test", client, source, asGiven, specOptions{Namespace: "a,b"})),
		"-1 workers":    errorOf(controller.New("test", client, source, asGiven, specOptions{Workers: -1})),
		"the client":    errorOf(controller.New("test", nil, source, asGiven, specOptions{})),
		"Source.Get":    errorOf(controller.New("test", client, controller.Source[podsteward.Spec]{}, asGiven, specOptions{})),
		"spec function": errorOf(controller.New("test", client, source, nil, specOptions{})),
		"Retention":     errorOf(controller.New("test", client, source, asGiven, specOptions{Steward: podsteward.Options{Retention: -1}})),
	} {
		require.ErrorIs(t, err, podsteward.ErrInvalid, want)
		assert.ErrorContains(t, err, want)
	}
}
