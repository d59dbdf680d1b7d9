package record

import (
	"context"
	"errors"
	"path/filepath"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// createTheirs creates both members as other code would.
func (s *scene) createTheirs(ctx context.Context, submission grouping.Submission) error {
	for member := range 2 {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: submission.ID + "-" + strconv.Itoa(member)}, Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "main", Image: "trainer"}},
		}}
		require.NoError(s.t, grouping.Scheme{}.Stamp(pod, submission, strconv.Itoa(member)))
		_, err := s.cluster.CoreV1().Pods(job.Namespace).Create(ctx, pod, metav1.CreateOptions{})
		require.NoError(s.t, err)
	}
	return nil
}

func (s *scene) pod(member int) string {
	return podsteward.Member{Submission: grouping.Submission{Job: job, ID: s.status.Submission}, Index: member}.PodName()
}

func (s *scene) guarded() {
	s.spec.TrackPods, s.spec.GatedStart, s.spec.Deadline = true, true, time.Hour
	s.spec.OnIssue = func(podsteward.Member, issues.Issue) podsteward.Response { return podsteward.ReplacePod }
}

// replaced has member 1 replaced once.
func (s *scene) replaced(after time.Duration) {
	s.guarded()
	s.until(lifecycle.Running, 0)
	require.NoError(s.t, s.cluster.Play(job.Namespace, s.pod(1), preempted))
	s.until(lifecycle.Running, after)
}

func TestRecordFeatures(t *testing.T) {
	both := [2]podtest.Script{runs, runs}
	hookIsDown := podsteward.Options{Hooks: podsteward.Hooks{Outcome: func(context.Context, grouping.Job, lifecycle.Status) error { return errors.New("down") }}}
	suspend := func(state lifecycle.State, extra time.Duration) func(*scene) {
		return func(s *scene) {
			s.spec.Deadline = time.Hour
			s.until(lifecycle.Running, 50*time.Minute)
			s.spec.Suspend = true
			s.until(state, extra)
		}
	}
	for name, c := range map[string]struct {
		scripts [2]podtest.Script
		opts    podsteward.Options
		play    func(*scene)
	}{
		"deadline-near":       {scripts: both, play: func(s *scene) { s.spec.Deadline = time.Hour; s.until(lifecycle.Running, 59*time.Minute+30*time.Second) }},
		"deadline-suspending": {scripts: both, play: suspend(lifecycle.Restarting, 0)},
		"deadline-suspended":  {scripts: both, play: suspend(lifecycle.Suspended, 20*time.Minute)},
		"launched": {scripts: both, play: func(s *scene) {
			s.spec.Pod, s.spec.Launch = nil, s.createTheirs
			s.until(lifecycle.Running, time.Second)
		}},
		"launching": {scripts: both, play: func(s *scene) {
			s.spec.Pod, s.spec.Launch = nil, func(ctx context.Context, _ grouping.Submission) error { <-s.t.Context().Done(); return ctx.Err() }
			s.until(lifecycle.Pending, time.Second)
		}},
		"adopted": {scripts: both, play: func(s *scene) {
			_ = s.createTheirs(s.t.Context(), grouping.Submission{Job: job, ID: "theirs"})
			s.spec.Adopt = &podsteward.Adoption{SubmissionID: "theirs"}
			s.until(lifecycle.Running, time.Second)
		}},
		"external": {scripts: both, play: func(s *scene) {
			_ = s.createTheirs(s.t.Context(), grouping.Submission{Job: job, ID: "theirs"})
			s.spec.Pod, s.spec.External = nil, true
			s.until(lifecycle.Running, time.Second)
		}},
		"undelivered": {scripts: [2]podtest.Script{succeeds, succeeds}, opts: hookIsDown, play: reach(lifecycle.Succeeded, time.Second)},
		"undelivered-retryable": {scripts: [2]podtest.Script{preempted, runs}, opts: hookIsDown, play: func(s *scene) {
			s.spec.MaxRetries = &lifecycle.Retries{}
			s.until(lifecycle.Failed, time.Second)
		}},
		"retry-requested": {scripts: both, play: func(s *scene) {
			s.until(lifecycle.Running, 0)
			_, err := s.steward.ReportRetryable(s.t.Context(), grouping.Submission{Job: job, ID: s.status.Submission}, lifecycle.Cause{})
			require.NoError(s.t, err)
		}},
		"gated-partly": {scripts: both, play: func(s *scene) {
			s.guarded()
			s.client.Intercept(func(_ context.Context, r podtest.Request, next func() error) error {
				if r.Verb == "create" && r.Resource == "pods" && r.Name[len(r.Name)-1] == '1' {
					return errors.New("the controller has died")
				}
				return next()
			})
			s.until(lifecycle.Pending, time.Second)
		}},
		"tracked-deleted": {scripts: [2]podtest.Script{succeeds, runs}, play: func(s *scene) {
			s.guarded()
			s.until(lifecycle.Running, time.Second)
			time.Sleep(time.Minute)
			require.NoError(s.t, s.cluster.CoreV1().Pods(job.Namespace).Delete(s.t.Context(), s.pod(0), metav1.DeleteOptions{}))
		}},
		"replacing":        {scripts: both, opts: podsteward.Options{Backoff: 5 * time.Minute}, play: func(s *scene) { s.replaced(time.Minute) }},
		"replaced":         {scripts: both, play: func(s *scene) { s.replaced(time.Minute) }},
		"tracked-aborting": {scripts: both, play: func(s *scene) { s.replaced(time.Minute); s.abort() }},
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
