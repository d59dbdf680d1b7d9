package stories

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// This file has what stays after an outcome, and what a caller can say of a job beside its pods.

func TestPodsThatAreKeptForeverCostNothingAndGoWithTheJob(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.opts.Retention, w.script = podsteward.Forever, always(podtest.Script{After: time.Minute})
		w.start()
		w.endsAs(lifecycle.Succeeded, 1, 5*time.Minute)
		assert.Zero(t, w.lastResult().RequeueAfter)
		w.after(48 * time.Hour)
		assert.Len(t, w.pods(), 2)
		w.edit(func() { w.finalize = true })
		w.after(time.Minute)
		assert.Empty(t, w.pods())
	})
}

func TestFailedPodsHaveARetentionOfTheirOwn(t *testing.T) {
	const short, long = 10 * time.Minute, 5 * time.Hour
	for name, test := range map[string]struct {
		opts podsteward.Options
		spec podsteward.Spec
		left []string
	}{
		"longer":                   {opts: podsteward.Options{Retention: short, FailedRetention: long}, left: []string{"1"}},
		"shorter":                  {opts: podsteward.Options{Retention: long, FailedRetention: short}, left: []string{"0"}},
		"the same by default":      {opts: podsteward.Options{Retention: long}, left: []string{"0", "1"}},
		"the spec's":               {opts: podsteward.Options{Retention: short}, spec: podsteward.Spec{FailedRetention: podsteward.Forever}, left: []string{"1"}},
		"the spec's one overrides": {opts: podsteward.Options{FailedRetention: long}, spec: podsteward.Spec{Retention: short}},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 0, func(t *testing.T, w *world) {
				w.opts, w.spec = test.opts, test.spec
				w.spec.Groups = []podsteward.Group{{Name: "task", Size: 2, Slice: 1, MaxFailed: 1, Template: corev1.PodTemplateSpec{Spec: template.Spec}}}
				w.scriptOf = func(pod *corev1.Pod) podtest.Script {
					if (grouping.Scheme{}).Member(pod) == "1" {
						return podtest.Script{After: time.Minute, ExitCode: 1}
					}
					return podtest.Script{After: time.Minute}
				}
				w.start()
				require.Equal(t, lifecycle.Succeeded, w.after(5*time.Minute).State)
				require.Len(t, w.pods(), 2)
				w.after(2 * time.Hour)
				var left []string
				for _, pod := range w.pods() {
					left = append(left, grouping.Scheme{}.Member(&pod))
				}
				assert.Equal(t, test.left, left)
			})
		})
	}
}

func TestAResourceThatIsToBeKeptOutlastsTheOutcomeButNotTheNextRunOrTheJob(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		configMaps := w.cluster.CoreV1().ConfigMaps(job.Namespace)
		names := func() (names []string) {
			list, err := configMaps.List(t.Context(), metav1.ListOptions{})
			require.NoError(t, err)
			for _, item := range list.Items {
				names = append(names, item.Name)
			}
			return names
		}
		w.store = &lifecycle.MemoryStore{}
		w.truth, w.script = w.store, always(podtest.Script{After: time.Minute})
		w.opts.Resources = []deletion.Resource{deletion.Typed(w.client.CoreV1().ConfigMaps)}
		w.spec.Prepare = func(ctx context.Context, s grouping.Submission) error {
			err := errors.Join(w.ensureConfigMap(ctx, "ui-"+s.ID, s), w.ensureConfigMap(ctx, "scratch", s))
			_, unmarked := configMaps.Patch(ctx, "ui-"+s.ID, types.MergePatchType,
				fmt.Appendf(nil, `{"metadata": {"annotations": {%q: ""}}}`, podsteward.KeepAnnotation), metav1.PatchOptions{})
			return errors.Join(err, unmarked)
		}
		w.start()
		first := w.after(3 * time.Hour)
		require.Equal(t, lifecycle.Succeeded, first.State)
		assert.Equal(t, []string{"ui-" + first.Submission}, names())

		w.edit(func() { w.spec.Revision, w.spec.Rerun = 1, true })
		second := w.after(10 * time.Minute)
		require.NotEqual(t, first.Submission, second.Submission)
		assert.Equal(t, []string{"ui-" + second.Submission}, names())

		w.edit(func() { w.finalize = true })
		w.after(time.Minute)
		assert.Empty(t, names())
	})
}

func TestTheOutcomeComesWithTheDecidingPod(t *testing.T) {
	for _, code := range []int32{0, 7} {
		inWorld(t, 3, func(t *testing.T, w *world) {
			var deciding *corev1.Pod
			w.opts.Hooks.Outcome = func(ctx context.Context, _ grouping.Job, _ lifecycle.Status) error {
				w.locked(func() { deciding = podsteward.DecidingPod(ctx) })
				return nil
			}
			w.spec.Deciders = []int{1}
			w.script = func(_, member int) podtest.Script {
				if member == 1 {
					return podtest.Script{After: time.Minute, ExitCode: code}
				}
				return podtest.Script{Fate: podtest.Runs}
			}
			w.start()
			require.True(t, w.after(10*time.Minute).State.Terminal())
			name := w.podName(1)
			w.locked(func() {
				require.NotNil(t, deciding)
				assert.Equal(t, name, deciding.Name)
				assert.Equal(t, code, deciding.Status.ContainerStatuses[0].State.Terminated.ExitCode)
			})
			assert.Nil(t, podsteward.DecidingPod(t.Context()))
		})
	}
}

func TestASuspendedJobIsAdoptedWithItsSpentRetries(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.spec.Suspend, w.spec.MaxRetries = true, &lifecycle.Retries{User: 2}
		w.spec.Adopt = &podsteward.Adoption{State: lifecycle.Suspended, Spent: lifecycle.Retries{User: 1}}
		w.script = always(podtest.Script{After: time.Minute, ExitCode: 1})
		w.start()
		require.Equal(t, lifecycle.Suspended, w.after(time.Hour).State)
		require.Empty(t, w.pods())

		w.edit(func() { w.spec.Suspend = false })
		status := w.after(30 * time.Minute)
		assert.Equal(t, lifecycle.Failed, status.State)
		assert.Equal(t, lifecycle.Retries{User: 2}, status.Retries)
		assert.Equal(t, 2, w.count("create pods"), "one retry was left")
	})
}

func TestASpecThatCouldNotBeWorkedOutLosesNoPod(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.spec.Retention, w.script = 48*time.Hour, always(podtest.Script{After: time.Minute})
		w.start()
		w.endsAs(lifecycle.Succeeded, 1, 5*time.Minute)
		w.edit(func() { w.spec = podsteward.Spec{Err: errors.New("the database is down")} })
		assert.Equal(t, lifecycle.Succeeded, w.after(3*time.Hour).State)
		assert.Len(t, w.pods(), 1, "the default retention has passed, but the job's own is not known")
	})
}
