package stories

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/deletion"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// This file has the timers and the checks of an adoption: P10.

func TestAnAdoptionStartsEachGracePeriodAfresh(t *testing.T) {
	for name, external := range map[string]bool{"adopted": false, "external": true} {
		t.Run(name, func(t *testing.T) {
			forEachStore(t, 1, func(t *testing.T, w *world) {
				w.script, w.spec.MaxRetries = always(podtest.Script{Fate: podtest.Unschedulable}), &lifecycle.Retries{}
				w.spec.Adopt = &podsteward.Adoption{SubmissionID: "theirs", State: lifecycle.Pending, Since: time.Now()}
				if w.createTheirMembers("theirs"); external {
					w.spec.Pod, w.spec.External = nil, true
				}
				time.Sleep(2 * time.Hour)
				w.start()
				w.after(15 * time.Minute)
				w.startTwo()
				assert.Equal(t, lifecycle.Pending, w.after(14*time.Minute).State)
				assert.Equal(t, 1, w.undeleted())
				assert.Equal(t, "Unschedulable", w.endsAs(lifecycle.Failed, 1, 2*time.Minute).Reason, "a restart does not start it again")
			})
		})
	}
}

func TestTheDeadlineOfAnAdoptedJobCountsFromSince(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.spec.Adopt, w.spec.Deadline = &podsteward.Adoption{SubmissionID: "theirs", Since: time.Now()}, time.Hour
		w.createTheirMembers("theirs")
		time.Sleep(50 * time.Minute)
		w.start()
		assert.Equal(t, lifecycle.Running, w.after(9*time.Minute).State)
		assert.Equal(t, "DeadlineExceeded", w.endsAs(lifecycle.Failed, 1, 2*time.Minute).Reason)
	})
}

func TestAllThatAnEndedJobHasStaysForTheRetentionFromItsAdoption(t *testing.T) {
	for _, state := range []lifecycle.State{lifecycle.Succeeded, lifecycle.Failed, lifecycle.Aborted} {
		t.Run(string(state), func(t *testing.T) {
			forEachStore(t, 3, func(t *testing.T, w *world) {
				w.shape = withProxy
				w.script = func(_, member int) podtest.Script { return []podtest.Script{{}, runs, {Container: "main"}}[member] }
				w.spec.Adopt = &podsteward.Adoption{SubmissionID: "theirs", State: state, Since: time.Now()}
				w.opts.Resources = []deletion.Resource{deletion.Dynamic(w.client.Dynamic(), configMapsKind)}
				w.createTheirMembers("theirs")
				w.createTheirs("leftover", "older", "1")
				require.NoError(t, w.ensureConfigMap(t.Context(), "hosts", grouping.Submission{Job: w.job}))
				time.Sleep(2 * time.Hour)
				w.start()
				w.after(30 * time.Minute)
				w.startTwo()
				assert.Equal(t, state, w.after(29*time.Minute).State)
				assert.Zero(t, w.count("delete pods")+w.count("patch pods")+w.count("delete configmaps"))
				w.after(3 * time.Minute)
				assert.Empty(t, w.pods())
				assert.Positive(t, w.count("delete configmaps"))
			})
		})
	}
}

func TestAJobThatTurnsOutToHaveFinishedKeepsItsPodsFromTheAdoption(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.script, w.spec.Adopt = always(podtest.Script{}), &podsteward.Adoption{SubmissionID: "theirs"}
		w.createTheirs("leftover", "older", "0")
		w.createTheirMembers("theirs")
		time.Sleep(2 * time.Hour)
		w.start()
		assert.Equal(t, lifecycle.Succeeded, w.after(59*time.Minute).State)
		assert.Equal(t, 2, w.undeleted())
		w.after(3 * time.Minute)
		assert.Empty(t, w.pods())
	})
}

func TestASpecThatDoesNotFitThePodsIsNotAdopted(t *testing.T) {
	for saying, edit := range map[string]func(*world){
		`pod pod-0 has no container "driver"`: func(w *world) { w.spec.Containers = func(podsteward.Member) []string { return []string{"driver"} } },
		"pod pod-1 is member 1":               func(w *world) { w.spec.Members = 1 },
		"member 2 has no pod":                 func(w *world) { w.spec.Members = 3 },
		"none of its 2 pods is a member":      func(w *world) { w.spec.MemberOf = func(*corev1.Pod) (int, bool) { return 0, false } },
		"pod gated is behind the start gate": func(w *world) {
			w.shape = func(pod *corev1.Pod) {
				pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "podsteward.dev/start"}}
			}
			w.createTheirs("gated", "theirs", "")
		},
	} {
		t.Run(saying, func(t *testing.T) {
			inWorld(t, 2, func(t *testing.T, w *world) {
				w.createTheirMembers("theirs")
				w.spec.Adopt = &podsteward.Adoption{SubmissionID: "theirs"}
				edit(w)
				w.start()
				assert.Zero(t, w.after(10*time.Minute))
				require.ErrorIs(t, w.lastError(), podsteward.ErrInvalid)
				require.ErrorContains(t, w.lastError(), saying)
				assert.Zero(t, w.writes())
			})
		})
	}
}

func TestAHalfCreatedJobIsAdoptedAsPendingAndRestarts(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.createTheirs("only", "theirs", "0")
		w.spec.Adopt = &podsteward.Adoption{SubmissionID: "theirs", State: lifecycle.Pending}
		w.start()
		assert.Equal(t, int32(1), w.after(59*time.Second).Attempt)
		assert.Equal(t, 1, w.undeleted())
		assert.Equal(t, int32(2), w.after(time.Minute).Attempt)
	})
}

func TestOfTwoPodsForAMemberTheLiveOneIsAdopted(t *testing.T) {
	ends := map[string]func(w *world, name string){
		"failed": func(w *world, name string) {
			require.NoError(w.t, w.cluster.Play(job.Namespace, name, podtest.Script{ExitCode: 1}))
		},
		"succeeded": func(w *world, name string) {
			require.NoError(w.t, w.cluster.Play(job.Namespace, name, podtest.Script{}))
		},
		"terminating": func(w *world, name string) {
			require.NoError(w.t, w.cluster.Play(job.Namespace, name, podtest.Script{Fate: podtest.Runs, StopAfter: 20 * time.Second, StopCode: 143}))
			require.NoError(w.t, w.cluster.CoreV1().Pods(job.Namespace).Delete(w.t.Context(), name, metav1.DeleteOptions{}))
		},
	}
	for dead, live := range map[string]string{"older": "newer", "newer": "older"} {
		t.Run(dead, func(t *testing.T) {
			forEachCase(t, 1, ends, func(t *testing.T, w *world, end func(*world, string)) {
				w.createTheirs("older", "theirs", "0")
				time.Sleep(time.Minute)
				w.createTheirs("newer", "theirs", "0")
				synctest.Wait()
				end(w, dead)
				w.spec.Adopt = &podsteward.Adoption{SubmissionID: "theirs"}
				w.start()
				assert.Equal(t, lifecycle.Running, w.after(10*time.Minute).State)

				w.stop() // the next controller finds both ended
				require.NoError(t, w.cluster.Play(job.Namespace, live, podtest.Script{ExitCode: 7}))
				w.start()
				assert.Contains(t, w.endsAs(lifecycle.Failed, 1, time.Minute).Message, "pod "+live+" failed")
			})
		})
	}
}
